#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

// The lane with bits b4..b0 holds row (b4 b2 b1) of a tile, at column (b3 b0 0) and the next.
constexpr unsigned kRowBits = 0b10110;
constexpr unsigned kColumnBits = 0b01001;
constexpr unsigned kTileSize = 8;

constexpr unsigned lane_of_row(unsigned row) { return (row & 4) << 2 | (row & 3) << 1; }
constexpr unsigned lane_of_column(unsigned column) { return (column & 4) << 1 | (column & 2) >> 1; }

/// A tile takes part in several products, and each of its elements is fetched once per block.
class Expander {
 public:
  void expand(CallInst& product) {
    IRBuilder<> builder(&product);
    const auto operand = [&](unsigned index) { return product.getArgOperand(index); };
    Value* result = PoisonValue::get(product.getType());
    for (const unsigned column : {0, 1}) {
      Value* sum = operand(4 + column);
      for (unsigned k = 0; k < kTileSize; ++k) {
        Value* left = fetch(builder, operand(k % 2), kRowBits, lane_of_column(k));
        Value* right = fetch(builder, operand(2 + column), kColumnBits, lane_of_row(k));
        sum = builder.CreateFMA(left, right, sum);
      }
      result = builder.CreateInsertElement(result, sum, column);
    }
    replace(product, result);
  }

 private:
  Value* fetch(IRBuilderBase& builder, Value* value, unsigned kept_bits, unsigned other_bits) {
    Value*& fetched = fetched_[{builder.GetInsertBlock(), value, kept_bits, other_bits}];
    if (fetched) return fetched;
    Value* own =
        builder.CreateAnd(create_geometry_call(builder, Primitive::thread_index), kept_bits);
    Value* bits = create_primitive_call(
        builder, Primitive::shuffle,
        {builder.CreateBitCast(value, builder.getInt32Ty()), builder.CreateOr(own, other_bits)});
    return fetched = builder.CreateBitCast(bits, value->getType());
  }

  DenseMap<std::tuple<BasicBlock*, Value*, unsigned, unsigned>, Value*> fetched_;
};

/// Each half of the word is an element.
void expand_transpose(CallInst& transpose) {
  IRBuilder<> builder(&transpose);
  Value* lane = create_geometry_call(builder, Primitive::thread_index);
  const auto moved_bit = [&](unsigned from, unsigned to) {
    return builder.CreateShl(builder.CreateAnd(builder.CreateLShr(lane, from), 1), to);
  };
  // The first element comes from row (b3 b0 0), and the second from the next. Both lie in column
  // (b4 b2 b1) there.
  Value* source =
      builder.CreateOr({moved_bit(3, 4), moved_bit(0, 2), moved_bit(4, 3), moved_bit(2, 0)});
  Value* word = builder.getInt32(0);
  for (const unsigned element : {0, 1}) {
    Value* pair = create_primitive_call(
        builder, Primitive::shuffle,
        {transpose.getArgOperand(0), builder.CreateOr(source, lane_of_row(element))});
    Value* half = builder.CreateAnd(builder.CreateLShr(pair, moved_bit(1, 4)), 0xffff);
    word = builder.CreateOr(word, builder.CreateShl(half, 16 * element));
  }
  replace(transpose, word);
}

}  // namespace

void expand_tile_transposes(Function& function) {
  for (const auto& [call, primitive] : primitive_calls(function)) {
    if (primitive == Primitive::tile_transpose) expand_transpose(*call);
  }
}

void expand_tile_products(Function& function, function_ref<bool(const CallInst&)> keep) {
  Expander expander;
  for (const auto& [call, primitive] : primitive_calls(function)) {
    if (primitive == Primitive::tile_product && !(keep && keep(*call))) expander.expand(*call);
  }
}

}  // namespace ingot::compiler
