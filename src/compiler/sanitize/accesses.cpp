// Where no other thread can matter, the code checks an access itself and calls the sanitizer only
// if that fails. That is so for its own variables, for buffers that nothing writes, and for
// uncontested threadgroup memory. After unrolling, most such checks of local arrays fold away.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/lockstep/lockstep.hpp"
#include "compiler/sanitize/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::SiteRole;
using protocol::Window;
namespace {

Value* without_tag(IRBuilderBase& builder, Value* pointer) {
  return builder.CreateAnd(builder.CreatePtrToInt(pointer, builder.getInt64Ty()),
                           protocol::kAddressMask);
}

/// Tags must not show where a kernel compares addresses, computes with them or hands them on.
void hide_tags(Function& function, Variables& variables) {
  for (Instruction* user : collect(function)) {
    IRBuilder<> builder(user);
    const auto strip = [&](Use& use) {
      if (!use->getType()->isPointerTy() || variables.is_own(variables.origin_of(use))) return;
      use.set(builder.CreateIntToPtr(without_tag(builder, use), use->getType()));
    };
    if (isa<ICmpInst>(user) && user->getOperand(0)->getType()->isPointerTy()) {
      const Value* origin = variables.origin_of(user->getOperand(0));
      if ((origin && origin == variables.origin_of(user->getOperand(1))) ||
          any_of(user->operands(), IsaPred<ConstantPointerNull>)) {
        continue;
      }
      for_each(user->operands(), strip);
    } else if (auto* call = dyn_cast<CallInst>(user);
               call && !isa<IntrinsicInst>(call) && !callee_of(call)) {
      for_each(call->args(), strip);
    } else if (isa<PtrToIntInst>(user) ||
               (isa<StoreInst>(user) &&
                isa_and_nonnull<Argument>(variables.origin_of(*address_of(*user))))) {
      strip(user->getOperandUse(0));
    }
  }
}

class CheckedAccess {
 public:
  CheckedAccess(Use& address, bool is_awaited, Variables& variables, Sites& sites)
      : access_(*cast<Instruction>(address.getUser())),
        address_(address),
        extent_(*extent_of(address)),
        origin_(variables.origin_of(address)),
        number_(variables.number_of(origin_)),
        is_awaited_(is_awaited),
        variables_(variables),
        sites_(sites) {}

  [[nodiscard]] bool is_checked_in_place(const DenseSet<const Use*>& contested) const {
    if (variables_.is_own(origin_)) return true;
    if (is_awaited_) return false;
    // `note_used_words` needs a copy's value to come from the call alone.
    if (is_threadgroup()) return !contested.contains(&address_) && !access_.hasMetadata(kWholeCopy);
    return isa_and_nonnull<Argument>(origin_) && extent_.kind == AccessKind::load &&
           !variables_.may_be_unwritten(origin_) && !variables_[number_].hosted &&
           !variables_[number_].usage.writes();
  }

  void find_offset(PointerOffsets& offsets) { offset_ = offsets(address_); }

  void rewrite() {
    IRBuilder<> builder(&access_);
    if (access_.isAtomic() && origin_ && variables_[number_].hosted) {
      setAtomicSyncScopeID(&access_, SyncScope::SingleThread);
    }
    if (offset_) return check_in_place(builder);
    if (access_.isAtomic()) return address_.set(allowed_address(builder));
    Value* value = delegate(builder);
    if (isa<LoadInst>(access_)) access_.replaceAllUsesWith(value);
    access_.eraseFromParent();
  }

 private:
  [[nodiscard]] bool is_threadgroup() const {
    return origin_ && variables_[number_].declared.space == AddressSpace::threadgroup;
  }

  Value* call(IRBuilderBase& builder, Type* result, Value* stored = nullptr) {
    protocol::Site site = Sites::describe(SiteRole::access, extent_, number_);
    if (access_.hasMetadata(kWholeCopy)) site.used_words = 0;
    const auto* update = dyn_cast<AtomicRMWInst>(&access_);
    site.may_be_padding = access_.hasMetadata(kPieceOfCopy) ||
                          (update && update->getOperation() == AtomicRMWInst::Xchg);
    site.is_awaited = is_awaited_;
    return sites_.call_access(builder, std::move(site), !origin_ || isa<AllocaInst>(origin_),
                              builder.CreatePtrToInt(address_, builder.getInt64Ty()), result,
                              stored);
  }

  Value* allowed_address(IRBuilderBase& builder) {
    return builder.CreateIntToPtr(call(builder, builder.getInt64Ty()), builder.getPtrTy());
  }

  /// Has the sanitizer make the access.
  Value* delegate(IRBuilderBase& builder) {
    Type* type = getLoadStoreType(&access_);
    auto* vector = dyn_cast<VectorType>(type);
    Type* bits = builder.getIntNTy(8 * extent_.size);
    if (vector) bits = VectorType::getInteger(vector);
    if (isa<LoadInst>(access_)) return builder.CreateBitOrPointerCast(call(builder, bits), type);
    return call(builder, builder.getVoidTy(),
                builder.CreateBitOrPointerCast(access_.getOperand(0), bits));
  }

  Value* refuse(IRBuilderBase& builder) {
    sites_.call_access(builder, Sites::describe(SiteRole::refusal, extent_, number_),
                       /*per_thread=*/false, offset_, builder.getVoidTy());
    Value* loaded = isa<LoadInst>(access_) ? Constant::getNullValue(access_.getType()) : nullptr;
    const unsigned zeros =
        computeKnownBits(offset_, access_.getDataLayout()).countMinTrailingZeros();
    const bool is_wholly_outside = isPowerOf2_64(extent_.size) && Log2_64(extent_.size) <= zeros &&
                                   size_of(*origin_) % extent_.size == 0;
    return is_wholly_outside ? loaded : move_what_is_inside(builder, loaded);
  }

  /// As a plain run does with an access that is misaligned, or that crosses its variable's end.
  Value* move_what_is_inside(IRBuilderBase& builder, Value* loaded) {
    Type* type = getLoadStoreType(&access_);
    const auto* vector = dyn_cast<FixedVectorType>(type);
    const unsigned count = vector ? vector->getNumElements() : 1;
    const std::uint64_t bytes = access_.getDataLayout().getTypeStoreSize(type->getScalarType());
    if (bytes > size_of(*origin_)) return loaded;
    for (unsigned index = 0; index < count; ++index) {
      Value* step = builder.getInt64(index * bytes);
      BasicBlock* before = builder.GetInsertBlock();
      Instruction* after = &*builder.GetInsertPoint();
      Instruction* inside = SplitBlockAndInsertIfThen(
          builder.CreateICmpULE(builder.CreateAdd(offset_, step),
                                builder.getInt64(size_of(*origin_) - bytes)),
          after->getIterator(), /*Unreachable=*/false);
      builder.SetInsertPoint(inside);
      Value* place = builder.CreatePtrAdd(address_, step);
      if (!loaded) {
        Value* stored = access_.getOperand(0);
        builder.CreateAlignedStore(vector ? builder.CreateExtractElement(stored, index) : stored,
                                   place, Align());
        builder.SetInsertPoint(after);
        continue;
      }
      Value* more = builder.CreateAlignedLoad(type->getScalarType(), place, Align());
      if (vector) more = builder.CreateInsertElement(loaded, more, index);
      builder.SetInsertPoint(after);
      PHINode* joined = builder.CreatePHI(type, 2);
      joined->addIncoming(loaded, before);
      joined->addIncoming(more, inside->getParent());
      loaded = joined;
    }
    return loaded;
  }

  Value* usable_bytes(IRBuilderBase& builder) {
    Type* integer = builder.getInt64Ty();
    if (variables_.is_own(origin_)) return builder.getInt64(size_of(*origin_));
    if (!is_threadgroup()) {
      return variables_.window_field(*access_.getFunction(), number_,
                                     offsetof(Window, constant_bytes), integer);
    }
    return builder.CreateLoad(
        integer, variables_.window_field(*access_.getFunction(), number_,
                                         offsetof(Window, initialized_bytes), builder.getPtrTy()));
  }

  void check_in_place(IRBuilderBase& builder) {
    Type* integer = builder.getInt64Ty();
    const bool is_own = variables_.is_own(origin_);
    auto* argument = dyn_cast<Argument>(origin_);
    Value* size = usable_bytes(builder);
    Value* direct = address_;
    Value* position = offset_;
    if (!is_own) {
      Value* start = variables_.window_field(*access_.getFunction(), number_,
                                             offsetof(Window, address), builder.getPtrTy());
      direct = builder.CreatePtrAdd(start, offset_);
      if (argument && extent_.alignment > argument->getParamAlign().valueOrOne().value()) {
        position = builder.CreateAdd(builder.CreatePtrToInt(start, integer), offset_);
      }
    }
    Value* limit = builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, size,
                                                 builder.getInt64(extent_.size - 1));
    Value* fits =
        builder.CreateAnd(builder.CreateICmpULT(offset_, limit),
                          builder.CreateIsNull(builder.CreateAnd(position, extent_.alignment - 1)));

    Instruction* passed = nullptr;
    Instruction* failed = nullptr;
    SplitBlockAndInsertIfThenElse(fits, access_.getIterator(), &passed, &failed,
                                  MDBuilder(builder.getContext()).createLikelyBranchWeights());
    builder.SetInsertPoint(failed);
    builder.SetCurrentDebugLocation(access_.getDebugLoc());
    if (access_.isAtomic()) {
      PHINode* address = PHINode::Create(direct->getType(), 2, "", access_.getIterator());
      address->addIncoming(direct, passed->getParent());
      address->addIncoming(allowed_address(builder), failed->getParent());
      return address_.set(address);
    }
    Value* instead = is_own ? refuse(builder) : delegate(builder);
    if (isa<LoadInst>(access_)) {
      PHINode* result = PHINode::Create(access_.getType(), 2, "", access_.getIterator());
      access_.replaceAllUsesWith(result);
      result->addIncoming(&access_, passed->getParent());
      result->addIncoming(instead, failed->getParent());
    }
    access_.moveBefore(passed->getIterator());
    address_.set(direct);
    if (!is_own && !is_threadgroup()) {
      access_.setMetadata(LLVMContext::MD_invariant_load, MDNode::get(builder.getContext(), {}));
    }
  }

  Instruction& access_;
  Use& address_;
  Extent extent_;
  Value* origin_;
  std::int32_t number_;
  bool is_awaited_;
  Variables& variables_;
  Sites& sites_;
  Value* offset_ = nullptr;  ///< From the origin, for a check in place.
};

}  // namespace

void check_accesses(ArrayRef<Function*> functions, Variables& variables, Sites& sites) {
  SmallVector<Use*> addresses;
  for (Function* function : functions) {
    for (Instruction& instruction : instructions(*function)) {
      Use* address = address_of(instruction);
      if (address && !variables.is_safe(*address)) addresses.push_back(address);
    }
  }
  variables.note_usage(addresses);
  for (Function* function : functions) hide_tags(*function, variables);

  // Rewriting replaces loaded pointers, so everything is traced first.
  std::vector<CheckedAccess> accesses;
  PointerOffsets offsets(functions.front()->getDataLayout());
  // The phases of a kernel are not followed into calls, so there every access may race.
  const DenseSet<const Use*> contested = functions.size() == 1
                                             ? find_contested(*functions.front(), variables)
                                             : DenseSet<const Use*>(from_range, addresses);
  DenseSet<const User*> awaited;
  for (Function* function : functions) awaited.insert_range(find_spinning_loads(*function));
  for (Use* address : addresses) {
    CheckedAccess& access =
        accesses.emplace_back(*address, awaited.contains(address->getUser()), variables, sites);
    if (access.is_checked_in_place(contested)) access.find_offset(offsets);
  }
  // From the end, so that splitting a block moves little.
  for (CheckedAccess& access : reverse(accesses)) access.rewrite();
  variables.tag_pointers(sites);
}

}  // namespace ingot::compiler
