#include "compiler/cuda/split_products.hpp"

#include <llvm/IR/IntrinsicsNVPTX.h>

#include <array>
#include <limits>

#include "compiler/cuda/tile_registers.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

using Pair = std::array<Value*, 2>;

/// The bits of a float that tensor cores ignore in each format.
constexpr std::uint32_t kBelowTf32 = 0x1fff;
constexpr std::uint32_t kBelowBfloat = 0xffff;

/// As bits. An instruction has sixteen rows: the upper eight take a factor's high pieces, and the
/// lower eight its low ones. No piece has the opposite sign of the whole.
struct Pieces {
  Pair high;
  Pair low;
};

Value* float_bits(IRBuilderBase& builder, Value* real) {
  return builder.CreateBitCast(real, builder.getInt32Ty());
}

/// The part without the bits `below`, and the rest.
Pair cut(IRBuilderBase& builder, Value* real, std::uint32_t below) {
  // Adding zero makes a NaN one that the upper bits alone show.
  Value* whole = builder.CreateFAdd(real, ConstantFP::getZero(real->getType()));
  Value* high =
      builder.CreateBitCast(builder.CreateAnd(float_bits(builder, whole), ~below), real->getType());
  return {high, builder.CreateFSub(whole, high)};
}

/// Two pieces of TF32, of which `low` is always finite.
Pieces split(IRBuilderBase& builder, const Pair& elements, bool is_narrow) {
  Pieces pieces{};
  for (auto [element, high, low] : zip_equal(elements, pieces.high, pieces.low)) {
    high = float_bits(builder, element);
    low = builder.getInt32(0);
    if (is_narrow) continue;
    const auto [upper, rest] = cut(builder, element, kBelowTf32);
    high = float_bits(builder, upper);
    Value* rounded =
        builder.CreateAdd(float_bits(builder, rest), builder.getInt32((kBelowTf32 + 1) / 2));
    low = builder.CreateSelect(builder.CreateFCmpORD(rest, rest), rounded, low);
  }
  return pieces;
}

/// Three pieces hold all of a float, and take two instructions. Each gets half of the high piece,
/// since a zero in its place would make a NaN of an infinite factor.
std::array<Pieces, 2> split_exactly(IRBuilderBase& builder, const Pair& elements,
                                    std::uint32_t below) {
  std::array<Pieces, 2> both{};
  for (const auto [index, element] : enumerate(elements)) {
    const auto [high, rest] = cut(builder, element, below);
    for (auto [pieces, low] : zip_equal(both, cut(builder, rest, below))) {
      pieces.high[index] =
          float_bits(builder, builder.CreateFMul(high, ConstantFP::get(high->getType(), 0.5)));
      pieces.low[index] = float_bits(builder, low);
    }
  }
  return both;
}

Pair unpack(IRBuilderBase& builder, Value* word, Type* element) {
  Value* pair = builder.CreateBitCast(word, FixedVectorType::get(element, 2));
  return {builder.CreateExtractElement(pair, std::uint64_t{0}),
          builder.CreateExtractElement(pair, 1)};
}

Pair left_elements(const CallInst& product) {
  return {product.getArgOperand(kLeft), product.getArgOperand(kLeft + 1)};
}

Pair right_by_columns(IRBuilderBase& builder, const CallInst& product) {
  Type* half = builder.getInt16Ty();
  const Pair first = unpack(builder, product.getArgOperand(kRight), half);
  const Pair second = unpack(builder, product.getArgOperand(kRight + 1), half);
  const auto moved = [&](unsigned which) {
    return unpack(builder, transpose_packed(builder, pack(builder, {first[which], second[which]})),
                  half);
  };
  const Pair lower = moved(0);
  const Pair upper = moved(1);
  Pair columns;
  for (auto [element, low, high] : zip_equal(columns, lower, upper)) {
    element = builder.CreateBitCast(pack(builder, {low, high}), builder.getFloatTy());
  }
  return columns;
}

/// They start at zero, since tensor cores truncate, which would add up along a whole product.
class PieceSums {
 public:
  explicit PieceSums(IRBuilderBase& builder)
      : builder_(builder), sums_(4, ConstantFP::getZero(builder.getFloatTy())) {}

  void add(Intrinsic::ID instruction, SmallVector<Value*> operands) {
    append_range(operands, sums_);
    CallInst* call = builder_.CreateIntrinsic(instruction, operands);
    call->setConvergent();
    for (auto [index, sum] : enumerate(sums_)) sum = builder_.CreateExtractValue(call, index);
  }

  void add_tf32(const Pair& upper, const Pair& lower, const Pair& columns) {
    add(Intrinsic::nvvm_mma_m16n8k8_row_col_tf32,
        {upper[0], lower[0], upper[1], lower[1], columns[0], columns[1]});
  }

  /// Replaces a chain of products by the first one's addend plus the sums.
  void finish(ArrayRef<CallInst*> chain) {
    Value* result = PoisonValue::get(chain.back()->getType());
    for (const unsigned index : {0, 1}) {
      // Infinity times a low piece of zero is a NaN that the whole product does not have. The upper
      // sum is not finite then, so any number can stand in.
      Value* correction = builder_.CreateMinNum(
          sums_[2 + index],
          ConstantFP::get(builder_.getFloatTy(), std::numeric_limits<float>::max()));
      Value* sum = builder_.CreateFAdd(chain.front()->getArgOperand(kAddend + index),
                                       builder_.CreateFAdd(sums_[index], correction));
      result = builder_.CreateInsertElement(result, sum, index);
    }
    replace(*chain.back(), result);
    for (CallInst* product : chain.drop_back())
      replace(*product, PoisonValue::get(product->getType()));
  }

 private:
  IRBuilderBase& builder_;
  SmallVector<Value*, 4> sums_;
};

void add_by_half(IRBuilderBase& builder, PieceSums& sums, const CallInst& product, Value* right) {
  Pair columns = unpack(builder, right, builder.getHalfTy());
  for (Value*& element : columns)
    element = float_bits(builder, builder.CreateFPExt(element, builder.getFloatTy()));
  if (product.hasApproxFunc()) {
    const Pieces pieces = split(builder, left_elements(product), false);
    return sums.add_tf32(pieces.high, pieces.low, columns);
  }
  for (const Pieces& pieces : split_exactly(builder, left_elements(product), kBelowTf32)) {
    sums.add_tf32(pieces.high, pieces.low, columns);
  }
}

/// For one product or two.
void add_by_bfloat(IRBuilderBase& builder, PieceSums& sums, ArrayRef<CallInst*> products,
                   ArrayRef<Value*> rights) {
  const auto upper_halves = [&](const Pair& words) {
    return builder.CreateIntrinsic(Intrinsic::nvvm_prmt,
                                   {words[0], words[1], builder.getInt32(0x7632)});
  };
  std::array<SmallVector<Value*>, 2> instructions;
  for (const CallInst* product : products) {
    for (auto [operands, pieces] :
         zip_equal(instructions, split_exactly(builder, left_elements(*product), kBelowBfloat))) {
      operands.append({upper_halves(pieces.high), upper_halves(pieces.low)});
    }
  }
  for (SmallVector<Value*>& operands : instructions) {
    append_range(operands, rights);
    sums.add(products.size() == 1 ? Intrinsic::nvvm_mma_m16n8k8_row_col_bf16
                                  : Intrinsic::nvvm_mma_m16n8k16_row_col_bf16,
             operands);
  }
}

}  // namespace

void lower_split_product(CallInst& product) {
  IRBuilder<> builder(&product);
  const Pieces left =
      split(builder, left_elements(product), narrow_factor(product, kLeft).first != nullptr);
  const Pieces right = split(builder, right_by_columns(builder, product), false);
  PieceSums sums(builder);
  sums.add_tf32(left.low, left.high, right.low);
  sums.add_tf32(left.high, left.low, right.high);
  sums.finish(&product);
}

void lower_mixed_products(IRBuilderBase& builder, ArrayRef<CallInst*> chain,
                          ArrayRef<Value*> rights) {
  PieceSums sums(builder);
  const bool is_half = narrow_factor(*chain.front(), kRight).first->getType()->isHalfTy();
  for (std::size_t next = 0; next < chain.size(); next += is_half ? 1 : 2) {
    if (is_half) {
      add_by_half(builder, sums, *chain[next], rights[next]);
    } else {
      add_by_bfloat(builder, sums, chain.drop_front(next).take_front(2),
                    rights.drop_front(next).take_front(2));
    }
  }
  sums.finish(chain);
}

}  // namespace ingot::compiler
