#include "compiler/cuda/tile_registers.hpp"

#include <llvm/IR/InlineAsm.h>

namespace ingot::compiler {
using namespace llvm;

Tile narrow_factor(const CallInst& product, unsigned side) {
  const auto* first = dyn_cast<FPExtInst>(product.getArgOperand(side));
  const auto* second = dyn_cast<FPExtInst>(product.getArgOperand(side + 1));
  if (!first || !second || first->getSrcTy() != second->getSrcTy()) return {};
  return {first->getOperand(0), second->getOperand(0)};
}

Value* pack(IRBuilderBase& builder, const Tile& tile) {
  Value* pair =
      builder.CreateInsertElement(FixedVectorType::get(tile.first->getType(), 2), tile.first, 0UL);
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
  return call;
}

}  // namespace ingot::compiler
