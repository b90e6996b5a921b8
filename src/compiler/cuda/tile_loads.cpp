#include "compiler/cuda/tile_loads.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include "compiler/bounds/bounds.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
using namespace llvm::PatternMatch;
using protocol::kSimdWidth;
namespace {

constexpr unsigned kElementBytes = 2;
constexpr unsigned kLineBytes = 16;
constexpr unsigned kTileSize = 8;

/// Threadgroup memory is so small that 16 bits of an address say everything, and casts between
/// wider integers change nothing.
constexpr unsigned kAddressBits = 16;
static_assert(protocol::kMaxThreadgroupBytes <= 1 << (kAddressBits - 1));

constexpr unsigned row_of(unsigned lane) { return (lane >> 2 & 4) | (lane >> 1 & 3); }
constexpr unsigned column_of(unsigned lane) { return (lane >> 1 & 4) | (lane << 1 & 2); }

/// An address as a constant for each lane, plus multiples of values that all lanes share.
class AddressSum {
 public:
  std::map<const Value*, std::uint16_t> terms;
  std::array<std::uint16_t, kSimdWidth> lanes{};

  explicit AddressSum(const LaneAnalysis& analysis) : analysis_(analysis) {}

  /// False if the value has no such form, or a term could move the sum off a line's start.
  bool add(const Value* value, std::uint64_t factor = 1) {
    constexpr unsigned kMostSteps = 256;
    if (++steps_ > kMostSteps) return false;
    const LaneShape shape = analysis_.shape(value);
    const auto* fixed = dyn_cast<ConstantInt>(value);
    if (fixed || shape.lanes) {
      for (const auto [lane, sum] : enumerate(lanes)) {
        const auto* own = fixed ? fixed : cast<ConstantInt>(shape.lanes->getAggregateElement(lane));
        sum += factor * own->getZExtValue();
      }
      return true;
    }
    if (const auto* address = dyn_cast<GEPOperator>(value)) return add_address(*address);
    if (value->getType()->isPointerTy()) return terms.emplace(value, 1).second;

    const Value* left = nullptr;
    const Value* right = nullptr;
    std::uint64_t constant = 0;
    if (match(value, m_AddLike(m_Value(left), m_Value(right)))) {
      return add(left, factor) && add(right, factor);
    }
    if (match(value, m_Sub(m_Value(left), m_Value(right)))) {
      return add(left, factor) && add(right, -factor);
    }
    if (match(value, m_Mul(m_Value(left), m_ConstantInt(constant)))) {
      return add(left, factor * constant);
    }
    if (match(value, m_Shl(m_Value(left), m_ConstantInt(constant))) && constant < kAddressBits) {
      return add(left, factor << constant);
    }
    if (match(value, m_CombineOr(m_ZExtOrSExt(m_Value(left)), m_Trunc(m_Value(left)))) &&
        left->getType()->getIntegerBitWidth() >= kAddressBits) {
      return add(left, factor);
    }
    for (const auto [lane, sum] : enumerate(lanes)) sum += factor * shape.offset(lane);
    terms[value] += factor;
    return analysis_.is_scalar(value) &&
           shape.alignment + countr_zero(factor) >= Log2_32(kLineBytes);
  }

 private:
  bool add_address(const GEPOperator& address) {
    SmallMapVector<Value*, APInt, 4> indices;
    APInt fixed(64, 0);
    return address.collectOffset(analysis_.tree().blocks().front()->getDataLayout(), 64, indices,
                                 fixed) &&
           add(address.getPointerOperand()) && add(ConstantInt::get(address.getContext(), fixed)) &&
           all_of(indices, [&](const auto& index) {
             return index.first->getType()->getIntegerBitWidth() >= kAddressBits &&
                    add(index.first, index.second.getZExtValue());
           });
  }

  const LaneAnalysis& analysis_;
  unsigned steps_ = 0;
};

/// The load that an element comes from, and its place in what that reads.
std::pair<LoadInst*, std::uint64_t> source_of(Value* element) {
  std::uint64_t index = 0;
  if (Value* vector = nullptr;
      match(element, m_ExtractElt(m_Value(vector), m_ConstantInt(index)))) {
    element = vector;
  }
  auto* load = dyn_cast<LoadInst>(element);
  return {load && load->isSimple() ? load : nullptr, index};
}

/// The last of the loads, if the others would read the same values there.
Instruction* common_point(SmallVector<Instruction*, 8> loads) {
  sort(loads,
       [](const Instruction* one, const Instruction* other) { return one->comesBefore(other); });
  for (Instruction* between = loads.front(); between != loads.back();
       between = between->getNextNode()) {
    // The warp's other lanes run this block too, so its own barrier has no store to let through.
    if (between->mayWriteToMemory() &&
        !is_cross_lane(called_primitive(between).value_or(Primitive::threadgroup_barrier))) {
      return nullptr;
    }
  }
  return loads.back();
}

Intrinsic::ID instruction_for(std::size_t tiles, bool transposes) {
  using namespace Intrinsic;
  constexpr std::array kPlain = {nvvm_ldmatrix_sync_aligned_m8n8_x1_b16,
                                 nvvm_ldmatrix_sync_aligned_m8n8_x2_b16,
                                 nvvm_ldmatrix_sync_aligned_m8n8_x4_b16};
  constexpr std::array kTransposing = {nvvm_ldmatrix_sync_aligned_m8n8_x1_trans_b16,
                                       nvvm_ldmatrix_sync_aligned_m8n8_x2_trans_b16,
                                       nvvm_ldmatrix_sync_aligned_m8n8_x4_trans_b16};
  return (transposes ? kTransposing : kPlain).at(Log2_64(tiles));
}

}  // namespace

std::optional<TileLoader::Place> TileLoader::find_place(const Tile& tile) const {
  const auto [first, first_index] = source_of(tile.first);
  const auto [second, second_index] = source_of(tile.second);
  if (!first || !second || first_index != 0 || first->getParent() != second->getParent() ||
      !analysis_.has_all_lanes(analysis_.tree().node(first->getParent()))) {
    return std::nullopt;
  }
  AddressSum one(analysis_);
  AddressSum other(analysis_);
  if (!one.add(first->getPointerOperand()) || !other.add(second->getPointerOperand()) ||
      one.terms != other.terms) {
    return std::nullopt;
  }
  // Both kinds of threadgroup memory start at a multiple of a line's size.
  const bool is_shared = any_of(make_first_range(one.terms), [&](const Value* term) {
    return kernel_.is_threadgroup_memory(term);
  });
  const std::uint16_t corner = one.lanes[0];
  const std::uint16_t right = other.lanes[0] + second_index * kElementBytes - corner;
  const std::uint16_t down = one.lanes[2] - corner;
  const bool lines_are_columns = right != kElementBytes;
  const std::uint16_t pitch = lines_are_columns ? right : down;
  const auto is_in_place = [&](unsigned lane) {
    const std::uint16_t own = corner + row_of(lane) * down + column_of(lane) * right;
    const std::uint16_t gap = other.lanes[lane] - one.lanes[lane] + second_index * kElementBytes;
    return one.lanes[lane] == own && gap == right;
  };
  if (!is_shared || (lines_are_columns && down != kElementBytes) ||
      (corner | pitch) % kLineBytes != 0 || !all_of(seq(kSimdWidth), is_in_place)) {
    return std::nullopt;
  }
  return Place{{first->getParent(), one.terms, static_cast<std::int16_t>(pitch), lines_are_columns},
               corner,
               {first, second}};
}

/// Lane `8 * tile + line` of the warp names that line.
Value* TileLoader::line_address(IRBuilderBase& builder, ArrayRef<Place> places) {
  const Place& first = places.front();
  Place& anchor = anchors_.try_emplace(first.layout, first).first->second;
  if (first.loads[0]->comesBefore(anchor.loads[0])) anchor = first;
  const auto distance = [](const Place& from, const Place& to) {
    return static_cast<std::int16_t>(to.corner - from.corner);
  };
  const auto times = [&](Value* count, int bytes) {
    return builder.CreateMul(count, ConstantInt::getSigned(builder.getInt32Ty(), bytes));
  };
  Value* lane = builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_laneid, {});
  Value* line = builder.CreateLShr(lane, 2);
  Value* element = builder.CreateShl(builder.CreateAnd(lane, 3), 1);
  if (first.layout.lines_are_columns) std::swap(line, element);
  Value* offset = builder.CreateSub(
      times(builder.CreateSub(builder.CreateAnd(lane, kTileSize - 1), line), first.layout.pitch),
      times(element, kElementBytes));
  for (const auto [index, place] : drop_begin(enumerate(places))) {
    Value* is_own = builder.CreateICmpEQ(builder.CreateLShr(lane, 3), builder.getInt32(index));
    offset = builder.CreateAdd(
        offset, times(builder.CreateZExt(is_own, builder.getInt32Ty()), distance(first, place)));
  }
  Value* own = builder.CreateAddrSpaceCast(anchor.loads[0]->getPointerOperand(),
                                           builder.getPtrTy(NVPTXAS::ADDRESS_SPACE_SHARED));
  return builder.CreatePtrAdd(
      builder.CreatePtrAdd(own, offset),
      ConstantInt::getSigned(builder.getInt32Ty(), distance(anchor, first)));
}

SmallVector<Value*, 4> TileLoader::load(ArrayRef<Tile> tiles, bool by_columns) {
  const auto [known, is_new] = loaded_.try_emplace({tiles.vec(), by_columns});
  SmallVector<Value*, 4>& registers = known->second;
  if (!is_new) return registers;

  SmallVector<Place, 4> places;
  SmallVector<Instruction*, 8> loads;
  for (const Tile& tile : tiles) {
    const std::optional<Place> place = find_place(tile);
    if (!place || (!places.empty() && place->layout != places.front().layout)) return {};
    places.push_back(*place);
    append_range(loads, place->loads);
  }
  Instruction* point = common_point(loads);
  if (!point) return {};

  IRBuilder<> builder(point->getNextNode());
  Value* address = line_address(builder, places);
  CallInst* call = builder.CreateIntrinsic(
      instruction_for(tiles.size(), by_columns != places.front().layout.lines_are_columns),
      {address->getType()}, {address});
  call->setConvergent();
  inherit_proofs(*call, loads);
  for (const unsigned index : seq<unsigned>(tiles.size())) {
    registers.push_back(tiles.size() == 1 ? call : builder.CreateExtractValue(call, index));
  }
  return registers;
}

}  // namespace ingot::compiler
