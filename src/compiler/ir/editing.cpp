#include "compiler/ir/editing.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>

#include "compiler/failure.hpp"

namespace ingot::compiler {
using namespace llvm;

Function* move_body(Function& function, ArrayRef<Type*> parameters, IRBuilderBase& builder) {
  Function* moved = Function::Create(FunctionType::get(function.getReturnType(), parameters, false),
                                     function.getLinkage(), "", function.getParent());
  moved->takeName(&function);
  for (const Attribute& attribute : function.getAttributes().getFnAttrs()) {
    if (attribute.isStringAttribute() && attribute.getKindAsString().starts_with("ingot.")) {
      moved->addFnAttr(attribute);
    }
  }
  if (function.hasFnAttribute(Attribute::NoInline)) moved->addFnAttr(Attribute::NoInline);
  moved->setDoesNotThrow();
  moved->setConvergent();
  moved->addFnAttr(Attribute::NullPointerIsValid);
  moved->splice(moved->end(), &function);
  BasicBlock& entry = moved->getEntryBlock();
  entry.splitBasicBlock(entry.getFirstNonPHIOrDbgOrAlloca());
  for (AllocaInst* local : collect<AllocaInst>(*moved)) {
    if (isa<Constant>(local->getArraySize()))
      local->moveBefore(entry.getTerminator()->getIterator());
  }
  builder.SetInsertPoint(entry.getTerminator());
  return moved;
}

void expose_uses(GlobalVariable& global) {
  global.removeDeadConstantUsers();
  convertUsersOfConstantsToInstructions({&global});
  if (!all_of(global.users(), IsaPred<Instruction>)) {
    throw Failure(protocol::Status::invalid_source,
                  "a program-scope initializer takes the address of '" + global.getName().str() +
                      "', which is not constant");
  }
}

void replace_global(GlobalVariable& global, function_ref<Value*(Function&)> value_in) {
  expose_uses(global);
  DenseMap<Function*, Value*> values;
  for (Use& use : make_early_inc_range(global.uses())) {
    Function* function = cast<Instruction>(use.getUser())->getFunction();
    Value*& value = values[function];
    if (!value) value = value_in(*function);
    use.set(value);
  }
  global.eraseFromParent();
}

Use* address_of(Instruction& instruction) {
  if (isa<StoreInst>(instruction)) return &instruction.getOperandUse(1);
  if (isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
    return &instruction.getOperandUse(0);
  }
  return nullptr;
}

std::uint64_t accessed_bytes(const Instruction& access) {
  return access.getDataLayout().getTypeStoreSize(isa<LoadInst, StoreInst>(access)
                                                     ? getLoadStoreType(&access)
                                                     : access.getOperand(1)->getType());
}

Value* byte_offset(IRBuilderBase& builder, Value* pointer, std::int64_t bytes) {
  return bytes == 0 ? pointer : builder.CreatePtrAdd(pointer, builder.getInt64(bytes));
}

LoadInst* load_invariant(IRBuilderBase& builder, Type* type, Value* pointer, std::int64_t offset) {
  LoadInst* load = builder.CreateLoad(type, byte_offset(builder, pointer, offset));
  load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(builder.getContext(), {}));
  return load;
}

Value* PointerOffsets::operator()(Value* pointer) {
  if (isa<Argument, AllocaInst, GlobalVariable>(pointer)) {
    return ConstantInt::get(Type::getInt64Ty(pointer->getContext()), 0);
  }
  if (isa<Constant>(pointer)) {
    APInt distance(64, 0);
    pointer->stripAndAccumulateConstantOffsets(layout_, distance,
                                               /*AllowNonInbounds=*/true);
    return ConstantInt::get(pointer->getContext(), distance);
  }
  if (Value* known = known_.lookup(pointer)) return known;
  IRBuilder<> builder(cast<Instruction>(pointer));
  if (auto* phi = dyn_cast<PHINode>(pointer)) {
    PHINode* merged = builder.CreatePHI(builder.getInt64Ty(), phi->getNumIncomingValues());
    known_[pointer] = merged;
    for (const auto [value, block] : zip(phi->incoming_values(), phi->blocks())) {
      merged->addIncoming((*this)(value), block);
    }
    return merged;
  }
  Value* offset = nullptr;
  if (auto* select = dyn_cast<SelectInst>(pointer)) {
    offset = builder.CreateSelect(select->getCondition(), (*this)(select->getTrueValue()),
                                  (*this)(select->getFalseValue()));
  } else {
    auto* element = cast<GetElementPtrInst>(pointer);
    offset = builder.CreateAdd((*this)(element->getPointerOperand()),
                               emitGEPOffset(&builder, element->getDataLayout(), element, true));
  }
  return known_[pointer] = offset;
}

MDNode* without_unrolling(LLVMContext& context) {
  return makePostTransformationMetadata(
      context, nullptr, {},
      {MDNode::get(context, MDString::get(context, "llvm.loop.unroll.disable"))});
}

void copy_aliasing(const Instruction& from, Instruction& to) {
  to.copyMetadata(
      from, {LLVMContext::MD_alias_scope, LLVMContext::MD_noalias, LLVMContext::MD_invariant_load});
}

}  // namespace ingot::compiler
