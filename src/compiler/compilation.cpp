#include "compiler/compilation.hpp"

namespace ingot::compiler {

Compilation::Compilation(KernelModule compiled, protocol::Target wanted, protocol::Insight shown)
    : kernel(std::move(compiled)),
      target(std::move(wanted)),
      insight(shown),
      device(code_target_for(target.architecture)),
      traits(device.traits(target)),
      optimizer(device.thread_optimizer(target)) {}

const Optimizer& Compilation::machine() {
  if (machine_) return *machine_;
  std::optional<Optimizer> own = device.machine(target);
  return own ? machine_.emplace(std::move(*own)) : optimizer;
}

}  // namespace ingot::compiler
