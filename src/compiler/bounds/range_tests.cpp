#include "compiler/bounds/range_tests.hpp"

#include <llvm/IR/Operator.h>

#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// A buffer argument is bound inside its storage. A function's parameter may have left it.
bool starts_inside(const Value* base) {
  const std::optional<Bounds> bounds = bounds_in(base);
  return bounds && !bounds->is_guess &&
         !isa<Argument>(cast<CallInst>(base)->getArgOperand(0)->stripPointerCasts());
}

}  // namespace

IndexedAddress IndexedAddress::of(Value* pointer, const DataLayout& layout) {
  constexpr unsigned kMostScaleBits = 16;
  if (layout.getIndexTypeSizeInBits(pointer->getType()) != 64) return {pointer};
  IndexedAddress found{pointer};
  while (auto* element = dyn_cast<GEPOperator>(found.base)) {
    SmallMapVector<Value*, APInt, 4> indices;
    APInt fixed(64, 0);
    if (!element->collectOffset(layout, 64, indices, fixed) || !fixed.isSignedIntN(32)) break;
    if (!indices.empty()) {
      const auto& [index, scale] = indices.front();
      auto* widened = dyn_cast<ZExtInst>(index);
      if (found.index || indices.size() > 1 || !widened ||
          widened->getSrcTy()->getIntegerBitWidth() > 32 || !scale.isPowerOf2() ||
          scale.logBase2() > kMostScaleBits) {
        break;
      }
      found.index = widened->getOperand(0);
      found.scale = scale.getZExtValue();
    }
    found.offset += fixed.getSExtValue();
    found.base = element->getPointerOperand();
  }
  return found.index ? found : IndexedAddress{pointer};
}

bool IndexedAddress::has_exact_test() const {
  return !index || (starts_inside(base) && offset >= 0);
}

bool AccessGroup::join(const MemoryAccess& access, const Bounds& own,
                       const std::optional<APInt>& distance) {
  // Accesses that lie far apart would often fail a test that each passes alone.
  constexpr std::uint64_t kFarthest = 1 << 14;
  if (own.begin != bounds.begin || own.end != bounds.end || !distance ||
      distance->abs().uge(kFarthest)) {
    return false;
  }
  members.emplace_back(access, distance->getSExtValue());
  return true;
}

void RangeTests::require(const AccessGroup& group) {
  if (group.loop_test) return conditions_.push_back(group.loop_test);
  require_inside(group);
  require_aligned(group);
}

void RangeTests::require_inside(const AccessGroup& group) {
  std::int64_t low = std::numeric_limits<std::int64_t>::max();
  std::int64_t high = std::numeric_limits<std::int64_t>::min();
  for (const auto& [access, distance] : group.members) {
    if (access.is_inside()) continue;
    low = std::min(low, distance);
    high = std::max<std::int64_t>(high, distance + access.bytes);
  }
  if (low > high) return;
  IndexedAddress lowest = group.address;
  lowest.offset += low;
  require_inside(lowest, high - low, group.bounds);
}

void RangeTests::require_inside(const IndexedAddress& address, std::int64_t span,
                                const Bounds& bounds) {
  auto [base, index, scale, offset] = address;
  // In `x[i - 1]`, the address for an index of zero usually lies outside, so count from the next.
  const std::uint64_t skipped = index && offset < 0 ? divideCeil(-offset, scale) : 0;
  if (skipped != 0) {
    index = builder_.CreateSub(builder_.CreateZExt(index, builder_.getInt32Ty()),
                               builder_.getInt32(skipped));
    offset += static_cast<std::int64_t>(skipped * scale);
  }
  const auto [begin, end, is_guess] = bounds;
  Value* start = byte_offset(builder_, base, offset);
  if (builder_.GetInsertBlock()->getDataLayout().getIndexTypeSizeInBits(base->getType()) != 64) {
    return conditions_.push_back(create_inside_test(builder_, start, span, bounds));
  }
  const bool is_above_begin = starts_inside(base) && offset >= 0;
  const auto less = [&](Value* left, Value* right) {
    return builder_.CreateBinaryIntrinsic(Intrinsic::usub_sat, left, right);
  };
  Type* wide = builder_.getInt64Ty();
  Value* last = builder_.CreatePtrToInt(end, wide);
  Value* first = builder_.CreatePtrToInt(start, wide);
  if (!index) {
    if (!is_above_begin) conditions_.push_back(builder_.CreateICmpUGE(start, begin));
    return conditions_.push_back(
        builder_.CreateICmpULT(first, less(last, builder_.getInt64(span - 1))));
  }

  Value* room =
      is_above_begin && start == base ? builder_.CreateSub(last, first) : less(last, first);
  const std::int64_t excess = span - static_cast<std::int64_t>(scale);
  if (excess > 0) room = less(room, builder_.getInt64(excess));
  if (excess < 0) room = builder_.CreateAdd(room, builder_.getInt64(-excess));
  if (!is_above_begin) {
    // There is no room if the start lies below. LLVM would make a second branch of a `select`.
    Value* height = builder_.CreateSub(first, builder_.CreatePtrToInt(begin, wide));
    room = less(room, builder_.CreateAnd(height, APInt::getSignMask(64)));
  }
  Value* limit = builder_.CreateLShr(room, Log2_64(scale));
  if (skipped + headroom_ != 0) {
    limit = builder_.CreateBinaryIntrinsic(Intrinsic::umin, limit,
                                           builder_.getInt64(maxUIntN(32) - skipped - headroom_));
  }
  Value*& least = limits_[index];
  least = least ? builder_.CreateBinaryIntrinsic(Intrinsic::umin, least, limit) : limit;
}

void RangeTests::require_aligned(const AccessGroup& group) {
  SmallVector<std::pair<Align, std::int64_t>> tested;
  auto members = group.members;
  sort(members, [](const auto& one, const auto& other) {
    return one.first.alignment > other.first.alignment;
  });
  const auto [base, index, scale, offset] = group.address;
  for (const auto& [access, distance] : members) {
    const bool follows = any_of(tested, [&](const auto& earlier) {
      return isAligned(access.alignment, distance - earlier.second);
    });
    if (access.is_aligned() || follows) continue;
    tested.emplace_back(access.alignment, distance);
    Type* narrow = builder_.getInt32Ty();
    Value* bits = builder_.CreatePtrToInt(base, narrow);
    if (const std::uint64_t rest = (offset + distance) & (access.alignment.value() - 1)) {
      bits = builder_.CreateAdd(bits, builder_.getInt32(rest));
    }
    if (!isAligned(access.alignment, scale)) {
      bits = builder_.CreateAdd(
          bits, builder_.CreateShl(builder_.CreateZExt(index, narrow), Log2_64(scale)));
    }
    require_multiple(bits, access.alignment);
  }
}

void RangeTests::require_aligned_step(const AccessGroup& group, Value* step) {
  for (const auto& [access, distance] : group.members) {
    if (!access.is_aligned()) require_multiple(step, access.alignment);
  }
}

void RangeTests::require_multiple(Value* number, Align of) {
  Value* bits =
      builder_.CreateAnd(builder_.CreateTrunc(number, builder_.getInt32Ty()), of.value() - 1);
  stray_bits_ = stray_bits_ ? builder_.CreateOr(stray_bits_, bits) : bits;
}

Value* RangeTests::all_pass() {
  if (stray_bits_) conditions_.push_back(builder_.CreateIsNull(stray_bits_));
  for (const auto [index, limit] : limits_) {
    Type* narrow = builder_.getInt32Ty();
    Value* is_below = builder_.CreateICmpULT(builder_.CreateZExt(index, narrow),
                                             builder_.CreateTrunc(limit, narrow));
    Value* is_beyond_all = builder_.CreateICmpUGT(limit, builder_.getInt64(maxUIntN(32)));
    conditions_.push_back(builder_.CreateOr(is_below, is_beyond_all));
  }
  return builder_.CreateAnd(conditions_);
}

}  // namespace ingot::compiler
