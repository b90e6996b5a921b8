// The layout of the argument block.
#include "compiler/ir/editing.hpp"
#include "compiler/ir/origins.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"
#include "protocol/checks.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::ArgumentKind;

const protocol::InlineSlot* inline_slot_of(const protocol::Binding& binding,
                                           const protocol::Target& target) {
  // The runtime refuses bytes for a written argument once it has seen the bindings.
  if (binding.written || binding.argument.kind == ArgumentKind::threadgroup) return nullptr;
  const auto slot = find_if(target.inline_slots, [&](const protocol::InlineSlot& candidate) {
    return std::cmp_equal(candidate.index, binding.argument.index);
  });
  return slot == target.inline_slots.end() ? nullptr : &*slot;
}

void lay_out_arguments(Compilation& compilation) {
  KernelModule& kernel = compilation.kernel;
  const protocol::Target& target = compilation.target;
  protocol::Program& program = compilation.program;
  // Inline bytes may be read as any vector, whatever type the argument declares.
  constexpr std::uint32_t kInlineAlignment = 16;
  std::uint32_t end = sizeof(protocol::Geometry);
  for (auto [binding, argument] : zip_equal(kernel.bindings, kernel.function->args())) {
    binding.used = !argument.use_empty();
    if (!binding.used) continue;
    binding.written = is_written_through(argument, binding.argument.writable);
    std::uint32_t bytes = binding.argument.kind == ArgumentKind::threadgroup ? 4 : 8;
    std::uint32_t alignment = bytes;
    if (const protocol::InlineSlot* slot = inline_slot_of(binding, target)) {
      bytes = slot->capacity;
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
