// The globals that have no definition: unset function constants and threadgroup variables.
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Constants.h>

#include "compiler/failure.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

bool in_use(const GlobalVariable& global) {
  global.removeDeadConstantUsers();
  return !global.use_empty();
}

}  // namespace

void resolve_unset_constants(KernelModule& kernel) {
  std::string missing;
  for (const auto& [constant, symbol, guarded] : kernel.unset_constants) {
    GlobalVariable* global = kernel.module->getNamedGlobal(symbol);
    if (!global || !in_use(*global)) continue;
    if (!guarded) {
      missing += (missing.empty() ? "'" : ", '") + constant.name + "' (index " +
                 std::to_string(constant.index) + ")";
    }
    global->setInitializer(Constant::getNullValue(global->getValueType()));
    global->setLinkage(GlobalValue::InternalLinkage);
    global->setConstant(true);
  }
  if (!missing.empty()) {
    throw Failure(protocol::Status::missing_constant,
                  "kernel '" + kernel.name + "' needs a value for function constant " + missing);
  }
  for (const GlobalVariable& global : kernel.module->globals()) {
    if (global.isDeclaration() && global.getSection() != kThreadgroupSection && in_use(global)) {
      throw Failure(protocol::Status::invalid_source, "kernel '" + kernel.name + "' uses '" +
                                                          demangle(global.getName()) +
                                                          "', which is never defined");
    }
  }
}

SmallVector<ThreadgroupVariable> lay_out_threadgroup_memory(KernelModule& kernel,
                                                            protocol::Program& program) {
  // Kernels read arrays through wider vector types, and the GPU faults on a misaligned access.
  constexpr std::uint64_t kVectorBytes = 16;
  const DataLayout& layout = kernel.module->getDataLayout();
  SmallVector<ThreadgroupVariable> variables;
  for (GlobalVariable& global : kernel.module->globals()) {
    if (!is_threadgroup_variable(&global) || is_workspace(global) || !in_use(global)) continue;
    const std::uint64_t bytes = layout.getTypeAllocSize(global.getValueType());
    const Align natural(std::clamp<std::uint64_t>(bit_floor(bytes), 1, kVectorBytes));
    global.setAlignment(std::max(global.getAlign().valueOrOne(), natural));
    variables.push_back({&global, 0});
  }
  llvm::sort(variables, [](const ThreadgroupVariable& left, const ThreadgroupVariable& right) {
    return *left.global->getAlign() > *right.global->getAlign();
  });

  std::uint64_t end = 0;
  for (auto& [global, offset] : variables) {
    end = alignTo(end, *global->getAlign());
    offset = end;
    end += layout.getTypeAllocSize(global->getValueType());
  }
  if (end > protocol::kMaxThreadgroupBytes) {
    throw Failure(protocol::Status::limit_exceeded,
                  "kernel '" + kernel.name + "' declares " + std::to_string(end) +
                      " bytes of threadgroup memory; the limit is " +
                      std::to_string(protocol::kMaxThreadgroupBytes));
  }
  program.static_threadgroup_bytes = alignTo(end, kVectorBytes);
  return variables;
}

void count_threadgroup_memory(Compilation& compilation) {
  lay_out_threadgroup_memory(compilation.kernel, compilation.program);
}

}  // namespace ingot::compiler
