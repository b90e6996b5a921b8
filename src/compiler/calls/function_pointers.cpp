#include <llvm/ADT/MapVector.h>

#include "compiler/calls/calls.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

using Addresses = MapVector<Function*, Constant*>;

Addresses number_functions(Module& module) {
  // A pointer to a member function has a flag in its lowest bit.
  constexpr std::uint64_t kSpacing = 16;
  Addresses addresses;
  for (Function& function : module) {
    function.removeDeadConstantUsers();
    if (!function.hasAddressTaken()) continue;
    Constant* number =
        ConstantInt::get(Type::getInt64Ty(module.getContext()), kSpacing * (addresses.size() + 1));
    addresses[&function] = ConstantExpr::getIntToPtr(number, function.getType());
    function.replaceUsesWithIf(addresses[&function], [&](const Use& use) {
      const auto* call = dyn_cast<CallInst>(use.getUser());
      return !call || !call->isCallee(&use) || !call->getCalledFunction();
    });
  }
  return addresses;
}

/// It takes the arguments of a function of that type, and then the pointer.
Function* create_dispatcher(Module& module, FunctionType* type, const Addresses& addresses) {
  LLVMContext& context = module.getContext();
  SmallVector<Type*> parameters(type->params());
  parameters.push_back(PointerType::getUnqual(context));
  Function* dispatcher =
      Function::Create(FunctionType::get(type->getReturnType(), parameters, false),
                       GlobalValue::InternalLinkage, "ingot.dispatch", module);
  dispatcher->setConvergent();
  dispatcher->setDoesNotThrow();
  dispatcher->addFnAttr(Attribute::NullPointerIsValid);
  SmallVector<Value*> arguments(make_pointer_range(dispatcher->args()));
  Value* pointer = arguments.pop_back_val();

  IRBuilder<> builder(BasicBlock::Create(context, "", dispatcher));
  const bool is_void = type->getReturnType()->isVoidTy();
  const auto give = [&](Value* result) { builder.CreateRet(is_void ? nullptr : result); };
  for (const auto [target, address] : addresses) {
    if (target->getFunctionType() != type) continue;
    BasicBlock* chosen = BasicBlock::Create(context, "", dispatcher);
    BasicBlock* next = BasicBlock::Create(context, "", dispatcher);
    builder.CreateCondBr(builder.CreateICmpEQ(pointer, address), chosen, next);
    builder.SetInsertPoint(chosen);
    give(builder.CreateCall(target, arguments));
    builder.SetInsertPoint(next);
  }
  give(is_void ? nullptr : Constant::getNullValue(type->getReturnType()));
  return dispatcher;
}

}  // namespace

void lower_function_pointers(Compilation& compilation) {
  Module& module = compilation.module();
  const Addresses addresses = number_functions(module);
  SmallVector<CallInst*> calls;
  for (Function* function : defined_functions(module)) {
    copy_if(collect<CallInst>(*function), std::back_inserter(calls), [](const CallInst* call) {
      return !call->getCalledFunction() && !call->isInlineAsm();
    });
  }
  if (calls.empty()) return;
  copy_by_value_parameters(module);

  DenseMap<FunctionType*, Function*> dispatchers;
  for (CallInst* call : calls) {
    Function*& dispatcher = dispatchers[call->getFunctionType()];
    if (!dispatcher) dispatcher = create_dispatcher(module, call->getFunctionType(), addresses);
    SmallVector<Value*> arguments(call->args());
    arguments.truncate(call->getFunctionType()->getNumParams());
    arguments.push_back(call->getCalledOperand());
    replace(*call, IRBuilder<>(call).CreateCall(dispatcher, arguments));
  }
  inline_small_calls(compilation);
}

}  // namespace ingot::compiler
