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

/// Tensor cores ignore these bits of a float.
constexpr std::uint32_t kIgnoredBits = 0x1fff;

/// As bits. Neither piece has the opposite sign of the whole, and `low` is always finite.
struct Pieces {
  Pair high;
  Pair low;
};

Pieces split(IRBuilderBase& builder, const Pair& elements, bool is_narrow) {
  Pieces pieces{};
  for (auto [element, high, low] : zip_equal(elements, pieces.high, pieces.low)) {
    const auto bits = [&](Value* real) {
      return builder.CreateBitCast(real, builder.getInt32Ty());
    };
    high = bits(element);
    low = builder.getInt32(0);
    if (is_narrow) continue;
    // Adding zero makes a NaN one that the upper bits alone show.
    Value* whole = builder.CreateFAdd(element, ConstantFP::getZero(element->getType()));
    high = builder.CreateAnd(bits(whole), ~kIgnoredBits);
    Value* rest = builder.CreateFSub(whole, builder.CreateBitCast(high, whole->getType()));
    Value* rounded = builder.CreateAdd(bits(rest), builder.getInt32((kIgnoredBits + 1) / 2));
    low = builder.CreateSelect(builder.CreateFCmpORD(rest, rest), rounded, low);
  }
  return pieces;
}

Pair transpose(IRBuilderBase& builder, const Tile& narrow) {
  Value* pair = builder.CreateBitCast(transpose_packed(builder, pack(builder, narrow)),
                                      FixedVectorType::get(narrow.first->getType(), 2));
  return {builder.CreateExtractElement(pair, std::uint64_t{0}),
          builder.CreateExtractElement(pair, 1)};
}

Pair right_by_columns(IRBuilderBase& builder, const CallInst& product) {
  Pair columns;
  if (const Tile narrow = narrow_factor(product, kRight); narrow.first) {
    columns = transpose(builder, narrow);
    for (Value*& element : columns) element = builder.CreateFPExt(element, builder.getFloatTy());
    return columns;
  }
  Type* halves = FixedVectorType::get(builder.getInt16Ty(), 2);
  const auto moved_halves = [&](std::uint64_t which) {
    const auto half_of = [&](unsigned operand) {
      return builder.CreateExtractElement(
          builder.CreateBitCast(product.getArgOperand(operand), halves), which);
    };
    return transpose(builder, {half_of(kRight), half_of(kRight + 1)});
  };
  const Pair lower = moved_halves(0);
  const Pair upper = moved_halves(1);
  for (auto [element, low, high] : zip_equal(columns, lower, upper)) {
    element = builder.CreateBitCast(pack(builder, {low, high}), builder.getFloatTy());
  }
  return columns;
}

}  // namespace

void lower_split_product(CallInst& product) {
  IRBuilder<> builder(&product);
  const bool is_right_narrow = narrow_factor(product, kRight).first != nullptr;
  const Pieces left =
      split(builder, {product.getArgOperand(kLeft), product.getArgOperand(kLeft + 1)},
            narrow_factor(product, kLeft).first != nullptr);
  const Pieces right = split(builder, right_by_columns(builder, product), is_right_narrow);

  // An instruction has sixteen rows. The lower eight collect the products of a high piece with a
  // low one. Sums start at zero, since tensor cores truncate, which would add up along a chain.
  SmallVector<Value*, 4> sums(4, ConstantFP::getZero(builder.getFloatTy()));
  const auto add_product = [&](const Pair& upper, const Pair& lower, const Pair& columns) {
    SmallVector<Value*> operands = {upper[0], lower[0], upper[1], lower[1], columns[0], columns[1]};
    append_range(operands, sums);
    CallInst* call = builder.CreateIntrinsic(Intrinsic::nvvm_mma_m16n8k8_row_col_tf32, operands);
    call->setConvergent();
    for (auto [index, sum] : enumerate(sums)) sum = builder.CreateExtractValue(call, index);
  };
  if (!is_right_narrow) add_product(left.low, left.high, right.low);
  add_product(left.high, left.low, right.high);

  Value* result = PoisonValue::get(product.getType());
  for (const unsigned index : {0, 1}) {
    // Infinity times a low piece of zero is a NaN that the whole product does not have. The upper
    // sum is not finite then, so any number can stand in.
    Value* correction = builder.CreateMinNum(
        sums[2 + index], ConstantFP::get(builder.getFloatTy(), std::numeric_limits<float>::max()));
    Value* sum = builder.CreateFAdd(product.getArgOperand(kAddend + index),
                                    builder.CreateFAdd(sums[index], correction));
    result = builder.CreateInsertElement(result, sum, index);
  }
  replace(product, result);
}

}  // namespace ingot::compiler
