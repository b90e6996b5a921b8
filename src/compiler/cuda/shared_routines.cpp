#include "compiler/cuda/shared_routines.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

namespace ingot::compiler {
using namespace llvm;
using namespace llvm::PatternMatch;
namespace {

bool may_call_routine(const Instruction& instruction) {
  if (instruction.isIntDivRem()) {
    return instruction.getType()->getScalarSizeInBits() != 32 &&
           !isa<Constant>(instruction.getOperand(1));
  }
  if (const auto* call = dyn_cast<CallInst>(&instruction)) {
    return !call->isInlineAsm() &&
           is_contained<Intrinsic::ID>({Intrinsic::not_intrinsic, Intrinsic::sqrt},
                                       call->getIntrinsicID());
  }
  return instruction.getOpcode() == Instruction::FDiv ||
         instruction.getOpcode() == Instruction::FRem;
}

StringRef nvidia_name(const Instruction& instruction) {
  const auto* call = dyn_cast<IntrinsicInst>(&instruction);
  StringRef name = call ? call->getCalledOperand()->getName() : "";
  return name.consume_front("llvm.nvvm.") ? name : "";
}

bool is_barrier(const Instruction& instruction) {
  return nvidia_name(instruction).starts_with("barrier");
}

/// One that the whole warp runs lies in no divergent branch.
bool is_for_some_lanes(const Instruction& instruction) {
  const StringRef name = nvidia_name(instruction);
  if (!is_contained({"shfl", "vote", "redux", "match", "bar"}, name.split('.').first)) return false;
  return !match(instruction.getOperand(name.starts_with("redux") ? 1 : 0), m_AllOnes());
}

/// Whether a warp instruction for some lanes can run both after a call and before one.
bool diverges_between_calls(Function& function) {
  df_iterator_default_set<BasicBlock*> after_call;
  df_iterator_default_set<BasicBlock*> before_call;
  bool diverges = false;
  for (BasicBlock& caller : function) {
    if (none_of(caller, may_call_routine)) continue;
    // A block is looked at when the second of the two searches comes to it.
    for (BasicBlock* block : depth_first_ext(&caller, after_call)) {
      diverges |= before_call.contains(block) && any_of(*block, is_for_some_lanes);
    }
    for (BasicBlock* block : inverse_depth_first_ext(&caller, before_call)) {
      diverges |= after_call.contains(block) && any_of(*block, is_for_some_lanes);
    }
  }
  return diverges;
}

}  // namespace

void separate_shared_routines(Compilation& compilation) {
  Function& kernel = *compilation.kernel.function;
  compilation.program.cuda.is_relocatable =
      defined_functions(compilation.module()).size() > 1 ||
      (any_of(instructions(kernel), is_barrier) && diverges_between_calls(kernel));
}

}  // namespace ingot::compiler
