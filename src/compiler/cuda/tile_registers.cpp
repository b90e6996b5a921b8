#include "compiler/cuda/tile_registers.hpp"

#include <llvm/IR/InlineAsm.h>

namespace ingot::compiler {
using namespace llvm;

namespace {

/// The optimizer has folded the widening of a constant.
Value* narrowed(Value* element, Type* type) {
  if (auto* widened = dyn_cast<FPExtInst>(element)) {
    return widened->getSrcTy() == type ? widened->getOperand(0) : nullptr;
  }
  const auto* constant = dyn_cast<ConstantFP>(element);
  if (!constant) return nullptr;
  APFloat value = constant->getValue();
  bool is_inexact = false;
  value.convert(type->getFltSemantics(), APFloat::rmNearestTiesToEven, &is_inexact);
  return is_inexact ? nullptr : ConstantFP::get(type, value);
}

}  // namespace

Tile narrow_factor(const CallInst& product, unsigned side) {
  for (const unsigned index : {side, side + 1, kLeft, kLeft + 1, kRight, kRight + 1}) {
    const auto* widened = dyn_cast<FPExtInst>(product.getArgOperand(index));
    if (!widened) continue;
    Value* first = narrowed(product.getArgOperand(side), widened->getSrcTy());
    Value* second = narrowed(product.getArgOperand(side + 1), widened->getSrcTy());
    return first && second ? Tile(first, second) : Tile();
  }
  return {};
}

Value* pack(IRBuilderBase& builder, const Tile& tile) {
  Value* pair = builder.CreateInsertElement(FixedVectorType::get(tile.first->getType(), 2),
                                            tile.first, std::uint64_t{0});
  return builder.CreateBitCast(builder.CreateInsertElement(pair, tile.second, 1),
                               builder.getInt32Ty());
}

Value* transpose_packed(IRBuilderBase& builder, Value* packed) {
  auto* type = FunctionType::get(builder.getInt32Ty(), {builder.getInt32Ty()}, false);
  CallInst* call = builder.CreateCall(
      InlineAsm::get(type, "movmatrix.sync.aligned.m8n8.trans.b16 $0, $1;", "=r,r", false), packed);
  call->setConvergent();
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(Attribute::WillReturn);
  return call;
}

}  // namespace ingot::compiler
