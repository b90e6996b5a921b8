#include <array>

#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {

using namespace llvm;

namespace {

constexpr StringLiteral kWorkspaceName = "ingot.workspace";

constexpr StringLiteral kAhead = "ingot.ahead";

/// As a load and a store, it gets the guards and proofs of any other access.
void expand_copy(CallInst& call) {
  constexpr Align kAlignment = Align::Constant<16>();
  IRBuilder<> builder(&call);
  Value* bytes = builder.CreateAlignedLoad(FixedVectorType::get(builder.getInt32Ty(), 4),
                                           call.getArgOperand(1), kAlignment);
  builder.CreateAlignedStore(bytes, call.getArgOperand(0), kAlignment)
      ->setMetadata(kAhead, MDNode::get(call.getContext(), {}));
  call.eraseFromParent();
}

}  // namespace

void create_workspaces(Module& module) {
  std::array<SmallVector<CallInst*>, protocol::kMaxWorkspaces> calls;
  const auto number_at = [](const CallInst* call, unsigned operand) {
    return cast<ConstantInt>(call->getArgOperand(operand))->getZExtValue();
  };
  for (Function* function : defined_functions(module)) {
    for (const auto& [call, primitive] : primitive_calls(*function)) {
      if (primitive == Primitive::workspace) calls.at(number_at(call, 0)).push_back(call);
      if (primitive == Primitive::copy_ahead) expand_copy(*call);
    }
  }
  for (const auto& users : calls) {
    if (users.empty()) continue;
    std::uint64_t bytes = 0;
    for (const CallInst* call : users) bytes = std::max(bytes, number_at(call, 1));
    auto* memory = new GlobalVariable(
        module, ArrayType::get(Type::getInt8Ty(module.getContext()), bytes), /*isConstant=*/false,
        GlobalValue::ExternalLinkage, nullptr, kWorkspaceName);
    memory->setSection(kThreadgroupSection);
    memory->setAlignment(Align(32));
    for (CallInst* call : users) replace(*call, memory);
  }
}

bool may_arrive_later(const Instruction& store) { return store.hasMetadata(kAhead); }

bool is_workspace(const GlobalVariable& global) {
  return global.getName().starts_with(kWorkspaceName);
}

}  // namespace ingot::compiler
