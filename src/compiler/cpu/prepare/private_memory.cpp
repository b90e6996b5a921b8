#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Module.h>

#include "compiler/cpu/prepare/prepare.hpp"
#include "compiler/failure.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/facts.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// Byte `offset` of lane `lane` lies at `offset * width + lane * granule`, for offsets that are
/// multiples of the granule.
class Interleaving {
 public:
  Interleaving(AllocaInst& array, unsigned width)
      : array_(array), layout_(array.getDataLayout()), width_(width) {}

  /// True if the array is only indexed, loaded from and stored to.
  bool is_possible() {
    pointers_.insert(&array_);
    // NOLINTNEXTLINE(modernize-loop-convert): the set grows meanwhile.
    for (std::size_t next = 0; next < pointers_.size(); ++next) {
      for (Use& use : pointers_[next]->uses()) {
        if (!note(use)) return false;
      }
    }
    return all_of(pointers_, [&](Value* pointer) {
      return pointer == &array_ || all_of(cast<User>(pointer)->operands(), [&](Value* operand) {
               return !operand->getType()->isPointerTy() || pointers_.contains(operand);
             });
    });
  }

  void apply(IRBuilderBase& entry, Value* storage, Value* lane) {
    Value* own = entry.CreatePtrAdd(storage, entry.CreateMul(lane, entry.getInt64(granule_)));
    for (Instruction* access : accesses_) rewrite(*access, own);
    array_.replaceAllUsesWith(storage);
  }

 private:
  bool note(Use& use) {
    auto* user = cast<Instruction>(use.getUser());
    if (isa<GetElementPtrInst, PHINode, SelectInst>(user)) {
      pointers_.insert(user);
      return true;
    }
    if (!isa<LoadInst, StoreInst>(user) || address_of(*user) != &use) return false;
    Type* type = getLoadStoreType(user);
    if (type->isAggregateType() || type->isVectorTy() || !layout_.typeSizeEqualsStoreSize(type)) {
      return false;
    }
    granule_ = MinAlign(MinAlign(granule_, layout_.getTypeStoreSize(type)),
                        getLoadStoreAlignment(user).value());
    accesses_.push_back(user);
    return true;
  }

  void rewrite(Instruction& access, Value* own) {
    IRBuilder<> builder(&access);
    Value* offset = offsets_(getLoadStorePointerOperand(&access));
    Value* first = builder.CreatePtrAdd(own, builder.CreateMul(offset, builder.getInt64(width_)));
    Type* type = getLoadStoreType(&access);
    const std::uint64_t bytes = layout_.getTypeStoreSize(type);
    if (bytes == granule_) return address_of(access)->set(first);

    // A wider access goes one granule at a time.
    Type* whole = builder.getIntNTy(8 * bytes);
    Type* piece = builder.getIntNTy(8 * granule_);
    auto* store = dyn_cast<StoreInst>(&access);
    Value* bits = store ? builder.CreateBitOrPointerCast(store->getValueOperand(), whole)
                        : Constant::getNullValue(whole);
    for (std::uint64_t at = 0; at < bytes; at += granule_) {
      Value* address = byte_offset(builder, first, at * width_);
      if (store) {
        Value* value = builder.CreateTrunc(builder.CreateLShr(bits, 8 * at), piece);
        copy_aliasing(access, *builder.CreateStore(value, address));
      } else {
        LoadInst* value = builder.CreateLoad(piece, address);
        copy_aliasing(access, *value);
        bits = builder.CreateOr(bits, builder.CreateShl(builder.CreateZExt(value, whole), 8 * at));
      }
    }
    if (!store) access.replaceAllUsesWith(builder.CreateBitOrPointerCast(bits, type));
    access.eraseFromParent();
  }

  AllocaInst& array_;
  const DataLayout& layout_;
  unsigned width_;
  std::uint64_t granule_ = 8;
  SetVector<Value*> pointers_;
  SmallVector<Instruction*> accesses_;
  PointerOffsets offsets_;
};

}  // namespace

void place_private_memory(Compilation& compilation) {
  Function& thread = *compilation.kernel.function;
  const unsigned width = lane_layout_of(compilation).width;
  std::uint64_t end = 0;
  for (AllocaInst* array : collect<AllocaInst>(thread)) {
    const auto size = array->getAllocationSize(thread.getDataLayout());
    if (!size) {
      throw Failure(protocol::Status::invalid_source, "a local array needs a constant size");
    }
    const std::uint64_t stride = alignTo(size->getFixedValue(), array->getAlign());
    IRBuilder<> builder(array);
    Value* storage = byte_offset(builder, argument_of(thread, StepArgument::private_memory), end);
    Value* lane = builder.CreateZExt(argument_of(thread, StepArgument::lane), builder.getInt64Ty());
    if (Interleaving interleaving(*array, width); interleaving.is_possible()) {
      interleaving.apply(builder, storage, lane);
    } else {
      array->replaceAllUsesWith(
          builder.CreatePtrAdd(storage, builder.CreateMul(lane, builder.getInt64(stride))));
    }
    array->eraseFromParent();
    end = alignTo(end + stride * width, protocol::kScratchAlignment);
  }
  set_fact(thread, kPrivateBytes, end);
}

}  // namespace ingot::compiler
