#include "compiler/cuda/early_start.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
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
/// A thread that returns before it waits as well: the next kernel counts on this one's end to come
/// after those of all earlier ones.
SmallVector<Instruction*> find_places(Function& entry) {
  const DominatorTree dominators(entry);
  const LoopInfo loops(dominators);
  Instruction* place = nullptr;
  for (Instruction& instruction : instructions(entry)) {
    if (!must_wait(instruction) || !dominators.isReachableFromEntry(instruction.getParent()))
      continue;
    place = place ? dominators.findNearestCommonDominator(place, &instruction) : &instruction;
  }
  if (!place) return {&*entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca()};
  while (loops.getLoopFor(place->getParent())) {
    place = dominators[place->getParent()]->getIDom()->getBlock()->getTerminator();
  }
  SmallVector<Instruction*> places = {place};
  for (ReturnInst* end : collect<ReturnInst>(entry)) {
    BasicBlock* block = end->getParent();
    if (dominators.dominates(place->getParent(), block)) continue;
    SmallVector<BasicBlock*> early(predecessors(block));
    erase_if(early,
             [&](BasicBlock* from) { return dominators.dominates(place->getParent(), from); });
    places.push_back(early.empty() ? end
                                   : SplitBlockPredecessors(block, early, "")->getTerminator());
  }
  return places;
}

}  // namespace

void await_earlier_kernel(Compilation& compilation) {
  if (!compilation.target.shape.cuda.brief || !has_dependent_launch(compilation.target)) return;
  compilation.program.cuda.starts_early = true;
  Function& entry = *compilation.kernel.function;
  for (Instruction* place : find_places(entry)) {
    IRBuilder<> builder(place);
    // LLVM and ptxas both move loads of memory that the kernel never writes above the wait. Neither
    // moves one above a return, so a return follows that depends on the clock, and is never taken.
    Value* clock = builder.CreateCall(InlineAsm::get(
        FunctionType::get(builder.getInt64Ty(), false),
        "griddepcontrol.wait; griddepcontrol.launch_dependents; mov.u64 $0, %clock64;",
        "=l,~{memory}", /*hasSideEffects=*/true));
    ReplaceInstWithInst(
        SplitBlockAndInsertIfThen(builder.CreateIsNeg(clock), builder.GetInsertPoint(), true),
        ReturnInst::Create(entry.getContext()));
  }
  compilation.optimizer.run(compilation.module(), "function(instsimplify,dce)");
}

}  // namespace ingot::compiler
