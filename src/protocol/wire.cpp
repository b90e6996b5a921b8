// Messages travel as CBOR, whose strings may hold any bytes.
#include <nlohmann/json.hpp>

#include "protocol/messages.hpp"

namespace ingot::protocol {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LaunchShape, row_lanes, width_alignment, one_row, whole,
                                   row_width, max_threads, folded)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Source, path, text, working_directory, include_directories,
                                   defines, math, includes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Constant, name, index, scalar, components)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ConstantValue, index, bits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Argument, name, type, kind, builtin, index, optional, writable,
                                   reference, element_bytes, alignment)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Kernel, name, arguments, constants, max_threads)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Binding, argument, used, written, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InlineSlot, index, capacity)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Target, architecture, processor, cuda_driver_version, shape,
                                   inline_slots)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Relocation, offset, symbol)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Program, code, relocations, entry_offset, scratch_bytes,
                                   bindings, argument_block_bytes, static_threadgroup_bytes,
                                   max_threads)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, action, source, kernel, constants, target)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Response, status, diagnostics, kernel_names, constants, includes,
                                   kernels, program)

namespace {

std::string to_bytes(const nlohmann::json& message) {
  std::string bytes;
  nlohmann::json::to_cbor(message, bytes);
  return bytes;
}

}  // namespace

std::string encode(const Request& request) { return to_bytes(request); }
std::string encode(const Response& response) { return to_bytes(response); }

Request decode_request(std::string_view bytes) {
  return nlohmann::json::from_cbor(bytes).get<Request>();
}

Response decode_response(std::string_view bytes) {
  return nlohmann::json::from_cbor(bytes).get<Response>();
}

}  // namespace ingot::protocol
