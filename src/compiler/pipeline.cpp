#include "compiler/pipeline.hpp"

#include "compiler/cpu/cpu.hpp"
#include "compiler/cuda/cuda.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {

protocol::Program compile_kernel(KernelModule& kernel, const protocol::Target& target) {
  const bool cuda = target.architecture == protocol::Architecture::cuda;
  // One thread's code is optimized as for a GPU on every device. That cost model knows that
  // branches diverge, so it avoids the transformations that keep lanes apart.
  const Optimizer optimizer = cuda ? cuda_optimizer(target) : Optimizer::for_cuda("sm_90", "");
  llvm::Module& module = *kernel.module;
  optimizer.adopt(module);
  finish_stage(module, "the front end");

  apply_metal_semantics(kernel, target.architecture);
  flatten(kernel, optimizer);
  optimizer.run(module, "function(sroa,instcombine<no-verify-fixpoint>)");
  finish_stage(module, "flattening");

  describe_memory(kernel);
  optimizer.run(module, "function(simplify)");
  expand_memory_intrinsics(*kernel.function);
  describe_memory(kernel);
  // Unrolling has put arrays in registers, which can give more loops constant bounds.
  optimizer.run(module, "function(simplify)");
  expand_memory_intrinsics(*kernel.function);
  resolve_unset_constants(kernel);
  lower_printing(kernel, target.architecture);
  finish_stage(module, "optimization");

  protocol::Program program;
  lay_out_arguments(kernel, target, program);
  if (cuda) {
    generate_ptx(kernel, target, optimizer, program);
  } else {
    generate_cpu_image(kernel, target, optimizer, program);
  }
  return program;
}

}  // namespace ingot::compiler
