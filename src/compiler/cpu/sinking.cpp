#include "compiler/cpu/sinking.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

namespace ingot::compiler {
using namespace llvm;
namespace {

bool can_move(const Instruction& instruction) {
  if (const auto* load = dyn_cast<LoadInst>(&instruction)) {
    return load->isSimple() && load->hasMetadata(LLVMContext::MD_invariant_load);
  }
  return !isa<PHINode, AllocaInst>(instruction) && !instruction.isTerminator() &&
         !instruction.mayReadOrWriteMemory() && !instruction.mayHaveSideEffects();
}

std::uint64_t vector_bits(const Value* value, const DataLayout& layout) {
  const bool takes_registers = value->getType()->isVectorTy() && !isa<Constant>(value);
  return takes_registers ? layout.getTypeSizeInBits(value->getType()).getFixedValue() : 0;
}

bool frees_registers(const Instruction& instruction) {
  const DataLayout& layout = instruction.getDataLayout();
  std::uint64_t bits = 0;
  for (const Value* operand : instruction.operands()) bits += vector_bits(operand, layout);
  return bits > vector_bits(&instruction, layout);
}

/// The last block that comes before all the uses, or null if there are none.
BasicBlock* latest_place(Instruction& instruction, DominatorTree& dominators) {
  BasicBlock* place = nullptr;
  for (const Use& use : instruction.uses()) {
    auto* user = cast<Instruction>(use.getUser());
    BasicBlock* block =
        isa<PHINode>(user) ? cast<PHINode>(user)->getIncomingBlock(use) : user->getParent();
    if (!dominators.isReachableFromEntry(block)) continue;
    place = place ? dominators.findNearestCommonDominator(place, block) : block;
  }
  return place;
}

}  // namespace

void sink_into_branches(Function& function, FunctionAnalysisManager& analyses) {
  DominatorTree& dominators = analyses.getResult<DominatorTreeAnalysis>(function);
  const PostDominatorTree& post_dominators =
      analyses.getResult<PostDominatorTreeAnalysis>(function);
  const LoopInfo& loops = analyses.getResult<LoopAnalysis>(function);
  for (BasicBlock* block : post_order(&function)) {
    for (Instruction& instruction : make_early_inc_range(reverse(*block))) {
      BasicBlock* place = can_move(instruction) ? latest_place(instruction, dominators) : nullptr;
      const auto is_worse = [&] {
        const Loop* loop = loops.getLoopFor(place);
        if (loop && loop != loops.getLoopFor(block)) return true;
        return loop == loops.getLoopFor(block) && post_dominators.dominates(place, block) &&
               frees_registers(instruction);
      };
      while (place && place != block && is_worse())
        place = dominators[place]->getIDom()->getBlock();
      if (place && place != block) instruction.moveBefore(place->getFirstInsertionPt());
    }
  }
}

}  // namespace ingot::compiler
