#include "compiler/compilation.hpp"

#include "compiler/cuda/cuda.hpp"

namespace ingot::compiler {

Compilation::Compilation(KernelModule compiled, protocol::Target wanted)
    : kernel(std::move(compiled)),
      target(std::move(wanted)),
      optimizer(target.architecture == protocol::Architecture::cuda
                    ? cuda_optimizer(target)
                    : Optimizer::for_cuda("sm_90", "")) {}

const Optimizer& Compilation::machine() {
  if (target.architecture == protocol::Architecture::cuda) return optimizer;
  if (!cpu_) cpu_.emplace(Optimizer::for_cpu(target.processor));
  return *cpu_;
}

}  // namespace ingot::compiler
