#include "compiler/pipeline.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/cpu/cpu.hpp"
#include "compiler/cuda/cuda.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/sanitize/sanitize.hpp"

namespace ingot::compiler {
namespace {

/// Returns the program without its code.
protocol::Program optimize(KernelModule& kernel, const protocol::Target& target,
                           const Optimizer& optimizer) {
  llvm::Module& module = *kernel.module;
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
  check_memory_limits(kernel);
  if (!target.checked && add_unit_stride_version(kernel)) {
    describe_memory(kernel);
    optimizer.run(module, "function(instcombine<no-verify-fixpoint>,simplifycfg,early-cse)");
  }
  lower_printing(kernel, target.architecture);
  finish_stage(module, "optimization");

  protocol::Program program;
  lay_out_arguments(kernel, target, program);
  return program;
}

/// A checked kernel takes and refuses the same launches as the plain one, whose optimized form
/// decides which arguments, constants and threadgroup variables count.
protocol::Program compile_checked(KernelModule& kernel, const protocol::Target& target,
                                  const Optimizer& optimizer) {
  KernelModule plain{.name = kernel.name,
                     .module = llvm::CloneModule(*kernel.module),
                     .bindings = kernel.bindings,
                     .unset_constants = kernel.unset_constants,
                     .max_threads = kernel.max_threads,
                     .source_line = {}};
  plain.function = plain.module->getFunction(kernel.function->getName());
  llvm::StripDebugInfo(*plain.module);
  protocol::Program program = optimize(plain, target, optimizer);
  lay_out_threadgroup_memory(plain, program);
  const std::uint32_t declared_bytes = program.static_threadgroup_bytes;

  program.checks = instrument(kernel, optimizer);
  generate_cpu_image(kernel, target, optimizer, program);
  program.static_threadgroup_bytes = declared_bytes;
  return program;
}

}  // namespace

protocol::Program compile_kernel(KernelModule& kernel, const protocol::Target& target) {
  const bool cuda = target.architecture == protocol::Architecture::cuda;
  // One thread's code is optimized as for a GPU on every device. That cost model knows that
  // branches diverge, so it avoids the transformations that keep lanes apart.
  const Optimizer optimizer = cuda ? cuda_optimizer(target) : Optimizer::for_cuda("sm_90", "");
  llvm::Module& module = *kernel.module;
  optimizer.adopt(module);
  finish_stage(module, "the front end");

  apply_metal_semantics(kernel, target.architecture);
  if (target.checked) return compile_checked(kernel, target, optimizer);
  protocol::Program program = optimize(kernel, target, optimizer);
  if (cuda) {
    generate_ptx(kernel, target, optimizer, program);
  } else if (target.architecture == protocol::Architecture::metal) {
    // Apple's compiler makes the code. What the kernel does with its arguments is known by now.
    lay_out_threadgroup_memory(kernel, program);
  } else {
    generate_cpu_image(kernel, target, optimizer, program);
  }
  return program;
}

}  // namespace ingot::compiler
