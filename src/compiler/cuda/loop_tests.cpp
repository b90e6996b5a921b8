#include "compiler/cuda/loop_tests.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "compiler/bounds/range_tests.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/evolution.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// A loop with no more rounds than this would not pay for its test.
constexpr unsigned kFewRounds = 7;
constexpr std::size_t kMostStreams = 16;
/// For all the copies of loops in one function.
constexpr std::size_t kMostCopiedInstructions = 4000;

/// Rewrites the extension of a narrow counter as a wide counter, which is the same as long as the
/// narrow one does not wrap.
class Widening : public SCEVRewriteVisitor<Widening> {
 public:
  Widening(ScalarEvolution& scalars, const Loop& loop) : SCEVRewriteVisitor(scalars), loop_(loop) {}

  // NOLINTBEGIN(readability-identifier-naming): LLVM's visitor has these names.
  const SCEV* visitZeroExtendExpr(const SCEVZeroExtendExpr* cast) { return widen(*cast); }
  const SCEV* visitSignExtendExpr(const SCEVSignExtendExpr* cast) { return widen(*cast); }
  // NOLINTEND(readability-identifier-naming)

  /// The extensions that have been rewritten, each with its counter in 64 bits.
  SmallMapVector<const SCEVCastExpr*, const SCEVAddRecExpr*, 2> counters;

 private:
  const SCEV* widen(const SCEVCastExpr& extension) {
    const auto* narrow = dyn_cast<SCEVAddRecExpr>(extension.getOperand());
    if (!narrow || narrow->getLoop() != &loop_ || !narrow->isAffine() ||
        narrow->getType()->getIntegerBitWidth() > 32) {
      return &extension;
    }
    Type* wide = Type::getInt64Ty(SE.getContext());
    const SCEV* counter = SE.getAddRecExpr(
        SE.getCastExpr(extension.getSCEVType(), narrow->getStart(), wide),
        SE.getSignExtendExpr(narrow->getStepRecurrence(SE), wide), &loop_, SCEV::FlagAnyWrap);
    counters[&extension] = cast<SCEVAddRecExpr>(counter);
    return SE.getTruncateOrNoop(counter, extension.getType());
  }

  const Loop& loop_;
};

/// Accesses at constant distances from an address that advances evenly.
struct Stream {
  const SCEVAddRecExpr* address;
  AccessGroup group;
};

class LoopTest {
 public:
  /// `last_round` counts from zero. The loop may end sooner.
  LoopTest(Loop& loop, ScalarEvolution& scalars, const SCEV* last_round)
      : loop_(loop),
        scalars_(scalars),
        end_(*loop.getLoopPreheader()->getTerminator()),
        builder_(&end_),
        expander_(scalars, "", /*PreserveLCSSA=*/false),
        last_round_(last_round) {}

  void offer(const MemoryAccess& access, const Bounds& bounds) {
    if (bounds.is_guess || !loop_.isLoopInvariant(bounds.begin) ||
        !loop_.isLoopInvariant(bounds.end)) {
      return;
    }
    Widening widening(scalars_, loop_);
    const auto* address =
        dyn_cast<SCEVAddRecExpr>(widening.visit(scalars_.getSCEV(*access.address)));
    if (!address || address->getLoop() != &loop_ || !address->isAffine() ||
        !can_compute(address->getStart()) || !can_compute(address->getStepRecurrence(scalars_)) ||
        !can_compute(last_round_) || !add_to_stream(access, address, bounds)) {
      return;
    }
    for (const auto& counter : widening.counters) counters_.insert(counter);
    accesses.push_back(access.instruction);
  }

  Value* emit() {
    Value* rounds = builder_.CreateZExt(compute(last_round_), builder_.getInt64Ty());
    // With steps of 32 bits too, no product overflows.
    SmallVector<Value*> conditions = {fits(rounds, 32, /*is_signed=*/false)};
    for (const auto [extension, counter] : counters_) {
      Value* last = builder_.CreateAdd(compute(counter->getStart()),
                                       builder_.CreateMul(step_of(*counter), rounds));
      conditions.push_back(fits(last, extension->getOperand()->getType()->getIntegerBitWidth(),
                                isa<SCEVSignExtendExpr>(extension)));
    }
    RangeTests tests(builder_);
    for (auto& [address, group] : streams_) {
      Value* step = step_of(*address);
      Value* distance = builder_.CreateMul(step, rounds);
      conditions.push_back(fits(step, 32, /*is_signed=*/true));
      conditions.push_back(fits(distance, scalars_.getTypeSizeInBits(address->getType()), true));
      Value* first = compute(address->getStart());
      for (Value* end : {first, builder_.CreatePtrAdd(first, distance)}) {
        group.address = {end};
        tests.require(group);
      }
      tests.require_aligned_step(group, step);
      if (counters_.empty()) follow_with_pointer(group, first, step);
    }
    conditions.push_back(tests.all_pass());
    // An access that no round makes may have any address, even an undefined one.
    return builder_.CreateFreeze(builder_.CreateAnd(conditions));
  }

  /// Those that the test covers.
  SmallVector<Instruction*> accesses;

 private:
  bool add_to_stream(const MemoryAccess& access, const SCEVAddRecExpr* address,
                     const Bounds& bounds) {
    for (Stream& stream : streams_) {
      if (stream.group.join(access, bounds,
                            scalars_.computeConstantDifference(address, stream.address))) {
        return true;
      }
    }
    if (streams_.size() == kMostStreams) return false;
    streams_.push_back({address, {{}, bounds, {{access, 0}}}});
    return true;
  }

  /// LLVM would build the addresses from parts that the test has computed, which takes more
  /// registers.
  void follow_with_pointer(const AccessGroup& group, Value* first, Value* step) {
    PHINode* pointer = PHINode::Create(first->getType(), 2, "", loop_.getHeader()->begin());
    pointer->addIncoming(builder_.CreateFreeze(first), end_.getParent());
    IRBuilder<> builder(loop_.getLoopLatch()->getTerminator());
    pointer->addIncoming(builder.CreatePtrAdd(pointer, step), loop_.getLoopLatch());
    for (const auto& [access, distance] : group.members) {
      builder.SetInsertPoint(access.instruction);
      access.address->set(byte_offset(builder, pointer, distance));
    }
  }

  /// A division by a variable takes longer than the guards of many rounds.
  [[nodiscard]] bool can_compute(const SCEV* value) const {
    return expander_.isSafeToExpandAt(value, &end_) &&
           !SCEVExprContains(value, [](const SCEV* part) {
             return isa<SCEVUDivExpr>(part) &&
                    !isa<SCEVConstant>(cast<SCEVUDivExpr>(part)->getRHS());
           });
  }

  Value* compute(const SCEV* value) {
    return expander_.expandCodeFor(value, value->getType(), end_.getIterator());
  }

  Value* step_of(const SCEVAddRecExpr& counter) {
    return builder_.CreateSExt(compute(counter.getStepRecurrence(scalars_)), builder_.getInt64Ty());
  }

  Value* fits(Value* wide, unsigned bits, bool is_signed) {
    Value* narrow = builder_.CreateTrunc(wide, builder_.getIntNTy(bits));
    return builder_.CreateICmpEQ(builder_.CreateIntCast(narrow, wide->getType(), is_signed), wide);
  }

  Loop& loop_;
  ScalarEvolution& scalars_;
  Instruction& end_;
  IRBuilder<> builder_;
  SCEVExpander expander_;
  const SCEV* last_round_;
  SmallVector<Stream, 4> streams_;
  SmallMapVector<const SCEVCastExpr*, const SCEVAddRecExpr*, 4> counters_;
};

struct TestedLoop {
  Loop* loop;
  Value* passes;
  SmallVector<Instruction*> accesses;
};

/// The loop needs closed SSA.
void add_unguarded_version(const TestedLoop& tested) {
  const Loop& loop = *tested.loop;
  BasicBlock* head = cast<Instruction>(tested.passes)->getParent();
  SmallVector<BasicBlock*> originals = {SplitBlock(head, head->getTerminator())};
  append_range(originals, loop.blocks());
  ValueToValueMapTy copies;
  SmallVector<BasicBlock*> blocks;
  for (BasicBlock* block : originals) {
    copies[block] = blocks.emplace_back(CloneBasicBlock(block, copies, "", head->getParent()));
    blocks.back()->moveBefore(originals.front());
  }
  remapInstructionsInBlocks(blocks, copies);

  SmallVector<BasicBlock*> exits;
  loop.getUniqueExitBlocks(exits);
  for (BasicBlock* exit : exits) {
    for (PHINode& phi : exit->phis()) {
      for (const unsigned index : seq(phi.getNumIncomingValues())) {
        if (!loop.contains(phi.getIncomingBlock(index))) continue;
        Value* copy = copies.lookup(phi.getIncomingValue(index));
        phi.addIncoming(copy ? copy : phi.getIncomingValue(index),
                        cast<BasicBlock>(copies[phi.getIncomingBlock(index)]));
      }
    }
  }
  for (Instruction* access : tested.accesses) {
    for (const StringRef property : {kInside, kAligned}) {
      mark_proved(*cast<Instruction>(copies[access]), property);
    }
  }
  loop.setLoopID(without_unrolling(head->getContext()));
  BranchInst* choice = BranchInst::Create(blocks.front(), originals.front(), tested.passes);
  ReplaceInstWithInst(head->getTerminator(), choice);
  choice->setMetadata(LLVMContext::MD_prof,
                      MDBuilder(head->getContext()).createLikelyBranchWeights());
}

}  // namespace

LoopTests test_before_loops(Function& function) {
  Evolution evolution(function);
  DominatorTree& dominators = evolution.dominators;
  LoopInfo& loops = evolution.loops;
  ScalarEvolution& scalars = evolution.scalars;
  BoundsTracer tracer;
  LoopTests single;
  std::vector<TestedLoop> doubled;
  std::size_t copied = 0;
  for (Loop* loop : loops.getLoopsInPreorder()) {
    const unsigned most_rounds =
        loop->isInnermost() ? scalars.getSmallConstantMaxTripCount(loop) : 1;
    if ((most_rounds != 0 && most_rounds <= kFewRounds) || !loop->getLoopLatch()) continue;
    SmallVector<Instruction*> body;
    for (BasicBlock* block : loop->blocks()) append_range(body, make_pointer_range(*block));
    const bool is_single = copied + body.size() > kMostCopiedInstructions ||
                           any_of(body, [](const Instruction* instruction) {
                             const auto* call = dyn_cast<CallBase>(instruction);
                             return call && call->isConvergent();
                           });
    // A single loop takes its slow path in every round if the test fails, so that has to be exact.
    const SCEV* last_round = scalars.getBackedgeTakenCount(
        loop, is_single ? ScalarEvolution::Exact : ScalarEvolution::SymbolicMaximum);
    if (isa<SCEVCouldNotCompute>(last_round) ||
        scalars.getTypeSizeInBits(last_round->getType()) > 64 ||
        !(loop->getLoopPreheader() ||
          InsertPreheaderForLoop(loop, &dominators, &loops, nullptr, false))) {
      continue;
    }
    LoopTest test(*loop, scalars, last_round);
    for (Instruction* instruction : body) {
      const std::optional<MemoryAccess> access = memory_access_of(*instruction);
      if (!access || access->is_safe() ||
          (is_single && !dominators.dominates(instruction->getParent(), loop->getLoopLatch()))) {
        continue;
      }
      if (const auto bounds = tracer(*access->address)) test.offer(*access, *bounds);
    }
    if (test.accesses.empty()) continue;
    Value* passes = test.emit();
    if (is_single) {
      for (const Instruction* access : test.accesses) single[access] = passes;
    } else {
      doubled.push_back({loop, passes, test.accesses});
      copied += body.size();
    }
  }
  for (const TestedLoop& tested : doubled) formLCSSA(*tested.loop, dominators, &loops, nullptr);
  for (const TestedLoop& tested : doubled) add_unguarded_version(tested);
  return single;
}

}  // namespace ingot::compiler
