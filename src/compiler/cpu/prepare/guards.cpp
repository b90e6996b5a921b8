#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/bounds/lookup.hpp"
#include "compiler/cpu/prepare/prepare.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

void divert_if_stray(const MemoryAccess& access, Bounds bounds) {
  Instruction& instruction = *access.instruction;
  Function& thread = *instruction.getFunction();
  Value* scratch = argument_of(thread, StepArgument::scratch);
  Value* address = *access.address;
  IRBuilder<> builder(&instruction);
  if (bounds.is_guess) {
    bounds = look_up_bounds(builder, address, access.writes(),
                            argument_of(thread, StepArgument::block), scratch);
  }
  Value* is_allowed = create_inside_test(builder, address, access.bytes, bounds);
  if (!access.is_aligned()) {
    Value* stray_bits = builder.CreateAnd(builder.CreatePtrToInt(address, builder.getInt64Ty()),
                                          access.alignment.value() - 1);
    is_allowed = builder.CreateAnd(is_allowed, builder.CreateIsNull(stray_bits));
  }
  access.address->set(builder.CreateSelect(is_allowed, address, scratch));
  for (const unsigned kind :
       {LLVMContext::MD_alias_scope, LLVMContext::MD_noalias, LLVMContext::MD_invariant_load}) {
    instruction.setMetadata(kind, nullptr);
  }
  if (instruction.use_empty()) return;
  builder.SetInsertPoint(instruction.getNextNode());
  Value* result =
      builder.CreateSelect(is_allowed, &instruction, access.create_stray_result(builder));
  instruction.replaceUsesWithIf(result, [&](const Use& use) { return use.getUser() != result; });
}

/// Whether the vectorizer makes it for all lanes together.
bool is_plain_access(const MemoryAccess& access) {
  return access.is_divisible() && !access.instruction->isVolatile() &&
         isPowerOf2_64(access.instruction->getDataLayout().getTypeSizeInBits(
             getLoadStoreType(access.instruction)->getScalarType())) &&
         !getLoadStoreType(access.instruction)->isIntOrIntVectorTy(1);
}

}  // namespace

void bind_guards(Function& thread) {
  const auto sources = primitive_calls(thread);
  BoundsTracer tracer;
  for (const MemoryAccess& access : memory_accesses(thread)) {
    const std::optional<Bounds> bounds = access.is_safe() ? std::nullopt : tracer(*access.address);
    if (!bounds) continue;
    if (is_plain_access(access)) {
      IRBuilder<> builder(access.instruction);
      access.address->set(create_bounded(builder, *access.address, *bounds));
    } else {
      divert_if_stray(access, *bounds);
    }
  }
  for (const auto& [call, primitive] : sources) {
    if (primitive == Primitive::bounded) replace(*call, call->getArgOperand(0));
  }
  // Bounds that a loop has found have to leave it through phis, as all values do.
  const DominatorTree dominators(thread);
  const LoopInfo loops(dominators);
  for (Loop* loop : loops) formLCSSARecursively(*loop, dominators, &loops, nullptr);
}

}  // namespace ingot::compiler
