#include "compiler/cpu/prefetch.hpp"

#include "compiler/ir/editing.hpp"
#include "compiler/ir/evolution.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr std::int64_t kLineBytes = 64;
constexpr std::int64_t kLeastLoadBytes = 16;
constexpr std::int64_t kLongestStep = 1024;
constexpr std::int64_t kDistance = 2048;

/// What may differ between threadgroups. All else is in the cache after the first, and is often so
/// short that a prefetch would run off its end, into pages that are slow to find missing.
DenseSet<const Value*> values_of_threadgroup(Function& driver) {
  SmallVector<const Value*> pending = {driver.getArg(1)};
  copy_if(collect<LoadInst>(driver), std::back_inserter(pending),
          [](const LoadInst* load) { return !load->hasMetadata(LLVMContext::MD_invariant_load); });
  DenseSet<const Value*> found;
  while (!pending.empty()) {
    const Value* value = pending.pop_back_val();
    if (found.insert(value).second) append_range(pending, value->users());
  }
  return found;
}

/// Null unless the load moves up through memory that the loop around its own has not just read.
const SCEVAddRecExpr* stream_of(LoadInst& load, Evolution& evolution) {
  if (!load.hasMetadata(LLVMContext::MD_invariant_load) ||
      load.getDataLayout().getTypeStoreSize(load.getType()) < kLeastLoadBytes) {
    return nullptr;
  }
  ScalarEvolution& scalars = evolution.scalars;
  const auto* address = dyn_cast<SCEVAddRecExpr>(scalars.getSCEV(load.getPointerOperand()));
  const Loop* loop = evolution.loops.getLoopFor(load.getParent());
  if (!address || address->getLoop() != loop) return nullptr;
  const auto* step = dyn_cast<SCEVConstant>(address->getStepRecurrence(scalars));
  const bool is_reused =
      loop->getParentLoop() && scalars.isLoopInvariant(address->getStart(), loop->getParentLoop());
  return step && step->getAPInt().ule(kLongestStep) && !is_reused ? address : nullptr;
}

}  // namespace

void prefetch_streams(KernelModule& kernel) {
  Function& driver = *kernel.function;
  Evolution evolution(driver);
  const DenseSet<const Value*> own = values_of_threadgroup(driver);
  DenseMap<const BasicBlock*, SmallVector<const SCEV*>> requested;
  for (LoadInst* load : collect<LoadInst>(driver)) {
    const SCEV* stream = stream_of(*load, evolution);
    if (!stream || !own.contains(load->getPointerOperand())) continue;
    SmallVector<const SCEV*>& others = requested[load->getParent()];
    if (any_of(others, [&](const SCEV* other) {
          const auto gap = evolution.scalars.computeConstantDifference(stream, other);
          return gap && gap->abs().ult(kLineBytes);
        })) {
      continue;
    }
    others.push_back(stream);
    IRBuilder<> builder(load);
    const auto bytes =
        static_cast<std::int64_t>(load->getDataLayout().getTypeStoreSize(load->getType()));
    for (std::int64_t line = 0; line < bytes; line += kLineBytes) {
      // For reading, into every level of the data cache.
      builder.CreateIntrinsic(
          Intrinsic::prefetch, {builder.getPtrTy()},
          {builder.CreatePtrAdd(load->getPointerOperand(), builder.getInt64(kDistance + line)),
           builder.getInt32(0), builder.getInt32(3), builder.getInt32(1)});
    }
  }
}

}  // namespace ingot::compiler
