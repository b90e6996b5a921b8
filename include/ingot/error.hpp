#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "ingot/export.hpp"

namespace ingot {

enum class ErrorKind : std::uint8_t {
  // The caller's arguments are wrong. Nothing was enqueued, and the stream stays usable.
  invalid_argument,  ///< What no more specific kind covers, such as a range outside a buffer.
  invalid_shape,     ///< A negative or overflowing shape, or one that its data does not fit.
  invalid_dispatch,  ///< A bad grid, alias, stride binding or kernel argument.
  arity,             ///< A fixed count of inputs or outputs differs from the count given.
  integer_overflow,  ///< A size or stride does not fit the integer that a kernel receives.
  limit_exceeded,    ///< One of Metal's limits, which hold on every device.
  device_mismatch,   ///< An array, plan or event belongs to another device.
  unknown_function,  ///< The library has no kernel of that name.
  invalid_constant,  ///< A function constant's value has the wrong type or index.
  missing_constant,  ///< The kernel needs a function constant that has no value.

  // The kernel's source is wrong.
  invalid_kernel,  ///< An empty source or name.
  compile_error,   ///< The message holds the compiler's diagnostics, with file and line.

  // A precompiled library cannot be loaded.
  invalid_library,      ///< It is damaged or truncated, or is something else.
  unsupported_version,  ///< A newer release wrote it, in a format that this one does not know.

  // The machine is at fault.
  io,                  ///< A file cannot be read or written.
  device_unavailable,  ///< There is no such device; the message says why.
  out_of_memory,       ///< The device is full, or its memory limit is reached.
  device_failure,      ///< The driver or a running kernel failed.
  compiler_failure,    ///< The compiler process is missing, was killed or crashed.

  internal,  ///< A bug in Ingot.

  // Operations, compiled functions and tensor files refuse their arguments, and enqueue nothing.
  invalid_operation,     ///< An operation's axis, count, bound or option is wrong.
  unsupported_dtype,     ///< An operation or file does not have this dtype.
  invalid_quantization,  ///< Bits, group size or packed arrays do not fit together.
  invalid_rope,          ///< An argument of a rotary embedding is wrong.
  invalid_attention,     ///< An argument of attention is wrong.
  stream_mismatch,       ///< A compiled function belongs to another stream.
  invalid_trace,         ///< A traced function did what a graph cannot repeat.
  invalid_tensor_file,   ///< A checkpoint is damaged or truncated, or is something else.
  unknown_tensor,        ///< A checkpoint has no tensor of that name.

  sanitizer_finding,  ///< A kernel has a fault. The exception is a `SanitizerError`.
  read_only,          ///< The call would write memory that another library lent for reading.
  interrupted,        ///< The host gave up a wait. See `set_interrupt_check`.
};

/// The enumerator's name.
INGOT_API std::string_view to_string(ErrorKind kind) noexcept;

/// What every failure in Ingot throws.
class INGOT_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message);

  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace ingot
