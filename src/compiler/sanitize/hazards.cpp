// Faults that one thread can tell by itself, at the moment that they happen.
#include <llvm/IR/PatternMatch.h>

#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/sanitize/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// Repeats sums and products in 64 bits. An operand counts as signed, so that a negative step in
/// unsigned arithmetic is no wrap.
Value* widened(IRBuilderBase& builder, Value* value, unsigned depth = 0) {
  constexpr unsigned kDeepestOffset = 8;
  auto* step = dyn_cast<BinaryOperator>(value);
  if (!step || depth == kDeepestOffset ||
      !is_contained({Instruction::Add, Instruction::Sub, Instruction::Mul, Instruction::Shl},
                    step->getOpcode())) {
    return builder.CreateSExt(value, builder.getInt64Ty());
  }
  return builder.CreateBinOp(step->getOpcode(), widened(builder, step->getOperand(0), depth + 1),
                             widened(builder, step->getOperand(1), depth + 1));
}

bool becomes_offset(const Value& value, unsigned depth = 0) {
  constexpr unsigned kFarthestAddress = 4;
  return any_of(value.users(), [&](const User* user) {
    const unsigned opcode = cast<Instruction>(user)->getOpcode();
    return opcode == Instruction::GetElementPtr ||
           ((opcode == Instruction::Add || opcode == Instruction::Mul ||
             opcode == Instruction::PHI) &&
            depth < kFarthestAddress && becomes_offset(*user, depth + 1));
  });
}

}  // namespace

void report_hazards(Function& function, Sites& sites) {
  // The lanes of one block are the same throughout.
  const BasicBlock* tested = nullptr;
  for (CallInst* marker : collect<CallInst>(function)) {
    if (marker->getCalledOperand()->getName() != "__ingot_checked_access_hazard") continue;
    IRBuilder<> builder(marker);
    switch (cast<ConstantInt>(marker->getArgOperand(0))->getZExtValue()) {
      case layouts::bad_component:
        sites.report(builder, FindingKind::out_of_bounds, "a subscript is outside its vector");
        break;
      case layouts::failed_assertion:
        sites.report(builder, FindingKind::failed_assertion, "the condition is false");
        break;
      case layouts::nan_exchange:
        sites.report(builder, FindingKind::nan_exchange,
                     "a compare-exchange of floats expects NaN, which Apple's GPUs may never find "
                     "equal; exchange its bits as a uint");
        break;
      default:
        if (std::exchange(tested, marker->getParent()) == marker->getParent()) break;
        sites.report(builder, FindingKind::partial_simdgroup,
                     "a simdgroup_matrix operation needs all 32 lanes of its SIMD-group");
    }
    marker->eraseFromParent();
  }
}

void test_for_all_lanes(Function& function, Sites& sites) {
  for (const auto& [call, primitive] : primitive_calls(function)) {
    if (primitive != Primitive::checked_access ||
        sites.site_of(*call).finding != FindingKind::partial_simdgroup)
      continue;
    IRBuilder<> builder(call);
    Value* lanes = create_primitive_call(builder, Primitive::ballot, {builder.getTrue()});
    enter_rare_branch(builder, builder.CreateICmpNE(lanes, builder.getInt32(~0U)));
    call->moveBefore(builder.GetInsertPoint());
  }
}

void report_wrapped_offsets(Function& function, Sites& sites) {
  for (CastInst* widening : collect<CastInst>(function)) {
    Value* narrow = widening->getOperand(0);
    if (!isa<ZExtInst, SExtInst>(widening) || !narrow->getType()->isIntegerTy(32) ||
        !isa<BinaryOperator>(narrow) || !becomes_offset(*widening))
      continue;
    IRBuilder<> builder(widening);
    const std::uint64_t largest = isa<ZExtInst>(widening) ? UINT32_MAX : INT32_MAX;
    enter_rare_branch(builder,
                      builder.CreateICmpSGT(widened(builder, narrow), builder.getInt64(largest)));
    sites.report(builder, FindingKind::wrapped_offset,
                 "an offset overflows 32 bits and wraps around; compute it in 64");
  }
}

}  // namespace ingot::compiler
