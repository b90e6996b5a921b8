#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/ir/editing.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr std::uint64_t kLargestUnit = 4;
constexpr std::uint64_t kMaxUnrolledUnits = 64;

class Expansion {
 public:
  explicit Expansion(MemIntrinsic& call)
      : call_(call), transfer_(dyn_cast<MemTransferInst>(&call)), builder_(&call) {
    const auto* length = dyn_cast<ConstantInt>(call.getLength());
    unit_ = MinAlign(length ? length->getZExtValue() : 1, kLargestUnit);
    unit_ = std::min(unit_, call.getDestAlign().valueOrOne().value());
    if (transfer_) unit_ = std::min(unit_, transfer_->getSourceAlign().valueOrOne().value());
    type_ = builder_.getIntNTy(8 * unit_);
  }

  void run() {
    const auto* length = dyn_cast<ConstantInt>(call_.getLength());
    if (length && length->getZExtValue() <= kMaxUnrolledUnits * unit_) {
      unroll(length->getZExtValue());
    } else {
      loop();
    }
    call_.eraseFromParent();
  }

 private:
  /// All loads come first, which is right for overlapping ranges and lets them be merged.
  void unroll(std::uint64_t bytes) {
    SmallVector<Value*> units;
    for (std::uint64_t offset = 0; offset < bytes; offset += unit_) {
      units.push_back(read(builder_.getInt64(offset), offset));
    }
    for (const auto [index, unit] : enumerate(units)) {
      write(unit, builder_.getInt64(index * unit_), index * unit_);
    }
  }

  void loop() {
    Value* bytes = builder_.CreateZExt(call_.getLength(), builder_.getInt64Ty());
    Value* count = builder_.CreateUDiv(bytes, builder_.getInt64(unit_));
    Instruction* nonempty =
        SplitBlockAndInsertIfThen(builder_.CreateIsNotNull(count), call_.getIterator(), false);
    auto [body, index] = SplitBlockAndInsertSimpleForLoop(count, nonempty->getIterator());
    builder_.SetInsertPoint(body);
    if (isa<MemMoveInst>(call_)) {
      Value* backwards = builder_.CreateICmpUGT(call_.getRawDest(), transfer_->getRawSource());
      Value* mirrored = builder_.CreateAdd(count, builder_.CreateNot(index));
      index = builder_.CreateSelect(backwards, mirrored, index);
    }
    Value* offset = builder_.CreateMul(index, builder_.getInt64(unit_));
    write(read(offset, unit_), offset, unit_);
  }

  /// `offset` is a multiple of `known`.
  Value* read(Value* offset, std::uint64_t known) {
    if (!transfer_) {
      Value* byte = builder_.CreateZExt(cast<MemSetInst>(call_).getValue(), type_);
      return builder_.CreateMul(byte,
                                ConstantInt::get(type_, APInt::getSplat(8 * unit_, APInt(8, 1))));
    }
    return builder_.CreateAlignedLoad(
        type_, builder_.CreateInBoundsPtrAdd(transfer_->getRawSource(), offset),
        commonAlignment(transfer_->getSourceAlign().valueOrOne(), known), call_.isVolatile());
  }

  void write(Value* unit, Value* offset, std::uint64_t known) {
    builder_.CreateAlignedStore(unit, builder_.CreateInBoundsPtrAdd(call_.getRawDest(), offset),
                                commonAlignment(call_.getDestAlign().valueOrOne(), known),
                                call_.isVolatile());
  }

  MemIntrinsic& call_;
  MemTransferInst* transfer_;
  IRBuilder<> builder_;
  std::uint64_t unit_ = 1;
  Type* type_ = nullptr;
};

}  // namespace

void expand_memory_intrinsic(MemIntrinsic& call) { Expansion(call).run(); }

void expand_copies(Function& function) {
  for (MemIntrinsic* call : collect<MemIntrinsic>(function)) expand_memory_intrinsic(*call);
}

}  // namespace ingot::compiler
