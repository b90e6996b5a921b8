// Messages travel as CBOR, whose strings may hold any bytes.
#include <nlohmann/json.hpp>

#include "protocol/archive.hpp"
#include "protocol/cbor_outline.hpp"
#include "protocol/checks.hpp"
#include "protocol/messages.hpp"
#include "protocol/metal_job.hpp"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& stored, const std::optional<T>& value) {
    stored = value ? json(*value) : json();
  }
  static void from_json(const json& stored, std::optional<T>& value) {
    value = stored.is_null() ? std::nullopt : std::optional(stored.get<T>());
  }
};

namespace ingot {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceFrame, function, file, line, column, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelVariable, name, space, size, index)

}  // namespace ingot

namespace ingot::protocol {

// Precompiled libraries store these names: see archive.hpp before changing any.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CpuShape, row_width)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CudaShape, max_threads, folded, brief)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LaunchShape, row_lanes, width_alignment, one_row,
                                                whole, cpu, cuda)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TextureSignature, type, access, is_depth)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TensorSignature, extents, is_packed, largest_index)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(KnownResource, index, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(KnownResources, formats, sampler_modes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Source, path, text, working_directory,
                                                include_directories, defines, math, includes,
                                                strict, language)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Constant, name, index, scalar, components)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ConstantValue, index, bits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Member, first_id, count, offset, stride)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Argument, name, type, kind, builtin, index,
                                                optional, writable, reference, element_bytes,
                                                alignment, scalar, texture, tensor, members)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Kernel, name, arguments, constants,
                                                optional_constants, max_threads)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Binding, argument, descriptor_bytes, used, written,
                                                offset, bounds_offset, has_atomics)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(InlineSlot, index, capacity)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Overlaps, sets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Target, architecture, processor,
                                                cuda_driver_version, shape, inline_slots, checked,
                                                disabled_passes, overlaps, trusted, threadgroup,
                                                resources)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Relocation, offset, symbol)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CpuProgram, relocations, entry_offset,
                                                scratch_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CudaProgram, starts_early, threadgroups_per_block,
                                                is_relocatable, workspace_bytes, has_lines,
                                                early_buffers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Program, code, cpu, cuda, bindings,
                                                argument_block_bytes, static_threadgroup_bytes,
                                                max_threads, checks, entry, ranges_offset,
                                                overflow_offset, largest_threadgroup)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(StoredProgram, target, program)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(StoredFunction, kernel, constants, programs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Archive, source, kernel_names, constants, kernels,
                                                warnings, calling_convention, functions)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Usage, kinds, granule)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CheckedVariable, declared, usage, hosted, binding)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Site, role, kind, variable, size, alignment, used_words,
                                   may_be_padding, is_awaited, elements, passed_barriers, finding,
                                   detail, stack)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Position, name, of, components, bits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Checks, kernel, variables, sites, indirect, origins, positions,
                                   declaration)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TypedConstant, declared, bits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MetalJob, text, defines, math, kernel, constants, language)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UnsetConstant, constant, symbol, guarded)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ParsedKernel, bitcode, symbol, bindings, unset_constants,
                                   max_threads)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Insight, unwritten_buffers, has_huge_buffers, has_lines,
                                   is_debugged)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, action, source, kernel, constants, target, insight,
                                   output, modules, parsed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CodeLine, offset, file, line)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LineNote, place, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Commentary, lines, code_start, code_end, notes, object,
                                   section_addresses, globals_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Inclusion, path, depth)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Response, status, diagnostics, kernel_names, constants, includes,
                                   probes, kernels, program, commentary, inclusions, parsed)

namespace {

std::string to_bytes(const nlohmann::json& message) {
  std::string bytes;
  nlohmann::json::to_cbor(message, bytes);
  return bytes;
}

nlohmann::json from_bytes(std::string_view bytes) {
  check_cbor_outline(bytes);
  return nlohmann::json::from_cbor(bytes);
}

}  // namespace

std::string encode(const Request& request) { return to_bytes(request); }
std::string encode(const Response& response) { return to_bytes(response); }
std::string encode(const Archive& archive) { return to_bytes(archive); }

std::string encode(const Checks& checks) { return to_bytes(checks); }

Checks decode_checks(std::string_view bytes) { return from_bytes(bytes).get<Checks>(); }

std::string encode(const MetalJob& job) { return to_bytes(job); }

MetalJob decode_metal_job(std::string_view bytes) { return from_bytes(bytes).get<MetalJob>(); }

Request decode_request(std::string_view bytes) { return from_bytes(bytes).get<Request>(); }

Response decode_response(std::string_view bytes) { return from_bytes(bytes).get<Response>(); }

Archive decode_archive(std::string_view bytes) { return from_bytes(bytes).get<Archive>(); }

}  // namespace ingot::protocol
