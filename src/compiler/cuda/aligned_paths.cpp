#include "compiler/cuda/aligned_paths.hpp"

#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include <map>

#include "compiler/cuda/realigned_loads.hpp"
#include "compiler/cuda/stretches.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/evolution.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr unsigned kWidestLog2 = 4;
/// The zero bits that are expected at the end of a size.
constexpr unsigned kRoundLog2 = 7;
/// Fewer would not pay for the check.
constexpr unsigned kLeastSavedAccesses = 3;

std::int64_t bytes_of(const Instruction& access) {
  return static_cast<std::int64_t>(
      access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access)));
}

/// Loads, or stores, at constant distances from each other.
struct Neighbours {
  std::multimap<std::int64_t, Instruction*> by_offset;
  Align width;  ///< Of the accesses that they can become, if the lowest is aligned to it.

  [[nodiscard]] Value* lowest_address() const {
    return getLoadStorePointerOperand(by_offset.begin()->second);
  }
  [[nodiscard]] std::size_t merged_count() const {
    return divideCeil(by_offset.size() * bytes_of(*by_offset.begin()->second), width.value());
  }
};

/// Instructions of one block.
struct Stretch {
  Instruction* first;
  Instruction* last;
  SmallVector<Neighbours, 2> groups;
};

bool is_candidate(const Instruction& instruction) {
  return isa<LoadInst, StoreInst>(instruction) && !instruction.isVolatile() &&
         !instruction.isAtomic() && bytes_of(instruction) < 1 << kWidestLog2 &&
         is_contained<unsigned>({NVPTXAS::ADDRESS_SPACE_GLOBAL, NVPTXAS::ADDRESS_SPACE_SHARED},
                                getLoadStoreAddressSpace(&instruction));
}

class Search {
 public:
  explicit Search(ScalarEvolution& evolution) : evolution_(evolution) {}

  /// The groups of loads that no likely alignment would merge nearly as well.
  SmallVector<Neighbours, 2> misaligned(ArrayRef<Instruction*> accesses) {
    SmallVector<Neighbours, 2> groups = group(accesses);
    erase_if(groups, [&](Neighbours& neighbours) {
      choose_width(neighbours);
      return !is_worth_realigning(neighbours.by_offset, neighbours.width);
    });
    return groups;
  }

  std::optional<Stretch> examine(ArrayRef<Instruction*> accesses) {
    SmallVector<Neighbours, 2> groups = group(accesses);
    erase_if(groups, [&](Neighbours& neighbours) { return !choose_width(neighbours); });
    Stretch stretch{nullptr, nullptr, {}};
    for (const Neighbours& neighbours : groups) {
      for (Instruction* access : make_second_range(neighbours.by_offset)) {
        if (!stretch.first || access->comesBefore(stretch.first)) stretch.first = access;
        if (!stretch.last || stretch.last->comesBefore(access)) stretch.last = access;
      }
    }
    std::size_t saved = 0;
    for (Neighbours& neighbours : groups) {
      if (!hoist(neighbours.lowest_address(), *stretch.first,
                 [](LoadInst& load) { return !is_candidate(load); })) {
        continue;
      }
      saved += neighbours.by_offset.size() - neighbours.merged_count();
      stretch.groups.push_back(std::move(neighbours));
    }
    if (saved < kLeastSavedAccesses) return std::nullopt;
    stretch.last = with_trailing_code(stretch.last, [](Instruction& /*next*/) { return false; });
    return stretch;
  }

 private:
  SmallVector<Neighbours, 2> group(ArrayRef<Instruction*> accesses) {
    SmallVector<Neighbours, 2> groups;
    SmallVector<std::pair<const Instruction*, const SCEV*>> founders;
    for (Instruction* access : accesses) {
      const SCEV* address = evolution_.getSCEV(getLoadStorePointerOperand(access));
      std::optional<APInt> distance;
      const auto* founder = find_if(founders, [&](const auto& candidate) {
        if (candidate.first->getOpcode() != access->getOpcode() ||
            candidate.second->getType() != address->getType()) {
          return false;
        }
        distance = evolution_.computeConstantDifference(address, candidate.second);
        return distance.has_value();
      });
      const std::size_t index = founder - founders.begin();
      if (index == founders.size()) {
        founders.emplace_back(access, address);
        groups.emplace_back();
      }
      groups[index].by_offset.emplace(distance ? distance->getSExtValue() : 0, access);
    }
    return groups;
  }

  /// False if nothing is to be gained.
  bool choose_width(Neighbours& neighbours) {
    const auto [start, lowest] = *neighbours.by_offset.begin();
    std::int64_t end = start;
    for (const auto [offset, access] : neighbours.by_offset) {
      if (offset <= end) end = std::max(end, offset + bytes_of(*access));
    }
    const unsigned likely = likely_zeros(evolution_.getSCEV(neighbours.lowest_address()));
    neighbours.width = Align(1U << std::min({Log2_64(end - start), likely, kWidestLog2}));
    return neighbours.width > getLoadStoreAlignment(lowest) &&
           std::cmp_greater(neighbours.width.value(), bytes_of(*lowest));
  }

  /// Buffers, and the sizes and offsets that a kernel reads or sums up, are usually round.
  unsigned likely_zeros(const SCEV* value) {
    const auto* unknown = dyn_cast<SCEVUnknown>(value);
    if (const auto* frozen = unknown ? dyn_cast<FreezeInst>(unknown->getValue()) : nullptr) {
      return known_likely_zeros(evolution_.getSCEV(frozen->getOperand(0)));
    }
    if (unknown && (value->getType()->isPointerTy() ||
                    isa<LoadInst, PHINode, SelectInst>(unknown->getValue()))) {
      return kRoundLog2;
    }
    if (const auto [dividend, shift] = as_shift(value); dividend) {
      const unsigned zeros = known_likely_zeros(dividend);
      return zeros - std::min(zeros, shift);
    }
    if (isa<SCEVConstant, SCEVUnknown, SCEVUDivExpr>(value)) {
      return evolution_.getMinTrailingZeros(value);
    }
    const bool is_product = isa<SCEVMulExpr>(value);
    unsigned zeros = is_product ? 0 : kRoundLog2;
    for (const SCEV* operand : value->operands()) {
      const unsigned own = known_likely_zeros(operand);
      zeros = is_product ? zeros + own : std::min(zeros, own);
    }
    return zeros;
  }

  unsigned known_likely_zeros(const SCEV* value) {
    if (const auto known = likely_zeros_.find(value); known != likely_zeros_.end())
      return known->second;
    const unsigned zeros = likely_zeros(value);
    return likely_zeros_[value] = zeros;
  }

  /// What a division by a power of two divides, and by how many bits. Quantized kernels find a
  /// weight by dividing its index by the number that one word holds.
  std::pair<const SCEV*, unsigned> as_shift(const SCEV* value) {
    using namespace PatternMatch;
    const APInt* divisor = nullptr;
    if (const auto* quotient = dyn_cast<SCEVUDivExpr>(value)) {
      const auto* fixed = dyn_cast<SCEVConstant>(quotient->getRHS());
      if (fixed && fixed->getAPInt().isPowerOf2())
        return {quotient->getLHS(), fixed->getAPInt().logBase2()};
    } else if (const auto* unknown = dyn_cast<SCEVUnknown>(value)) {
      Value* dividend = nullptr;
      if (match(unknown->getValue(), m_SDiv(m_Value(dividend), m_Power2(divisor)))) {
        return {evolution_.getSCEV(dividend), divisor->logBase2()};
      }
    }
    return {};
  }

  ScalarEvolution& evolution_;
  DenseMap<const SCEV*, unsigned> likely_zeros_;
};

/// Calls `visit(search, accesses)` for the accesses of each stretch.
void search_stretches(Function& function,
                      function_ref<void(Search&, ArrayRef<Instruction*>)> visit) {
  Evolution evolution(function);
  Search search(evolution.scalars);
  SmallVector<Instruction*> accesses;
  for (BasicBlock& block : function) {
    const auto ends = is_warp_wide(block) ? ends_warp_wide_stretch : ends_stretch;
    for (Instruction* instruction : to_vector(make_pointer_range(block))) {
      if (is_candidate(*instruction)) accesses.push_back(instruction);
      if (ends(*instruction)) visit(search, std::exchange(accesses, {}));
    }
  }
}

void add_path(const Stretch& stretch) {
  IRBuilder<> check(stretch.first);
  Value* stray_bits = check.getInt32(0);
  for (const Neighbours& neighbours : stretch.groups) {
    Value* low_bits = check.CreatePtrToInt(neighbours.lowest_address(), check.getInt32Ty());
    stray_bits =
        check.CreateOr(check.CreateAnd(low_bits, neighbours.width.value() - 1), stray_bits);
  }
  ValueToValueMapTy copies;
  add_version(*stretch.first, *stretch.last, check.CreateIsNull(stray_bits), copies);
  for (const Neighbours& neighbours : stretch.groups) {
    for (const auto [offset, access] : neighbours.by_offset) {
      auto* copy = cast<Instruction>(copies[access]);
      IRBuilder<> builder(copy);
      const std::int64_t distance = offset - neighbours.by_offset.begin()->first;
      address_of(*copy)->set(byte_offset(builder, neighbours.lowest_address(), distance));
      setLoadStoreAlignment(copy, commonAlignment(neighbours.width, distance));
    }
  }
}

}  // namespace

void realign_loads(Function& function) {
  SmallVector<Neighbours> groups;
  search_stretches(function, [&](Search& search, ArrayRef<Instruction*> accesses) {
    append_range(groups, search.misaligned(accesses));
  });
  for (const Neighbours& neighbours : groups) realign(neighbours.by_offset);
}

void add_aligned_paths(Function& function) {
  SmallVector<Stretch> stretches;
  search_stretches(function, [&](Search& search, ArrayRef<Instruction*> accesses) {
    if (auto stretch = search.examine(accesses)) stretches.push_back(std::move(*stretch));
  });
  for (const Stretch& stretch : stretches) add_path(stretch);
}

}  // namespace ingot::compiler
