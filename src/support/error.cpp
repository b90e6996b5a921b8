#include "ingot/error.hpp"

namespace ingot {

Error::Error(ErrorKind kind, const std::string& message)
    : std::runtime_error(message), kind_(kind) {}

std::string_view to_string(ErrorKind kind) noexcept {
  switch (kind) {
    case ErrorKind::invalid_argument: return "invalid_argument";
    case ErrorKind::invalid_shape: return "invalid_shape";
    case ErrorKind::invalid_dispatch: return "invalid_dispatch";
    case ErrorKind::arity: return "arity";
    case ErrorKind::integer_overflow: return "integer_overflow";
    case ErrorKind::limit_exceeded: return "limit_exceeded";
    case ErrorKind::device_mismatch: return "device_mismatch";
    case ErrorKind::unknown_function: return "unknown_function";
    case ErrorKind::invalid_constant: return "invalid_constant";
    case ErrorKind::missing_constant: return "missing_constant";
    case ErrorKind::invalid_kernel: return "invalid_kernel";
    case ErrorKind::compile_error: return "compile_error";
    case ErrorKind::invalid_library: return "invalid_library";
    case ErrorKind::unsupported_version: return "unsupported_version";
    case ErrorKind::io: return "io";
    case ErrorKind::device_unavailable: return "device_unavailable";
    case ErrorKind::out_of_memory: return "out_of_memory";
    case ErrorKind::device_failure: return "device_failure";
    case ErrorKind::compiler_failure: return "compiler_failure";
    case ErrorKind::internal: return "internal";
    case ErrorKind::invalid_operation: return "invalid_operation";
    case ErrorKind::unsupported_dtype: return "unsupported_dtype";
    case ErrorKind::invalid_quantization: return "invalid_quantization";
    case ErrorKind::invalid_rope: return "invalid_rope";
    case ErrorKind::invalid_attention: return "invalid_attention";
    case ErrorKind::stream_mismatch: return "stream_mismatch";
    case ErrorKind::invalid_trace: return "invalid_trace";
    case ErrorKind::invalid_tensor_file: return "invalid_tensor_file";
    case ErrorKind::unknown_tensor: return "unknown_tensor";
    case ErrorKind::sanitizer_finding: return "sanitizer_finding";
    case ErrorKind::read_only: return "read_only";
    case ErrorKind::interrupted: return "interrupted";
  }
  return "unknown";
}

}  // namespace ingot
