#include "compiler/target.hpp"

#include <llvm/IR/Module.h>

#include <array>

#include "compiler/compilation.hpp"

namespace ingot::compiler {

using namespace llvm;

namespace {

/// The passes only find out what the kernel does with its arguments.
class AppleTarget final : public CodeTarget {
 public:
  [[nodiscard]] Traits traits(const protocol::Target& /*target*/) const override {
    return {.runs_in_lockstep = true, .compiles_source = true};
  }

  [[nodiscard]] ArrayRef<const char*> passes() const override {
    static constexpr std::array kPasses = {"lay-out-threadgroup-memory"};
    return kPasses;
  }
};

}  // namespace

void CodeTarget::emit_print(IRBuilderBase& builder, Value* format, ArrayRef<Value*> values) const {
  Function& function = *builder.GetInsertBlock()->getParent();
  SmallVector<Type*> types;
  for (const Value* value : values) types.push_back(value->getType());
  auto* layout = StructType::get(builder.getContext(), types);
  AllocaInst* packed = IRBuilder<>(&function.getEntryBlock().front()).CreateAlloca(layout);
  packed->setAlignment(Align(8));
  for (const auto [index, value] : enumerate(values)) {
    builder.CreateStore(value, builder.CreateStructGEP(layout, packed, index));
  }
  Type* pointer = builder.getPtrTy();
  builder.CreateCall(
      function.getParent()->getOrInsertFunction("vprintf", builder.getInt32Ty(), pointer, pointer),
      {format, packed});
}

std::string CodeTarget::assembly(Compilation& compilation) const {
  return compilation.machine().assembly(compilation.module());
}

const CodeTarget& code_target_for(protocol::Architecture architecture) {
  static const AppleTarget apple;
  switch (architecture) {
    case protocol::Architecture::cpu: return cpu_target();
    case protocol::Architecture::cuda: return cuda_target();
    case protocol::Architecture::metal: return apple;
  }
  llvm_unreachable("unknown architecture");
}

}  // namespace ingot::compiler
