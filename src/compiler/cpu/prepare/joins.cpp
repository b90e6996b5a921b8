#include "compiler/cpu/prepare/prepare.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr unsigned kMaxDepth = 4;

SmallVector<Value*> operands_at(ArrayRef<Value*> values, unsigned index) {
  SmallVector<Value*> operands;
  for (Value* value : values) operands.push_back(cast<Instruction>(value)->getOperand(index));
  return operands;
}

/// Whether the values are one expression over inputs that are available after the join.
bool are_equivalent(ArrayRef<Value*> values, const BasicBlock& join, unsigned depth) {
  const auto* first = dyn_cast<Instruction>(values.front());
  // Around a loop, the join's own values are those of the previous iteration.
  if (all_equal(values)) return !first || first->getParent() != &join;
  const auto matches = [&](const Value* value) {
    return isa<Instruction>(value) && cast<Instruction>(value)->isSameOperationAs(first);
  };
  return depth > 0 && isa_and_nonnull<BinaryOperator, CastInst, GetElementPtrInst>(first) &&
         all_of(values, matches) && all_of(seq(first->getNumOperands()), [&](unsigned index) {
           const SmallVector<Value*> operands = operands_at(values, index);
           return are_equivalent(operands, join, depth - 1);
         });
}

Value* rebuild(IRBuilderBase& builder, ArrayRef<Value*> values) {
  if (all_equal(values)) return values.front();
  Instruction* copy = cast<Instruction>(values.front())->clone();
  for (Value* value : values) copy->andIRFlags(value);
  for (const unsigned index : seq(copy->getNumOperands())) {
    copy->setOperand(index, rebuild(builder, operands_at(values, index)));
  }
  return builder.Insert(copy);
}

}  // namespace

void recompute_after_joins(Function& thread) {
  for (PHINode* phi : collect<PHINode>(thread)) {
    const SmallVector<Value*> incoming(phi->incoming_values());
    if (!phi->getType()->isIntOrPtrTy() ||
        !are_equivalent(incoming, *phi->getParent(), kMaxDepth)) {
      continue;
    }
    IRBuilder<> builder(&*phi->getParent()->getFirstInsertionPt());
    replace(*phi, rebuild(builder, incoming));
  }
}

}  // namespace ingot::compiler
