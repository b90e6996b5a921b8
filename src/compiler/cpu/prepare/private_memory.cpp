#include <llvm/Analysis/Utils/Local.h>

#include "compiler/bounds/bounds.hpp"
#include "compiler/cpu/prepare/prepare.hpp"
#include "compiler/cpu/vectorize/matrix_unit.hpp"
#include "compiler/failure.hpp"
#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/facts.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

Value* own_lane(IRBuilderBase& builder) {
  return builder.CreateZExt(argument_of(*builder.GetInsertBlock()->getParent(), StepArgument::lane),
                            builder.getInt64Ty());
}

/// Byte `offset` of lane `lane` lies at `offset * width + lane * granule`, for offsets that are
/// multiples of the granule. Pointers stay the same in all lanes, and each access adds its lane's
/// share. Arrays that share a pointer, as when they are passed to one function, share this layout.
class Interleaving {
 public:
  Interleaving(AllocaInst& array, unsigned width) : layout_(array.getDataLayout()), width_(width) {
    pointers.insert(&array);
    // NOLINTNEXTLINE(modernize-loop-convert): the set grows meanwhile.
    for (std::size_t next = 0; next < pointers.size(); ++next) {
      is_possible &= note_sources(pointers[next]);
      if (isa<Constant>(pointers[next])) continue;
      for (Use& use : pointers[next]->uses()) is_possible &= note(use);
    }
    if (feeds_matrix_unit_ && (!is_possible || granule_ != kMatrixUnitWordBytes))
      internal_error("the matrix unit needs arrays of whole words");
  }

  void apply() {
    for (Instruction* access : accesses_) rewrite(*access);
    for (Value* pointer : pointers) {
      auto* element = dyn_cast<GetElementPtrInst>(pointer);
      if (!element) continue;
      IRBuilder<> builder(element);
      Value* offset = emitGEPOffset(&builder, layout_, element, /*NoAssumptions=*/true);
      replace(*element, builder.CreatePtrAdd(element->getPointerOperand(),
                                             builder.CreateMul(offset, builder.getInt64(width_))));
    }
  }

  SetVector<Value*> pointers;
  /// The arrays are only indexed, loaded from and stored to.
  bool is_possible = true;

 private:
  static bool passes_pointers_on(const Value* value) {
    return isa<GetElementPtrInst, PHINode, SelectInst, ICmpInst>(value) || bounds_in(value);
  }

  bool note_sources(Value* pointer) {
    if (auto* parameter = dyn_cast<Argument>(pointer)) {
      if (parameter->getArgNo() < position_of(StepArgument::count)) return false;
      for (CallInst* call : calls_of(*parameter->getParent())) {
        pointers.insert(call->getArgOperand(parameter->getArgNo()));
      }
      return true;
    }
    if (!passes_pointers_on(pointer)) return isa<AllocaInst, UndefValue>(pointer);
    for (Value* operand : cast<User>(pointer)->operands()) {
      if (operand->getType()->isPointerTy() && !isa<Function>(operand)) pointers.insert(operand);
    }
    return true;
  }

  bool note(Use& use) {
    auto* user = cast<Instruction>(use.getUser());
    if (isa<ICmpInst>(user)) return note_sources(user);
    if (Function* callee = callee_of(user); callee || passes_pointers_on(user)) {
      pointers.insert(callee ? static_cast<Value*>(callee->getArg(use.getOperandNo())) : user);
      return true;
    }
    if (called_primitive(user) == Primitive::matrix_unit) {
      granule_ = MinAlign(granule_, kMatrixUnitWordBytes);
      feeds_matrix_unit_ = true;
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

  void rewrite(Instruction& access) {
    IRBuilder<> builder(&access);
    Value* first =
        builder.CreatePtrAdd(getLoadStorePointerOperand(&access),
                             builder.CreateMul(own_lane(builder), builder.getInt64(granule_)));
    Type* type = getLoadStoreType(&access);
    const std::uint64_t bytes = layout_.getTypeStoreSize(type);
    if (bytes == granule_) {
      setLoadStoreAlignment(&access, Align(granule_));
      return address_of(access)->set(first);
    }

    // A wider access goes one granule at a time.
    Type* whole = builder.getIntNTy(8 * bytes);
    Type* piece = builder.getIntNTy(8 * granule_);
    auto* store = dyn_cast<StoreInst>(&access);
    Value* bits = store ? builder.CreateBitOrPointerCast(store->getValueOperand(), whole)
                        : Constant::getNullValue(whole);
    for (std::uint64_t at = 0; at < bytes; at += granule_) {
      Value* address = byte_offset(builder, first, at * width_);
      Instruction* part = nullptr;
      if (store) {
        part = builder.CreateStore(builder.CreateTrunc(builder.CreateLShr(bits, 8 * at), piece),
                                   address);
      } else {
        part = builder.CreateLoad(piece, address);
        bits = builder.CreateOr(bits, builder.CreateShl(builder.CreateZExt(part, whole), 8 * at));
      }
      copy_aliasing(access, *part);
      inherit_proofs(*part, &access);
    }
    if (!store) access.replaceAllUsesWith(builder.CreateBitOrPointerCast(bits, type));
    access.eraseFromParent();
  }

  const DataLayout& layout_;
  unsigned width_;
  std::uint64_t granule_ = 8;
  bool feeds_matrix_unit_ = false;
  SmallVector<Instruction*> accesses_;
};

/// Returns the arrays that could be interleaved.
DenseSet<const Value*> interleave_arrays(Module& module, unsigned width) {
  DenseSet<const Value*> seen;
  DenseSet<const Value*> interleaved;
  for (Function* thread : defined_functions(module)) {
    for (AllocaInst* array : collect<AllocaInst>(*thread)) {
      if (seen.contains(array)) continue;
      Interleaving interleaving(*array, width);
      const auto arrays = make_filter_range(interleaving.pointers, IsaPred<AllocaInst>);
      seen.insert_range(arrays);
      if (!interleaving.is_possible) continue;
      interleaved.insert_range(arrays);
      interleaving.apply();
    }
  }
  return interleaved;
}

}  // namespace

void place_private_memory(Compilation& compilation) {
  const unsigned width = lane_layout_of(compilation).width;
  const DenseSet<const Value*> interleaved = interleave_arrays(compilation.module(), width);
  for (Function* thread : defined_functions(compilation.module())) {
    std::uint64_t end = 0;
    for (AllocaInst* array : collect<AllocaInst>(*thread)) {
      const auto size = array->getAllocationSize(thread->getDataLayout());
      if (!size) {
        throw Failure(protocol::Status::invalid_source, "a local array needs a constant size");
      }
      const std::uint64_t stride = alignTo(size->getFixedValue(), array->getAlign());
      IRBuilder<> builder(array);
      Value* start = byte_offset(builder, argument_of(*thread, StepArgument::private_memory), end);
      if (!interleaved.contains(array)) {
        start = builder.CreatePtrAdd(
            start, builder.CreateMul(own_lane(builder), builder.getInt64(stride)));
      }
      replace(*array, start);
      end = alignTo(end + stride * width, protocol::kScratchAlignment);
    }
    set_fact(*thread, kPrivateBytes, end);
  }
}

}  // namespace ingot::compiler
