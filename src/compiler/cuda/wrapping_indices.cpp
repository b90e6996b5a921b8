#include "compiler/cuda/wrapping_indices.hpp"

#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
using namespace llvm::PatternMatch;
namespace {

/// The instructions through which the code generator searches for constants.
bool is_searched(const Value* value) {
  const auto* instruction = dyn_cast<Instruction>(value);
  return instruction && is_contained<unsigned>(
                            {Instruction::Add, Instruction::Sub, Instruction::Or, Instruction::Xor,
                             Instruction::Trunc, Instruction::SExt, Instruction::ZExt},
                            instruction->getOpcode());
}

/// The code generator takes it that no index is negative, and so that `int(i + 1)` cannot wrap.
bool may_wrap_to_negative(Value* value) {
  return match(value, m_Add(m_Value(), m_NonNegative())) &&
         !cast<OverflowingBinaryOperator>(value)->hasNoSignedWrap();
}

class IndexSearch {
 public:
  /// `widened` says that an extension lies between the value and the address.
  void visit(Value* value, bool widened) {
    if (!is_searched(value) || !seen_.insert({value, widened}).second) return;
    auto* instruction = cast<Instruction>(value);
    Value* first = instruction->getOperand(0);
    if ((isa<TruncInst>(instruction) && widened && is_searched(first)) ||
        (isa<SExtInst>(instruction) && may_wrap_to_negative(first))) {
      return instruction->setOperand(0, IRBuilder<>(instruction).CreateFreeze(first));
    }
    for (Value* operand : instruction->operands()) {
      visit(operand, widened || isa<SExtInst, ZExtInst>(instruction));
    }
  }

 private:
  DenseSet<std::pair<Value*, unsigned>> seen_;
};

}  // namespace

void protect_wrapping_indices(Function& function) {
  IndexSearch search;
  for (GetElementPtrInst* address : collect<GetElementPtrInst>(function)) {
    for (Value* index : address->indices()) search.visit(index, /*widened=*/false);
  }
}

}  // namespace ingot::compiler
