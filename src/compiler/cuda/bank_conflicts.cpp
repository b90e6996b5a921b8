#include "compiler/cuda/bank_conflicts.hpp"

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include <map>
#include <optional>

#include "compiler/cuda/bank_model.hpp"
#include "compiler/cuda/stretches.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/evolution.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr unsigned kLaneBits = 5;
constexpr std::size_t kLongestSeries = 32;
/// Each doubles the addresses that are held in registers.
constexpr std::size_t kMostSwaps = 3;
constexpr std::int64_t kWidestAccess = 16;
constexpr std::int64_t kAllBanksBytes = 128;

/// Loads, or stores, of one size, by their distances from the first.
using ByOffset = std::map<std::int64_t, Instruction*>;

bool is_invariant(const Instruction* load) {
  return load->hasMetadata(LLVMContext::MD_invariant_load);
}

/// Accesses that may be made in any order, sorted by address. Each bit of an index adds its own
/// distance.
class Series {
 public:
  /// Takes the longest series from the start of `accesses`, which may be just one.
  explicit Series(ByOffset& accesses)
      : bytes_(static_cast<std::int64_t>(accessed_bytes(*accesses.begin()->second))) {
    const std::int64_t start = accesses.begin()->first;
    for (const auto [place, access] : accesses) {
      const std::size_t index = members_.size();
      if (isPowerOf2_64(index)) distances_.push_back(place - start);
      // A load's value needs a register from the first load on, so its series stays short.
      if (index == kLongestSeries || place - start != offset(index) ||
          (isa<LoadInst>(access) && place - start >= kAllBanksBytes)) {
        break;
      }
      // Neighbours that LLVM has not merged are in a rare, misaligned version.
      if (index != 0 && offset(index) - offset(index - 1) == bytes_ && bytes_ < kWidestAccess)
        break;
      members_.push_back(access);
    }
    members_.truncate(bit_floor(members_.size()));
    distances_.truncate(Log2_64(members_.size()));
    accesses.erase(accesses.begin(), std::next(accesses.begin(), std::ssize(members_)));
  }

  /// Chooses the swaps, and returns the turns that the accesses take without them.
  std::size_t plan() {
    if (members_.size() == 1) return 0;
    starts_ = guess_addresses(*members_.front());
    const std::size_t plain = turns();
    while (swaps_.size() < kMostSwaps && add_best_swap()) {
    }
    return plain;
  }

  /// Returns whether it changed anything.
  bool rewrite() {
    if (swaps_.empty()) return false;
    const auto is_earlier = [](const Instruction* one, const Instruction* other) {
      return one->comesBefore(other);
    };
    const bool loads = isa<LoadInst>(members_.front());
    const auto anchor =
        loads ? min_element(members_, is_earlier) : max_element(members_, is_earlier);
    IRBuilder<> builder(*anchor);
    Value* first = byte_offset(builder, getLoadStorePointerOperand(*anchor),
                               -offset(anchor - members_.begin()));
    // LLVM would otherwise keep a counter for each of the addresses.
    const SmallVector<Value*> addresses =
        swapped_addresses(builder, loads ? builder.CreateFreeze(first) : first);
    loads ? load(builder, addresses) : store(builder, addresses);
    for (Instruction* access : members_) access->eraseFromParent();
    return true;
  }

 private:
  /// Lanes that have one bit of their number set exchange the accesses whose indices differ in a
  /// bit.
  struct Swap {
    std::size_t index_mask;
    unsigned lane_mask;

    Value* applies(IRBuilderBase& builder) const {
      Value* lane = builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_laneid, {});
      return builder.CreateIsNotNull(builder.CreateAnd(lane, lane_mask));
    }
  };

  [[nodiscard]] std::int64_t offset(std::size_t index) const {
    std::int64_t sum = 0;
    for (const auto [bit, distance] : enumerate(distances_))
      sum += (index >> bit & 1) != 0 ? distance : 0;
    return sum;
  }

  [[nodiscard]] std::size_t turns() const {
    std::size_t total = 0;
    for (const std::size_t step : seq(members_.size())) {
      LaneAddresses addresses = starts_;
      for (auto [lane, address] : enumerate(addresses)) {
        std::size_t index = step;
        for (const Swap& swap : swaps_) index ^= (lane & swap.lane_mask) != 0 ? swap.index_mask : 0;
        address += offset(index);
      }
      total += count_turns(addresses, bytes_);
    }
    return total;
  }

  /// A swap costs a selection for each word, so it has to save at least a turn for each.
  bool add_best_swap() {
    const std::size_t words = members_.size() * divideCeil(bytes_, 4);
    std::size_t most = turns() - words;
    if (most < words) return false;
    std::optional<Swap> best;
    for (std::size_t index_mask = 1; index_mask < members_.size(); index_mask *= 2) {
      if (any_of(swaps_, [&](const Swap& swap) { return swap.index_mask == index_mask; })) continue;
      for (const unsigned lane_bit : seq(kLaneBits)) {
        swaps_.push_back({index_mask, 1U << lane_bit});
        if (const std::size_t count = turns(); count <= most) {
          most = count - 1;
          best = swaps_.back();
        }
        swaps_.pop_back();
      }
    }
    if (best) swaps_.push_back(*best);
    return best.has_value();
  }

  SmallVector<Value*> swapped_addresses(IRBuilderBase& builder, Value* first) const {
    SmallVector<Value*> addresses;
    for (const std::size_t step : seq(members_.size())) {
      Value* distance = builder.getInt32(0);
      std::size_t fixed = step;
      for (const Swap& swap : swaps_) {
        Value* plain = builder.getInt32(offset(step & swap.index_mask));
        Value* swapped = builder.getInt32(offset(~step & swap.index_mask));
        distance = builder.CreateAdd(builder.CreateSelect(swap.applies(builder), swapped, plain),
                                     distance);
        fixed &= ~swap.index_mask;
      }
      addresses.push_back(
          byte_offset(builder, builder.CreatePtrAdd(first, distance), offset(fixed)));
    }
    return addresses;
  }

  /// Two short values share a register, so that one selection moves both.
  [[nodiscard]] std::size_t together() const { return bytes_ == 2 ? 2 : 1; }

  [[nodiscard]] Type* bits_type(IRBuilderBase& builder) const {
    if (bytes_ <= 4) return builder.getIntNTy(8 * bytes_);
    return FixedVectorType::get(builder.getInt32Ty(), bytes_ / 4);
  }

  /// Doing it twice restores the order.
  void exchange(IRBuilderBase& builder, SmallVector<Value*>& values) const {
    for (const Swap& swap : swaps_) {
      const SmallVector<Value*> before = values;
      for (auto [index, value] : enumerate(values)) {
        Value* other = swap.index_mask < together() ? builder.CreateShuffleVector(value, {1, 0})
                                                    : before[index ^ swap.index_mask / together()];
        value = builder.CreateSelect(swap.applies(builder), other, value);
      }
    }
  }

  void load(IRBuilderBase& builder, ArrayRef<Value*> addresses) const {
    SmallVector<Value*> values;
    for (Value* address : addresses) {
      LoadInst* made = builder.CreateAlignedLoad(bits_type(builder), address, Align(bytes_));
      made->copyMetadata(*members_.front(), {LLVMContext::MD_invariant_load});
      values.push_back(made);
    }
    exchange(builder, values);
    for (const auto [old, value] : zip(members_, values)) {
      old->replaceAllUsesWith(builder.CreateBitCast(value, old->getType()));
    }
  }

  void store(IRBuilderBase& builder, ArrayRef<Value*> addresses) const {
    SmallVector<Value*> values;
    for (const auto [index, old] : enumerate(members_)) {
      Value* bits =
          builder.CreateBitCast(builder.CreateFreeze(old->getOperand(0)), bits_type(builder));
      if (index % together() != 0) {
        values.back() = builder.CreateInsertElement(values.back(), bits, 1);
      } else {
        values.push_back(together() == 1 ? bits : builder.CreateVectorSplat(2, bits));
      }
    }
    exchange(builder, values);
    for (const auto [index, address] : enumerate(addresses)) {
      Value* bits = together() == 1 ? values[index]
                                    : builder.CreateExtractElement(values[index / 2], index % 2);
      builder.CreateAlignedStore(bits, address, Align(bytes_));
    }
  }

  std::int64_t bytes_;
  SmallVector<Instruction*> members_;
  SmallVector<std::int64_t, 6> distances_;
  LaneAddresses starts_{};
  SmallVector<Swap, kMostSwaps> swaps_;
};

/// Being aligned to their size, two of one size are either the same or apart.
bool is_one_access(const Instruction& access, std::uint64_t least_bytes) {
  const std::uint64_t bytes = accessed_bytes(access);
  const Type* type = getLoadStoreType(&access);
  return !access.isVolatile() && !access.isAtomic() && isPowerOf2_64(bytes) &&
         bytes >= least_bytes && bytes <= kWidestAccess &&
         getLoadStoreAlignment(&access) >= Align(bytes) &&
         type->getPrimitiveSizeInBits() == 8 * bytes;
}

bool is_shared_store(const Instruction& instruction) {
  return isa<StoreInst>(instruction) &&
         getLoadStoreAddressSpace(&instruction) == NVPTXAS::ADDRESS_SPACE_SHARED;
}

bool is_global_load(const Instruction& instruction) {
  return isa<LoadInst>(instruction) && cast<LoadInst>(instruction).isSimple() &&
         getLoadStoreAddressSpace(&instruction) == NVPTXAS::ADDRESS_SPACE_GLOBAL;
}

class SeriesSearch {
 public:
  explicit SeriesSearch(ScalarEvolution& scalars) : scalars_(scalars) {}

  /// Loads move up to the first of their series, and stores down to the last.
  std::vector<Series> in(BasicBlock& block) {
    SmallVector<ByOffset> loads;
    ByOffset stores;
    for (Instruction& next : block) {
      if (is_global_load(next)) {
        if (is_one_access(next, 4) &&
            none_of(loads, [&](ByOffset& group) { return join(group, next); })) {
          loads.push_back({{0, &next}});
        }
      } else if (is_shared_store(next) && is_one_access(next, 2)) {
        if (stores.empty() || !join(stores, next)) close(std::exchange(stores, {{0, &next}}));
      } else if (next.mayReadFromMemory() || next.mayHaveSideEffects() || next.isTerminator()) {
        close(std::exchange(stores, {}));
        if (!next.mayHaveSideEffects() && !next.isTerminator()) continue;
        erase_if(loads, [&](const ByOffset& group) {
          if (!ends_warp_wide_stretch(next) && is_invariant(group.at(0))) return false;
          close(group);
          return true;
        });
      }
    }
    return std::exchange(found_, {});
  }

 private:
  bool join(ByOffset& group, Instruction& access) {
    const auto address = [&](Instruction& of) {
      return scalars_.getSCEV(getLoadStorePointerOperand(&of));
    };
    const auto distance =
        scalars_.computeConstantDifference(address(access), address(*group.at(0)));
    return distance && accessed_bytes(access) == accessed_bytes(*group.at(0)) &&
           is_invariant(&access) == is_invariant(group.at(0)) && distance->isSignedIntN(24) &&
           group.emplace(distance->getSExtValue(), &access).second;
  }

  void close(ByOffset group) {
    while (!group.empty()) found_.emplace_back(group);
  }

  ScalarEvolution& scalars_;
  std::vector<Series> found_;
};

}  // namespace

void stagger_accesses(Compilation& compilation) {
  Function& function = *compilation.kernel.function;
  if (const DominatorTree dominators(function); LoopInfo(dominators).empty()) return;
  // What counts is the accesses as the GPU will make them.
  compilation.optimizer.run(compilation.module(), "function(load-store-vectorizer)");
  Evolution evolution(function);
  std::vector<Series> chosen;
  for (BasicBlock& block : function) {
    if (!evolution.loops.getLoopFor(&block)) continue;
    std::vector<Series> found = SeriesSearch(evolution.scalars).in(block);
    std::size_t turns = 0;
    for (Series& series : found) turns += series.plan();
    // A multiprocessor issues four instructions in each turn. If those take longer, more would
    // hurt.
    const auto computes = [](const Instruction& each) {
      return isa<BinaryOperator, CallInst>(each);
    };
    if (std::cmp_greater(4 * turns, count_if(block, computes))) append_range(chosen, found);
  }
  bool has_changed = false;
  for (Series& series : chosen) has_changed |= series.rewrite();
  if (has_changed)
    compilation.optimizer.run(compilation.module(), "function(early-cse,loop-mssa(licm))");
}

}  // namespace ingot::compiler
