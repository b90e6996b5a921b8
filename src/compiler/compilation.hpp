#pragma once

#include <optional>

#include "compiler/ir/kernel_module.hpp"
#include "compiler/ir/optimizer.hpp"
#include "compiler/target.hpp"

namespace ingot::compiler {

/// What a pass works on. All that one pass tells the next is in the IR, so any of them can start
/// from a file.
class Compilation {
 public:
  Compilation(KernelModule compiled, protocol::Target wanted, protocol::Insight shown = {});

  KernelModule kernel;
  const protocol::Target target;
  const protocol::Insight insight;
  const CodeTarget& device;
  const CodeTarget::Traits traits;
  /// For the code of one thread.
  const Optimizer optimizer;
  /// What the runtime needs to know, as far as the passes have found it out.
  protocol::Program program;
  protocol::Commentary commentary;

  [[nodiscard]] llvm::Module& module() const { return *kernel.module; }
  /// For the target's own instructions: `optimizer` again on a GPU.
  const Optimizer& machine();

 private:
  std::optional<Optimizer> machine_;
};

}  // namespace ingot::compiler
