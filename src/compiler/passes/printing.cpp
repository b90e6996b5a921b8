#include <llvm/Analysis/ValueTracking.h>

#include "compiler/failure.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;

void lower_printing(KernelModule& kernel, protocol::Architecture architecture) {
  for (const auto& [call, primitive] : primitive_calls(*kernel.function)) {
    if (primitive != Primitive::print && primitive != Primitive::print_line) continue;
    StringRef text;
    if (!getConstantStringInfo(call->getArgOperand(0), text)) {
      throw Failure(
          protocol::Status::invalid_source,
          "kernel '" + kernel.name + "' prints with a format that is not a string literal");
    }
    IRBuilder<> builder(call);
    // One call for the text and its newline, so that other threads' lines do not come between.
    Value* format =
        builder.CreateGlobalString(text.str() + (primitive == Primitive::print_line ? "\n" : ""));
    SmallVector<Value*> arguments(drop_begin(call->args()));
    Type* pointer = builder.getPtrTy();
    if (architecture == protocol::Architecture::cpu) {
      arguments.insert(arguments.begin(), format);
      auto* type = FunctionType::get(builder.getInt32Ty(), {pointer}, /*isVarArg=*/true);
      builder.CreateCall(kernel.module->getOrInsertFunction("printf", type), arguments);
    } else {
      SmallVector<Type*> types;
      for (const Value* argument : arguments) types.push_back(argument->getType());
      auto* layout = StructType::get(builder.getContext(), types);
      AllocaInst* packed =
          IRBuilder<>(&kernel.function->getEntryBlock().front()).CreateAlloca(layout);
      packed->setAlignment(Align(8));
      for (const auto [index, argument] : enumerate(arguments)) {
        builder.CreateStore(argument, builder.CreateStructGEP(layout, packed, index));
      }
      builder.CreateCall(
          kernel.module->getOrInsertFunction("vprintf", builder.getInt32Ty(), pointer, pointer),
          {format, packed});
    }
    call->eraseFromParent();
  }
}

}  // namespace ingot::compiler
