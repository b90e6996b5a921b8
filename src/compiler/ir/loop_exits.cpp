#include "compiler/ir/loop_exits.hpp"

namespace ingot::compiler {
using namespace llvm;

bool runs_every_round(const BasicBlock* block, const Loop& loop, const DominatorTree& dominators) {
  SmallVector<BasicBlock*> latches;
  loop.getLoopLatches(latches);
  return all_of(latches, [&](BasicBlock* latch) { return dominators.dominates(block, latch); });
}

SetVector<Instruction*> find_deciding(const Loop& loop, const DominatorTree& dominators) {
  SetVector<Instruction*> deciding;
  const auto add_every_branch = [&] {
    for (BasicBlock* block : loop.blocks()) deciding.insert(block->getTerminator());
  };
  for (BasicBlock* block : loop.blocks()) {
    if (!loop.isLoopExiting(block)) continue;
    deciding.insert(block->getTerminator());
    if (!runs_every_round(block, loop, dominators)) add_every_branch();
  }
  // NOLINTNEXTLINE(modernize-loop-convert): the set grows meanwhile.
  for (std::size_t next = 0; next < deciding.size(); ++next) {
    const auto* phi = dyn_cast<PHINode>(deciding[next]);
    if (phi && (phi->getParent() != loop.getHeader() || !loop.getLoopLatch())) add_every_branch();
    for (Value* operand : deciding[next]->operands()) {
      auto* step = dyn_cast<Instruction>(operand);
      if (step && loop.contains(step)) deciding.insert(step);
    }
  }
  return deciding;
}

}  // namespace ingot::compiler
