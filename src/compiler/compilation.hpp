#pragma once

#include <optional>

#include "compiler/ir/kernel_module.hpp"
#include "compiler/ir/optimizer.hpp"

namespace ingot::compiler {

/// What a pass works on. All that one pass tells the next is in the IR, so any of them can start
/// from a file.
class Compilation {
 public:
  Compilation(KernelModule compiled, protocol::Target wanted);

  KernelModule kernel;
  const protocol::Target target;
  /// For the code of one thread. That is optimized as for a GPU on every device, since that cost
  /// model knows that branches diverge and avoids the transformations that keep lanes apart.
  const Optimizer optimizer;
  /// What the runtime needs to know, as far as the passes have found it out.
  protocol::Program program;

  [[nodiscard]] llvm::Module& module() const { return *kernel.module; }
  /// For the target's own instructions: `optimizer` again on a GPU.
  const Optimizer& machine();

 private:
  std::optional<Optimizer> cpu_;
};

}  // namespace ingot::compiler
