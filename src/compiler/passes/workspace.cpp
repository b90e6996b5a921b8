#include "compiler/calls/tidy_blocks.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {

using namespace llvm;

namespace {

constexpr StringLiteral kWorkspaceName = "ingot.workspace";

}  // namespace

void create_workspace(Compilation& compilation) {
  Module& module = compilation.module();
  if (!calls_primitive(module, Primitive::workspace)) return;
  // The library's code for other devices asks for other sizes.
  for (Function* function : defined_functions(module)) tidy_blocks(*function);
  compilation.optimizer.run(module, "globaldce");
  SmallVector<CallInst*> calls;
  std::uint64_t bytes = 0;
  for (Function* function : defined_functions(module)) {
    for (const auto& [call, primitive] : primitive_calls(*function)) {
      if (primitive != Primitive::workspace) continue;
      calls.push_back(call);
      bytes = std::max(bytes, cast<ConstantInt>(call->getArgOperand(0))->getZExtValue());
    }
  }
  if (calls.empty()) return;
  auto* memory = new GlobalVariable(
      module, ArrayType::get(Type::getInt8Ty(module.getContext()), alignTo(bytes, 32)),
      /*isConstant=*/false, GlobalValue::ExternalLinkage, nullptr, kWorkspaceName);
  memory->setSection(kThreadgroupSection);
  memory->setAlignment(Align(32));
  for (CallInst* call : calls) replace(*call, memory);
}

bool is_workspace(const GlobalVariable& global) { return global.getName() == kWorkspaceName; }

GlobalVariable* find_workspace(Module& module) {
  GlobalVariable* memory = module.getNamedGlobal(kWorkspaceName);
  if (memory) memory->removeDeadConstantUsers();
  return memory && !memory->use_empty() ? memory : nullptr;
}

}  // namespace ingot::compiler
