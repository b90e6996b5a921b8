#include "compiler/cuda/early_start.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/cuda/cuda.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// The function's one argument is the block of the kernel's arguments.
bool must_wait(Instruction& instruction) {
  if (const Use* address = address_of(instruction)) {
    return !isa<Argument, AllocaInst, GlobalVariable>(getUnderlyingObject(*address, 0));
  }
  return isa<CallInst>(instruction) &&
         (instruction.mayHaveSideEffects() || instruction.mayReadFromMemory()) &&
         !isa<AssumeInst, NoAliasScopeDeclInst>(instruction) && !instruction.isLifetimeStartOrEnd();
}

/// As late as one place can be, so that the arithmetic before it overlaps with the last kernel too.
Instruction* find_place(Function& entry) {
  const DominatorTree dominators(entry);
  const LoopInfo loops(dominators);
  Instruction* place = nullptr;
  for (Instruction& instruction : instructions(entry)) {
    if (!must_wait(instruction) || !dominators.isReachableFromEntry(instruction.getParent()))
      continue;
    place = place ? dominators.findNearestCommonDominator(place, &instruction) : &instruction;
  }
  if (!place) return &*entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  while (loops.getLoopFor(place->getParent())) {
    place = dominators[place->getParent()]->getIDom()->getBlock()->getTerminator();
  }
  return place;
}

bool ends_thread(Instruction& instruction) {
  return isa<ReturnInst>(instruction) ||
         PatternMatch::match(&instruction, PatternMatch::m_Intrinsic<Intrinsic::nvvm_exit>());
}

}  // namespace

void await_earlier_kernel(Compilation& compilation) {
  if (!compilation.target.shape.cuda.brief || !has_dependent_launch(compilation.target)) return;
  compilation.program.cuda.starts_early = true;
  Function& entry = *compilation.kernel.function;
  Instruction* place = find_place(entry);
  IRBuilder<> builder(entry.getContext());
  // The next kernel counts on this one's end to come after those of all earlier ones.
  for (Instruction* end : collect(entry)) {
    if (!ends_thread(*end)) continue;
    builder.SetInsertPoint(end);
    builder.CreateCall(InlineAsm::get(FunctionType::get(builder.getVoidTy(), false),
                                      "griddepcontrol.wait;", "", /*hasSideEffects=*/true));
  }
  builder.SetInsertPoint(place);
  Value* waits = builder.CreateIsNull(
      load_invariant(builder, builder.getInt32Ty(), entry.getArg(0), protocol::kBesideLastOffset));
  // LLVM and ptxas both move loads of memory that the kernel never writes above the wait. Neither
  // moves one above a return, so a return follows that depends on the clock, and is never taken.
  // A kernel that does not wait has a fence, which drops what older kernels left in its cache.
  Value* clock = builder.CreateCall(
      InlineAsm::get(FunctionType::get(builder.getInt64Ty(), {builder.getInt1Ty()}, false),
                     "@$1 griddepcontrol.wait; @!$1 fence.acq_rel.gpu; "
                     "griddepcontrol.launch_dependents; mov.u64 $0, %clock64;",
                     "=l,b,~{memory}", /*hasSideEffects=*/true),
      {waits});
  ReplaceInstWithInst(
      SplitBlockAndInsertIfThen(builder.CreateIsNeg(clock), builder.GetInsertPoint(), true),
      ReturnInst::Create(entry.getContext()));
  compilation.optimizer.run(compilation.module(), "function(instsimplify,dce)");
}

}  // namespace ingot::compiler
