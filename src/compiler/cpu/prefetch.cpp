#include "compiler/cpu/prefetch.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/editing.hpp"
#include "compiler/ir/evolution.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr std::int64_t kLineBytes = 64;
constexpr std::int64_t kLeastBytes = 16;
/// With steps this long, the vectors of a threadgroup take turns along one row.
constexpr std::int64_t kLongStep = 512;
constexpr std::int64_t kLongestStep = 2048;
constexpr std::int64_t kLeastDistance = 2048;
constexpr std::int64_t kGreatestDistance = 64 << 10;
/// A threadgroup that strides along a row takes about this many steps. So its vectors request the
/// next row, which the same core is likely to get.
constexpr std::int64_t kStepsAhead = 8;
constexpr unsigned kMostRows = 8;

/// What may differ between threadgroups. All else is in the cache after the first, and is often so
/// short that a prefetch would run off its end, into pages that are slow to find missing.
DenseSet<const Value*> values_of_threadgroup(Function& driver) {
  SmallVector<const Value*> pending = {driver.getArg(1)};
  copy_if(collect<LoadInst>(driver), std::back_inserter(pending), [&](const LoadInst* load) {
    return !load->hasMetadata(LLVMContext::MD_invariant_load) &&
           getUnderlyingObject(load->getPointerOperand()) != driver.getArg(0);
  });
  DenseSet<const Value*> found;
  while (!pending.empty()) {
    const Value* value = pending.pop_back_val();
    if (found.insert(value).second) append_range(pending, value->users());
  }
  return found;
}

/// Takes it that no index wraps, since a wrong prefetch does no harm.
class WithoutWrapping : public SCEVRewriteVisitor<WithoutWrapping> {
 public:
  using SCEVRewriteVisitor::SCEVRewriteVisitor;

  // NOLINTNEXTLINE(readability-identifier-naming): LLVM's visitor has this name.
  const SCEV* visitZeroExtendExpr(const SCEVZeroExtendExpr* extension) {
    return SE.getAnyExtendExpr(extension->getOperand(), extension->getType());
  }
  // NOLINTNEXTLINE(readability-identifier-naming)
  const SCEV* visitSignExtendExpr(const SCEVSignExtendExpr* extension) {
    return SE.getAnyExtendExpr(extension->getOperand(), extension->getType());
  }
};

/// Whether one round has more arithmetic than a CPU looks ahead.
bool is_busy(const Loop& loop) {
  constexpr std::size_t kManyOperations = 100;
  std::size_t operations = 0;
  for (const BasicBlock* block : loop.blocks()) {
    operations += count_if(*block, [](const Instruction& each) {
      return each.getType()->isVectorTy() && isa<BinaryOperator, IntrinsicInst>(each);
    });
  }
  return operations >= kManyOperations;
}

struct Stream {
  Instruction* access;
  const SCEVAddRecExpr* address;
  std::int64_t step;
  Value* distance = nullptr;  ///< How far ahead it is requested.
};

/// Nothing unless the access moves up through a buffer, where the loop around its own has not just
/// been.
std::optional<Stream> stream_of(Instruction& access, Evolution& evolution) {
  Value* pointer = getLoadStorePointerOperand(&access);
  const bool is_to_buffer = isa<StoreInst>(access)
                                ? isa<LoadInst>(getUnderlyingObject(pointer))
                                : access.hasMetadata(LLVMContext::MD_invariant_load);
  if (!is_to_buffer || std::cmp_less(accessed_bytes(access), kLeastBytes)) return std::nullopt;
  ScalarEvolution& scalars = evolution.scalars;
  const auto* address =
      dyn_cast<SCEVAddRecExpr>(WithoutWrapping(scalars).visit(scalars.getSCEV(pointer)));
  const Loop* loop = evolution.loops.getLoopFor(access.getParent());
  if (!address || address->getLoop() != loop) return std::nullopt;
  // A short loop over a few rows may lie inside the one that moves along them.
  const auto* along_rows = dyn_cast<SCEVAddRecExpr>(address->getStart());
  const unsigned rows = scalars.getSmallConstantMaxTripCount(loop);
  if (along_rows && !isa<SCEVConstant>(address->getStepRecurrence(scalars)) && rows != 0 &&
      rows <= kMostRows) {
    address = along_rows;
    loop = address->getLoop();
  }
  const auto* step = dyn_cast<SCEVConstant>(address->getStepRecurrence(scalars));
  const bool is_reused =
      loop->getParentLoop() && scalars.isLoopInvariant(address->getStart(), loop->getParentLoop());
  if (!step || step->getAPInt().ugt(kLongestStep) || is_reused) return std::nullopt;
  // A CPU follows short steps well, unless it is too busy to run ahead.
  const bool is_load = isa<LoadInst>(access);
  const bool gains = step->getAPInt().uge(kLongStep) ||
                     (is_load && address == scalars.getSCEV(pointer)) ||
                     (is_load && step->getAPInt().uge(kLineBytes) && is_busy(*loop));
  if (!gains) return std::nullopt;
  return Stream{&access, address, step->getAPInt().getSExtValue()};
}

/// Whether the first has asked for the same lines. It usually lies one branch deep, behind its
/// guard.
bool covers(const Stream& first, const Stream& second, Evolution& evolution) {
  const auto gap = evolution.scalars.computeConstantDifference(first.address, second.address);
  const DomTreeNode* guard = evolution.dominators[first.access->getParent()]->getIDom();
  return gap && gap->abs().ult(kLineBytes) &&
         evolution.dominators.dominates(guard, evolution.dominators[second.access->getParent()]);
}

/// A vector that has rows to itself reads them side by side, and they are short. So it requests
/// those of the next vector, which are likely as far from its own as the last one's were.
Value* choose_distance(const Stream& stream) {
  Function& driver = *stream.access->getFunction();
  IRBuilder<> builder(&driver.getEntryBlock().front());
  Value* usual = builder.getInt64(std::max(kLeastDistance, kStepsAhead * stream.step));
  const Loop& loop = *stream.address->getLoop();
  BasicBlock* before = loop.getLoopPredecessor();
  if (stream.step >= kLongStep || !before || !loop.getParentLoop() || !is_busy(loop)) return usual;
  // Where the loop ended the last time, and the time before.
  std::array<Value*, 2> ends{};
  for (Value*& end : ends) end = builder.CreateAlloca(usual->getType());
  for (Value* end : ends) builder.CreateStore(builder.getInt64(0), end);
  builder.SetInsertPoint(stream.access);
  builder.CreateStore(
      builder.CreatePtrToInt(getLoadStorePointerOperand(stream.access), usual->getType()), ends[0]);
  builder.SetInsertPoint(before->getTerminator());
  Value* last = builder.CreateLoad(usual->getType(), ends[0]);
  Value* moved = builder.CreateSub(last, builder.CreateLoad(usual->getType(), ends[1]));
  builder.CreateStore(last, ends[1]);
  return builder.CreateSelect(
      builder.CreateICmpULE(builder.CreateSub(moved, usual), builder.getInt64(kGreatestDistance)),
      moved, usual);
}

void request_ahead(const Stream& stream) {
  IRBuilder<> builder(stream.access);
  Value* ahead = builder.CreatePtrAdd(getLoadStorePointerOperand(stream.access), stream.distance);
  for (std::int64_t line = 0; std::cmp_less(line, accessed_bytes(*stream.access));
       line += kLineBytes) {
    // For reading, into every level of the data cache.
    builder.CreateIntrinsic(Intrinsic::prefetch, {builder.getPtrTy()},
                            {byte_offset(builder, ahead, line), builder.getInt32(0),
                             builder.getInt32(3), builder.getInt32(1)});
  }
}

}  // namespace

void prefetch_streams(KernelModule& kernel) {
  Function& driver = *kernel.function;
  // Such a kernel knows best what it will need.
  if (any_of(collect<IntrinsicInst>(driver), [](const IntrinsicInst* call) {
        return call->getIntrinsicID() == Intrinsic::prefetch;
      }))
    return;
  Evolution evolution(driver);
  const DenseSet<const Value*> own = values_of_threadgroup(driver);
  DenseMap<const Loop*, SmallVector<Stream>> requested;
  for (Instruction* access : collect(driver)) {
    std::optional<Stream> stream = stream_of(*access, evolution);
    if (!stream || !own.contains(getLoadStorePointerOperand(access))) continue;
    SmallVector<Stream>& others = requested[evolution.loops.getLoopFor(access->getParent())];
    if (any_of(others, [&](const Stream& other) { return covers(other, *stream, evolution); }))
      continue;
    const auto* neighbour = find_if(others, [&](const Stream& other) {
      return evolution.scalars.computeConstantDifference(other.address, stream->address)
          .has_value();
    });
    stream->distance = neighbour != others.end() ? neighbour->distance : choose_distance(*stream);
    others.push_back(*stream);
    request_ahead(*stream);
  }
}

}  // namespace ingot::compiler
