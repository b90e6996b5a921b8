#include "kernels/precompiled/validation.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

#include "backends/backend.hpp"
#include "protocol/limits.hpp"

namespace ingot::detail {
namespace {

using protocol::ArgumentKind;

void require(bool condition, const char* problem) {
  if (!condition) throw std::runtime_error(problem);
}

void validate(const protocol::Argument& argument) {
  require(argument.kind <= ArgumentKind::tensor, "an argument is of an unknown kind");
  require(std::cmp_less(argument.index, protocol::slots_for(argument.kind)),
          "an argument's index is too high");
  require(argument.texture.has_value() == (argument.kind == ArgumentKind::texture) &&
              argument.tensor.has_value() == (argument.kind == ArgumentKind::tensor) &&
              (argument.scalar || !(argument.texture || argument.tensor)),
          "an argument's type does not suit its kind");
  require(!argument.tensor || argument.tensor->extents.size() <= protocol::kMaxTensorRank,
          "a tensor's rank is too high");
  require(std::has_single_bit(argument.alignment), "an alignment is not a power of two");
}

void validate(const protocol::Kernel& kernel) {
  for (const protocol::Argument& argument : kernel.arguments) validate(argument);
}

bool fits(std::uint64_t offset, std::uint64_t bytes, std::uint64_t size) {
  return offset + bytes <= size;
}

void validate_arguments(const protocol::Program& program) {
  const std::uint32_t block = program.argument_block_bytes;
  require(block >= sizeof(protocol::Geometry) && block <= backend::kMaxArgumentBlockBytes,
          "an argument block has an impossible size");
  const auto is_field = [&](std::uint32_t offset, std::size_t bytes) {
    return offset >= sizeof(protocol::Geometry) && fits(offset, bytes, block);
  };
  const auto is_optional_field = [&](std::uint32_t offset, std::size_t bytes) {
    return offset == 0 || is_field(offset, bytes);
  };
  require(is_optional_field(program.ranges_offset, sizeof(protocol::RangeTable)) &&
              is_optional_field(program.overflow_offset, sizeof(std::uint64_t)),
          "a field lies outside its argument block");
  for (const protocol::Binding& binding : program.bindings) {
    const protocol::Argument& argument = binding.argument;
    validate(argument);
    require(argument.kind != ArgumentKind::builtin && argument.index >= 0, "a binding has no slot");
    require(binding.is_descriptor() ? binding.descriptor_bytes == descriptor_bytes_of(argument)
                                    : argument.kind != ArgumentKind::sampler,
            "a descriptor has the wrong size");
    const bool is_buffer = argument.kind != ArgumentKind::threadgroup;
    const std::size_t bytes = std::max(binding.descriptor_bytes, is_buffer ? 8U : 4U);
    require((!binding.used || is_field(binding.offset, bytes)) &&
                is_optional_field(binding.bounds_offset, is_buffer ? 16 : 4),
            "a binding lies outside its argument block");
  }
}

void validate_image(const protocol::Program& program) {
  // Private memory, and ample room for threadgroup memory and what threads save at barriers.
  constexpr std::uint64_t kMaxScratchBytes =
      4 * protocol::kMaxPrivateBytes * protocol::kMaxThreadsPerThreadgroup;
  require(program.cpu.entry_offset < program.code.size(), "an entry point lies outside its code");
  require(program.cpu.scratch_bytes <= kMaxScratchBytes, "a kernel needs too much private memory");
  for (const protocol::Relocation& relocation : program.cpu.relocations) {
    require(fits(relocation.offset, sizeof(std::uint64_t), program.code.size()),
            "a relocation lies outside its code");
  }
}

void validate(const protocol::StoredProgram& stored) {
  const auto& [target, program] = stored;
  // Code for a later release's devices is never chosen.
  if (target.architecture > protocol::Architecture::cuda) return;
  require(target.inline_slots.empty(), "its code expects arguments as bytes");
  require(program.checks.empty(), "its code is for the sanitizer");
  require(program.static_threadgroup_bytes <= protocol::kMaxThreadgroupBytes,
          "a kernel declares too much threadgroup memory");
  require(program.cuda.workspace_bytes <= protocol::kMaxWorkspaceBytes,
          "a kernel needs too large a workspace");
  require(program.cuda.threadgroups_per_block != 0, "a kernel runs no threadgroup");
  validate_arguments(program);
  if (target.architecture == protocol::Architecture::cpu) validate_image(program);
}

}  // namespace

void validate(const protocol::Archive& archive) {
  require(archive.source.math <= protocol::MathMode::safe, "its math mode is unknown");
  require(archive.source.language == protocol::Language::metal_3_2 ||
              archive.source.language == protocol::Language::metal_4_0,
          "its language version is unknown");
  for (const protocol::Constant& constant : archive.constants) {
    require(constant.scalar <= protocol::Scalar::float32 && constant.components >= 1 &&
                constant.components <= 4,
            "a function constant has an unknown type");
  }
  for (const protocol::Kernel& kernel : archive.kernels) validate(kernel);
  if (archive.calling_convention != protocol::kCallingConvention) return;
  for (const protocol::StoredFunction& function : archive.functions) {
    validate(function.kernel);
    for (const protocol::StoredProgram& program : function.programs) validate(program);
  }
}

}  // namespace ingot::detail
