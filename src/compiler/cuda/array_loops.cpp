#include "compiler/cuda/array_loops.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/ir/editing.hpp"
#include "compiler/ir/evolution.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr std::size_t kMostUnrolledInstructions = 1200;

bool steps_through_private_array(Instruction& instruction, const Loop& loop,
                                 ScalarEvolution& evolution) {
  const Use* address = address_of(instruction);
  if (!address || !isa<AllocaInst>(getUnderlyingObject(*address))) return false;
  const auto* steps = dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(*address));
  return steps && steps->getLoop() == &loop;
}

}  // namespace

void mark_array_loops(Function& function) {
  Evolution evolution(function);
  for (Loop* loop : evolution.loops.getLoopsInPreorder()) {
    const std::size_t trips = evolution.scalars.getSmallConstantTripCount(loop);
    if (trips == 0 || !loop->isInnermost() || hasUnrollTransformation(loop) != TM_Unspecified)
      continue;
    std::size_t size = 0;
    bool is_worth_it = false;
    for (BasicBlock* block : loop->blocks()) {
      size += block->size();
      for (Instruction& instruction : *block) {
        is_worth_it |= steps_through_private_array(instruction, *loop, evolution.scalars);
      }
    }
    if (is_worth_it && size * trips <= kMostUnrolledInstructions) {
      addStringMetadataToLoop(loop, "llvm.loop.unroll.full", 1);
    }
  }
}

}  // namespace ingot::compiler
