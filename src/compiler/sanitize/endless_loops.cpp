// A loop cannot end once all that its exits depend on has a value that it had before. That is found
// by Brent's method: the values of each round are compared with those of the last round whose
// number was a power of two.
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/ir/editing.hpp"
#include "compiler/ir/evolution.hpp"
#include "compiler/ir/loop_exits.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/sanitize/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

struct WatchedLoop {
  BasicBlock* header;
  BasicBlock* latch;
  SmallVector<PHINode*> state;
  DebugLoc location;
};

/// Whether plain loads in the loop always find the same. What other threads may write between two
/// barriers is never loaded plainly.
bool leaves_plain_memory_alone(const Loop& loop) {
  return all_of(loop.blocks(), [](const BasicBlock* block) {
    return all_of(*block, [](const Instruction& step) {
      return !step.mayWriteToMemory() || called_primitive(&step) == Primitive::checked_access;
    });
  });
}

/// Nothing if the loop surely ends, or if changing memory or other threads have a say in that.
std::optional<WatchedLoop> state_of(const Loop& loop, Evolution& evolution,
                                    function_ref<bool(const CallInst&)> is_steady) {
  if (!loop.getLoopLatch() ||
      !isa<SCEVCouldNotCompute>(evolution.scalars.getSymbolicMaxBackedgeTakenCount(&loop)))
    return std::nullopt;
  WatchedLoop watched{loop.getHeader(), loop.getLoopLatch(), {}, loop.getStartLoc()};
  const bool has_steady_loads = leaves_plain_memory_alone(loop);
  for (Instruction* step : find_deciding(loop, evolution.dominators)) {
    const bool repeats =
        called_primitive(step) == Primitive::checked_access
            ? is_steady(cast<CallInst>(*step))
            : !step->mayReadOrWriteMemory() || (isa<LoadInst>(step) && has_steady_loads);
    if (!repeats || step->getType()->isVectorTy() || step->getType()->isAggregateType())
      return std::nullopt;
    if (isa<PHINode>(step) && step->getParent() == loop.getHeader())
      watched.state.push_back(cast<PHINode>(step));
  }
  return watched;
}

void watch(const WatchedLoop& loop, Sites& sites) {
  Function& function = *loop.header->getParent();
  IRBuilder<> builder(&*loop.header->getFirstInsertionPt());
  builder.SetCurrentDebugLocation(loop.location);
  const auto new_variable = [&](Type* type) {
    return PHINode::Create(type, 2, "", loop.header->begin());
  };
  const auto carry = [&](PHINode* variable, Value* next) {
    for (BasicBlock* from : predecessors(loop.header)) {
      variable->addIncoming(from == loop.latch ? next : Constant::getNullValue(next->getType()),
                            from);
    }
  };
  PHINode* round = new_variable(builder.getInt64Ty());
  Value* next = builder.CreateAdd(round, builder.getInt64(1));
  carry(round, next);
  Value* saves = builder.CreateIsNull(builder.CreateAnd(round, next));
  Value* repeats = builder.CreateIsNotNull(round);
  for (PHINode* variable : loop.state) {
    Value* bits = builder.CreateBitOrPointerCast(
        variable,
        builder.getIntNTy(function.getDataLayout().getTypeSizeInBits(variable->getType())));
    PHINode* saved = new_variable(bits->getType());
    carry(saved, builder.CreateSelect(saves, bits, saved));
    repeats = builder.CreateAnd(repeats, builder.CreateICmpEQ(bits, saved));
  }
  Instruction* end =
      SplitBlockAndInsertIfThen(repeats, builder.GetInsertPoint(), /*Unreachable=*/true);
  builder.SetInsertPoint(end);
  builder.SetCurrentDebugLocation(loop.location);
  sites.report(builder, FindingKind::endless_loop,
               "this loop cannot end, so the thread stops here");
  Type* result = function.getReturnType();
  ReplaceInstWithInst(
      end, ReturnInst::Create(function.getContext(),
                              result->isVoidTy() ? nullptr : Constant::getNullValue(result)));
}

}  // namespace

void allow_endless_loops(Function& function) {
  function.removeFnAttr(Attribute::MustProgress);
  for (BasicBlock& block : function) {
    Instruction* jump = block.getTerminator();
    if (MDNode* loop = jump->getMetadata(LLVMContext::MD_loop)) {
      jump->setMetadata(LLVMContext::MD_loop,
                        makePostTransformationMetadata(function.getContext(), loop,
                                                       {"llvm.loop.mustprogress"}, {}));
    }
  }
}

void end_endless_loops(Function& function, Sites& sites,
                       function_ref<bool(const CallInst&)> is_steady) {
  SmallVector<WatchedLoop> loops;
  {
    Evolution evolution(function);
    for (const Loop* loop : evolution.loops.getLoopsInPreorder()) {
      if (const auto watched = state_of(*loop, evolution, is_steady)) loops.push_back(*watched);
    }
  }
  // Inner loops come first here. Splitting a header changes no other loop's latch.
  for (const WatchedLoop& loop : reverse(loops)) watch(loop, sites);
}

}  // namespace ingot::compiler
