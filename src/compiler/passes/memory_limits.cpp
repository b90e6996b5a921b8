#include "compiler/failure.hpp"
#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/passes/passes.hpp"
#include "protocol/limits.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

void check(const KernelModule& kernel, std::uint64_t bytes, std::uint64_t limit, const char* what) {
  if (bytes <= limit) return;
  throw Failure(protocol::Status::limit_exceeded, "kernel '" + kernel.name + "' needs " +
                                                      std::to_string(bytes) + " bytes of " + what +
                                                      "; the limit is " + std::to_string(limit));
}

}  // namespace

void check_memory_limits(const KernelModule& kernel) {
  const DataLayout& layout = kernel.module->getDataLayout();
  const auto add = [](std::uint64_t& total, std::uint64_t bytes, MaybeAlign alignment) {
    total = SaturatingAdd(total, alignTo(bytes, alignment.valueOrOne()));
  };
  const std::uint64_t private_bytes = deepest_stack(*kernel.module, [&](Function& function) {
    std::uint64_t frame = 0;
    for (const AllocaInst* local : collect<AllocaInst>(function)) {
      if (const auto size = local->getAllocationSize(layout)) {
        add(frame, size->getFixedValue(), local->getAlign());
      }
    }
    return frame;
  });
  check(kernel, private_bytes, protocol::kMaxPrivateBytes, "private memory for each thread");

  std::uint64_t constant_bytes = 0;
  for (const GlobalVariable& global : kernel.module->globals()) {
    global.removeDeadConstantUsers();
    if (global.isDeclaration() || global.use_empty()) continue;
    add(constant_bytes, layout.getTypeAllocSize(global.getValueType()), global.getAlign());
  }
  check(kernel, constant_bytes, protocol::kMaxConstantDataBytes, "program-scope constants");
}

}  // namespace ingot::compiler
