#include "compiler/cuda/early_requests.hpp"

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "compiler/cuda/instructions.hpp"
#include "compiler/cuda/stretches.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/evolution.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr std::int64_t kRoundsAhead = 3;
/// A thread that loads more in one round keeps memory busy by itself.
constexpr std::uint64_t kMostRoundBytes = 64;
constexpr std::size_t kMostRequests = 8;
/// Shorter steps stay within what the last round fetched.
constexpr std::int64_t kLeastStep = 64;
constexpr std::int64_t kCacheLineBytes = 128;

/// Loads that lie within a line of each other, and advance by a constant.
struct LoadStream {
  LoadInst* load;
  const SCEVAddRecExpr* address;
  std::int64_t step;
};

/// What all threadgroups read is in the cache already.
bool differs_by_threadgroup(Value* address) {
  using namespace PatternMatch;
  SmallSetVector<Value*, 32> sources;
  sources.insert(address);
  for (std::size_t next = 0; next < sources.size(); ++next) {
    if (match(sources[next], m_Intrinsic<Intrinsic::nvvm_read_ptx_sreg_ctaid_x>())) return true;
    auto* instruction = dyn_cast<Instruction>(sources[next]);
    if (instruction && !isa<LoadInst>(instruction))
      sources.insert_range(instruction->operand_values());
  }
  return false;
}

/// None if the loop does not wait for them alone.
SmallVector<LoadStream> streams_of(const Loop& loop, ScalarEvolution& scalars) {
  SmallVector<LoadStream> streams;
  std::uint64_t bytes = 0;
  for (BasicBlock* block : loop.blocks()) {
    for (Instruction& instruction : *block) {
      if (isa<CallInst>(instruction) && instruction.mayHaveSideEffects() &&
          !isa<AssumeInst>(instruction))
        return {};
      auto* load = dyn_cast<LoadInst>(&instruction);
      if (!load || block != loop.getHeader() ||
          load->getPointerAddressSpace() != NVPTXAS::ADDRESS_SPACE_GLOBAL)
        continue;
      const auto* address = dyn_cast<SCEVAddRecExpr>(scalars.getSCEV(load->getPointerOperand()));
      const auto* step = address && address->getLoop() == &loop
                             ? dyn_cast<SCEVConstant>(address->getStepRecurrence(scalars))
                             : nullptr;
      if (!step || step->getAPInt().slt(kLeastStep) ||
          !differs_by_threadgroup(load->getPointerOperand()))
        continue;
      bytes += accessed_bytes(*load);
      const auto is_near = [&](const LoadStream& stream) {
        const SCEV* distance = scalars.getMinusSCEV(address, stream.address);
        return !isa<SCEVCouldNotCompute>(distance) &&
               scalars.getSignedRange(distance).abs().getUnsignedMax().ult(kCacheLineBytes);
      };
      if (none_of(streams, is_near))
        streams.push_back({load, address, step->getAPInt().getSExtValue()});
    }
  }
  if (bytes > kMostRoundBytes || streams.size() > kMostRequests) return {};
  return streams;
}

/// Starts all of a round's loads together. The streams come last, since other loads may get a
/// second version, which then takes those along.
void gather_loads(BasicBlock& header) {
  const bool writes = any_of(header, [](const Instruction& each) {
    return each.mayWriteToMemory() && !isa<AssumeInst>(each);
  });
  if (writes) return;
  SmallVector<LoadInst*> shared, own;
  for (Instruction& instruction : header) {
    auto* load = dyn_cast<LoadInst>(&instruction);
    if (load) (differs_by_threadgroup(load->getPointerOperand()) ? own : shared).push_back(load);
  }
  Instruction* mark =
      new FreezeInst(ConstantInt::getTrue(header.getContext()), "", header.getFirstInsertionPt());
  for (LoadInst* load : concat<LoadInst*>(shared, own)) {
    if (hoist(load->getPointerOperand(), *mark, [](LoadInst& /*index*/) { return true; })) {
      load->moveBefore(mark->getIterator());
    }
  }
  mark->eraseFromParent();
}

}  // namespace

void request_rounds_early(Compilation& compilation) {
  if (!compilation.target.shape.cuda.brief) return;
  Evolution evolution(*compilation.kernel.function);
  ScalarEvolution& scalars = evolution.scalars;
  for (Loop* loop : evolution.loops.getLoopsInPreorder()) {
    const unsigned most_rounds = scalars.getSmallConstantMaxTripCount(loop);
    if (!loop->isInnermost() || !loop->getLoopPreheader() ||
        (most_rounds != 0 && most_rounds <= kRoundsAhead))
      continue;
    Instruction* before = loop->getLoopPreheader()->getTerminator();
    SCEVExpander expander(scalars, "", /*PreserveLCSSA=*/false);
    const SmallVector<LoadStream> streams = streams_of(*loop, scalars);
    if (!streams.empty()) gather_loads(*loop->getHeader());
    for (const auto& [load, address, step] : streams) {
      if (!expander.isSafeToExpandAt(address->getStart(), before)) continue;
      Value* first =
          expander.expandCodeFor(address->getStart(), address->getType(), before->getIterator());
      IRBuilder<> builder(before);
      for (std::int64_t round = 1; round < kRoundsAhead; ++round) {
        create_prefetch(builder, byte_offset(builder, first, round * step));
      }
      // At the start of a round, it does not come between loads that could be merged.
      builder.SetInsertPoint(&*load->getParent()->getFirstInsertionPt());
      Value* own = expander.expandCodeFor(address, address->getType(), builder.GetInsertPoint());
      create_prefetch(builder, byte_offset(builder, own, kRoundsAhead * step));
    }
  }
}

}  // namespace ingot::compiler
