// This hook is bound as those into Sema are: see sema_hook.hpp.
#include "compiler/frontend/folding_hooks.hpp"

#include <llvm/IR/ConstantFold.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instruction.h>

namespace ingot::compiler {
using namespace llvm;

decltype(ConstantFoldBinaryInstruction) llvm_fold_binary __asm__(
    "__real__ZN4llvm29ConstantFoldBinaryInstructionEjPNS_8ConstantES1_");
decltype(ConstantFoldBinaryInstruction) hook_fold_binary __asm__(
    "__wrap__ZN4llvm29ConstantFoldBinaryInstructionEjPNS_8ConstantES1_");

namespace {

bool poison_is_refused = false;

}  // namespace

NoFoldingToPoison::NoFoldingToPoison() { poison_is_refused = true; }
NoFoldingToPoison::~NoFoldingToPoison() { poison_is_refused = false; }

Constant* hook_fold_binary(unsigned opcode, Constant* left, Constant* right) {
  Constant* folded = llvm_fold_binary(opcode, left, right);
  if (!poison_is_refused || !folded ||
      !(Instruction::isIntDivRem(opcode) || Instruction::isShift(opcode))) {
    return folded;
  }
  return isa<PoisonValue>(folded) || folded->containsPoisonElement() ? nullptr : folded;
}

}  // namespace ingot::compiler
