#include "compiler/cpu/short_integers.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IRBuilder.h>

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr unsigned kWordBits = 32;

bool is_short(const Value* value) {
  const Type* type = value->getType();
  return type->isVectorTy() && (type->isIntOrIntVectorTy(8) || type->isIntOrIntVectorTy(16));
}

bool is_cut_from_word(const Value* value) {
  const auto* cut = dyn_cast<TruncInst>(value);
  return cut && cut->getSrcTy()->isIntOrIntVectorTy(kWordBits);
}

/// Whether a short value can be computed from its operands' words.
bool works_in_words(const Instruction& step) {
  return (isa<BinaryOperator>(step) && !step.isIntDivRem()) || isa<SelectInst, FreezeInst>(step) ||
         (isa<TruncInst, ZExtInst, SExtInst>(step) && is_short(step.getOperand(0)));
}

class Widening {
 public:
  /// Goes through the instructions in an order in which operands come first.
  void visit(Instruction& instruction) {
    const bool takes_cut = any_of(instruction.operands(),
                                  [&](const Value* operand) { return cut_.contains(operand); });
    if (is_short(&instruction)) {
      if (is_cut_from_word(&instruction) || (takes_cut && works_in_words(instruction))) {
        cut_.insert(&instruction);
      }
    } else if (takes_cut) {
      if (Value* result = from_words(instruction)) instruction.replaceAllUsesWith(result);
    }
  }

 private:
  /// Null unless the instruction leads to words or floats.
  Value* from_words(Instruction& end) {
    IRBuilder<> builder(&end);
    const auto operand = [&](unsigned index, bool is_signed) {
      return extended(builder, end.getOperand(index), is_signed);
    };
    const auto is_wide = [](const Value* value) {
      return value->getType()->getScalarSizeInBits() >= kWordBits;
    };
    if (const auto* test = dyn_cast<ICmpInst>(&end); test && all_of(end.users(), is_wide)) {
      Value* left = operand(0, test->isSigned());
      return builder.CreateICmp(test->getPredicate(), left, operand(1, test->isSigned()));
    }
    if (!is_wide(&end)) return nullptr;
    if (isa<ZExtInst, SExtInst>(end)) {
      return builder.CreateIntCast(operand(0, isa<SExtInst>(end)), end.getType(),
                                   isa<SExtInst>(end));
    }
    if (!isa<UIToFPInst, SIToFPInst>(end)) return nullptr;
    return builder.CreateSIToFP(operand(0, isa<SIToFPInst>(end)), end.getType());
  }

  Value* extended(IRBuilderBase& builder, Value* value, bool is_signed) {
    const unsigned bits = value->getType()->getScalarSizeInBits();
    Value* word = word_of(builder, value);
    if (!is_signed) return builder.CreateAnd(word, maxUIntN(bits));
    return builder.CreateAShr(builder.CreateShl(word, kWordBits - bits), kWordBits - bits);
  }

  /// Has the value in its low bits, and anything in the rest.
  Value* word_of(IRBuilderBase& user, Value* value) {
    if (!cut_.contains(value)) {
      return user.CreateZExt(value, value->getType()->getWithNewBitWidth(kWordBits));
    }
    if (Value* known = words_.lookup(value)) return known;
    Value* word = compute_word(*cast<Instruction>(value));
    return words_[value] = word;
  }

  Value* compute_word(Instruction& step) {
    if (is_cut_from_word(&step)) return step.getOperand(0);
    IRBuilder<> builder(&step);
    const auto word = [&](unsigned index) { return word_of(builder, step.getOperand(index)); };
    if (isa<TruncInst>(step)) return word(0);
    if (isa<FreezeInst>(step)) return builder.CreateFreeze(word(0));
    if (isa<CastInst>(step)) return extended(builder, step.getOperand(0), isa<SExtInst>(step));
    if (isa<SelectInst>(step)) {
      Value* chosen = word(1);
      return builder.CreateSelect(step.getOperand(0), chosen, word(2));
    }
    const auto opcode = cast<BinaryOperator>(step).getOpcode();
    Value* left = step.isShift() && opcode != Instruction::Shl
                      ? extended(builder, step.getOperand(0), opcode == Instruction::AShr)
                      : word(0);
    return builder.CreateBinOp(
        opcode, left,
        step.isShift() ? extended(builder, step.getOperand(1), /*is_signed=*/false) : word(1));
  }

  /// Short values that derive from a part of a word.
  DenseSet<const Value*> cut_;
  DenseMap<const Value*, Value*> words_;
};

}  // namespace

void widen_short_integers(Function& function) {
  Widening widening;
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
    for (Instruction& instruction : *block) widening.visit(instruction);
  }
}

}  // namespace ingot::compiler
