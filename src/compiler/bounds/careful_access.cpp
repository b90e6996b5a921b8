#include "compiler/bounds/careful_access.hpp"

#include <llvm/IR/Module.h>

#include "compiler/ir/editing.hpp"
#include "compiler/ir/kernel_module.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// Takes the address, its two bounds and, for a store, the value.
class CarefulRoutine {
 public:
  CarefulRoutine(Function& routine, IntegerType* bits)
      : routine_(routine),
        builder_(create_block()),
        bits_(bits),
        bounds_{routine.getArg(1), routine.getArg(2)},
        stored_(routine.arg_size() > 3 ? routine.getArg(3) : nullptr) {
    constexpr unsigned kWordBytes = 4;
    const unsigned bytes = bits->getBitWidth() / 8;
    // The usual case here is a vector that has only the alignment of its elements.
    if (bytes % kWordBytes == 0) {
      BasicBlock* by_words = create_block();
      BasicBlock* by_bytes = create_block();
      Value* stray_bits = builder_.CreateAnd(
          builder_.CreatePtrToInt(address(), builder_.getInt32Ty()), kWordBytes - 1);
      builder_.CreateCondBr(
          builder_.CreateAnd(create_inside_test(builder_, address(), bytes, bounds_),
                             builder_.CreateIsNull(stray_bits)),
          by_words, by_bytes);
      builder_.SetInsertPoint(by_words);
      give(move(stored_, bits, address(), Align(kWordBytes)));
      builder_.SetInsertPoint(by_bytes);
    }
    // Kernels read far past the edge of a matrix, in every round of a loop.
    BasicBlock* outside = create_block();
    BasicBlock* across = create_block();
    builder_.CreateCondBr(
        builder_.CreateAnd(
            builder_.CreateICmpULT(address(), bounds_.end),
            builder_.CreateICmpUGT(builder_.CreatePtrAdd(address(), builder_.getInt32(bytes)),
                                   bounds_.begin)),
        across, outside);
    builder_.SetInsertPoint(outside);
    give(Constant::getNullValue(bits));
    builder_.SetInsertPoint(across);
    move_bytes(bytes);
  }

 private:
  /// The value turns by one byte in each round, so that its lowest is always the one to move.
  void move_bytes(unsigned bytes) {
    BasicBlock* before = builder_.GetInsertBlock();
    BasicBlock* top = create_block();
    BasicBlock* inside = create_block();
    BasicBlock* next = create_block();
    BasicBlock* done = create_block();
    builder_.CreateBr(top);
    builder_.SetInsertPoint(top);
    PHINode* index = builder_.CreatePHI(builder_.getInt32Ty(), 2);
    PHINode* value = builder_.CreatePHI(bits_, 2);
    Value* place = builder_.CreatePtrAdd(address(), index);
    builder_.CreateCondBr(create_inside_test(builder_, place, 1, bounds_), inside, next);

    builder_.SetInsertPoint(inside);
    Type* byte = builder_.getInt8Ty();
    Value* loaded =
        move(stored_ ? builder_.CreateTrunc(value, byte) : nullptr, byte, place, Align());
    builder_.CreateBr(next);

    builder_.SetInsertPoint(next);
    PHINode* entering = builder_.CreatePHI(byte, 2);
    entering->addIncoming(builder_.getInt8(0), top);
    entering->addIncoming(loaded ? loaded : builder_.getInt8(0), inside);
    Value* turned = builder_.CreateShl(builder_.CreateZExt(entering, bits_), 8 * (bytes - 1));
    if (bytes > 1) turned = builder_.CreateOr(builder_.CreateLShr(value, 8), turned);
    Value* following = builder_.CreateAdd(index, builder_.getInt32(1));
    builder_.CreateCondBr(builder_.CreateICmpULT(following, builder_.getInt32(bytes)), top, done)
        ->setMetadata(LLVMContext::MD_loop, without_unrolling(top->getContext()));
    index->addIncoming(builder_.getInt32(0), before);
    index->addIncoming(following, next);
    value->addIncoming(stored_ ? stored_ : Constant::getNullValue(bits_), before);
    value->addIncoming(turned, next);
    builder_.SetInsertPoint(done);
    give(turned);
  }

  /// Loads if there is no value to store.
  Value* move(Value* value, Type* type, Value* place, Align alignment) {
    if (!value) return builder_.CreateAlignedLoad(type, place, alignment);
    builder_.CreateAlignedStore(value, place, alignment);
    return nullptr;
  }

  void give(Value* loaded) { builder_.CreateRet(stored_ ? nullptr : loaded); }
  [[nodiscard]] Value* address() const { return routine_.getArg(0); }
  BasicBlock* create_block() { return BasicBlock::Create(routine_.getContext(), "", &routine_); }

  Function& routine_;
  IRBuilder<> builder_;
  IntegerType* bits_;
  Bounds bounds_;
  Value* stored_;
};

IntegerType* bits_for(IRBuilderBase& builder, Type* type) {
  return builder.getIntNTy(builder.GetInsertBlock()->getDataLayout().getTypeSizeInBits(type));
}

Value* call_routine(IRBuilderBase& builder, IntegerType* bits, Value* address, const Bounds& bounds,
                    Value* stored) {
  Module& module = *builder.GetInsertBlock()->getModule();
  const std::string name = (stored ? "ingot.store_carefully." : "ingot.load_carefully.") +
                           std::to_string(bits->getBitWidth()) + "." +
                           std::to_string(address->getType()->getPointerAddressSpace());
  SmallVector<Value*> arguments = {address, bounds.begin, bounds.end};
  if (stored) arguments.push_back(stored);
  if (!module.getFunction(name)) {
    SmallVector<Type*> parameters(3, address->getType());
    if (stored) parameters.push_back(bits);
    Function& routine =
        *Function::Create(FunctionType::get(stored ? builder.getVoidTy() : bits, parameters, false),
                          GlobalValue::InternalLinkage, name, module);
    routine.addFnAttr(kRoutineAttribute);
    for (const auto kind :
         {Attribute::NoInline, Attribute::NoUnwind, Attribute::WillReturn, Attribute::Cold}) {
      routine.addFnAttr(kind);
    }
    routine.setMemoryEffects(MemoryEffects::argMemOnly(stored ? ModRefInfo::Mod : ModRefInfo::Ref));
    const CarefulRoutine body(routine, bits);
  }
  return builder.CreateCall(module.getFunction(name), arguments);
}

}  // namespace

Value* load_carefully(IRBuilderBase& builder, Type* type, Value* address, const Bounds& bounds) {
  return builder.CreateBitOrPointerCast(
      call_routine(builder, bits_for(builder, type), address, bounds, nullptr), type);
}

void store_carefully(IRBuilderBase& builder, Value* value, Value* address, const Bounds& bounds) {
  IntegerType* bits = bits_for(builder, value->getType());
  // A part of the value that was never set must not spoil the rest.
  call_routine(builder, bits, address, bounds,
               builder.CreateBitOrPointerCast(builder.CreateFreeze(value), bits));
}

}  // namespace ingot::compiler
