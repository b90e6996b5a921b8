// The layout of the argument block.
#include "compiler/ir/editing.hpp"
#include "compiler/ir/origins.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"
#include "protocol/checks.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::ArgumentKind;

namespace {

bool is_used_atomically(Value& pointer, Module& module) {
  Origins origins;
  return any_of(defined_functions(module), [&](Function* function) {
    return any_of(instructions(*function), [&](Instruction& access) {
      const Use* address = address_of(access);
      return address && access.isAtomic() && is_contained(origins.of(*address).known, &pointer);
    });
  });
}

/// Memory and its descriptor are bound together, even if the kernel asks only for a size.
void find_used_bindings(KernelModule& kernel) {
  for (auto [position, binding] : enumerate(kernel.bindings)) {
    binding.used = !kernel.function->getArg(position)->use_empty();
    if (!binding.is_descriptor() || binding.argument.kind == ArgumentKind::sampler) continue;
    bool& memory_is_used = kernel.bindings[position - 1].used;
    binding.used = memory_is_used = binding.used || memory_is_used;
  }
}

}  // namespace

std::uint32_t inline_bytes_of(const protocol::Binding& binding, const protocol::Target& target) {
  // The runtime refuses bytes for a written argument once it has seen the bindings.
  const ArgumentKind kind = binding.argument.kind;
  if (binding.written || (kind != ArgumentKind::device && kind != ArgumentKind::constant)) {
    return binding.descriptor_bytes;
  }
  const auto slot = find_if(target.inline_slots, [&](const protocol::InlineSlot& candidate) {
    return std::cmp_equal(candidate.index, binding.argument.index);
  });
  return slot == target.inline_slots.end() ? 0 : slot->capacity;
}

void lay_out_arguments(Compilation& compilation) {
  KernelModule& kernel = compilation.kernel;
  const protocol::Target& target = compilation.target;
  protocol::Program& program = compilation.program;
  // Inline bytes may be read as any vector, whatever type the argument declares.
  constexpr std::uint32_t kInlineAlignment = 16;
  // The word at `kBesideLastOffset` follows the geometry.
  std::uint32_t end =
      sizeof(protocol::Geometry) + (target.shape.cuda.brief ? sizeof(std::uint32_t) : 0);
  find_used_bindings(kernel);
  for (auto [binding, argument] : zip_equal(kernel.bindings, kernel.function->args())) {
    if (!binding.used) continue;
    binding.written = is_written_through(argument, binding.argument.writable);
    binding.has_atomics =
        binding.is_texture_memory() && is_used_atomically(argument, *kernel.module);
    std::uint32_t bytes = binding.argument.kind == ArgumentKind::threadgroup ? 4 : 8;
    std::uint32_t alignment = bytes;
    if (const std::uint32_t capacity = inline_bytes_of(binding, target)) {
      bytes = capacity;
      alignment = std::clamp(binding.argument.alignment, kInlineAlignment,
                             protocol::kArgumentBlockAlignment);
    }
    binding.offset = alignTo(end, alignment);
    end = binding.offset + bytes;
  }
  program.bindings = kernel.bindings;
  program.argument_block_bytes = alignTo(end, sizeof(std::uint64_t));
  program.max_threads = kernel.max_threads;
  if (calls_primitive(*kernel.module, Primitive::call_too_deep)) {
    program.overflow_offset = append_field(program, sizeof(std::uint64_t));
  }
}

std::uint32_t append_field(protocol::Program& program, std::uint32_t bytes) {
  const std::uint32_t offset = program.argument_block_bytes;
  program.argument_block_bytes = alignTo(offset + bytes, sizeof(std::uint64_t));
  return offset;
}

void lower_depth_reports(Compilation& compilation) {
  const std::uint32_t offset = compilation.target.checked
                                   ? offsetof(protocol::CheckedBlock, overflow)
                                   : compilation.program.overflow_offset;
  for (Function* function : defined_functions(compilation.module())) {
    for (const auto& [call, primitive] : primitive_calls(*function)) {
      if (primitive != Primitive::call_too_deep) continue;
      IRBuilder<> builder(call);
      builder.CreateStore(builder.getInt32(1),
                          load_argument_field(builder, builder.getPtrTy(), offset),
                          /*isVolatile=*/true);
      call->eraseFromParent();
    }
  }
}

}  // namespace ingot::compiler
