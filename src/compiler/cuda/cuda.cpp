#include "compiler/cuda/cuda.hpp"

#include <llvm/ADT/StringExtras.h>

#include <array>

#include "compiler/cuda/aligned_paths.hpp"
#include "compiler/cuda/array_loops.hpp"
#include "compiler/cuda/batching.hpp"
#include "compiler/cuda/early_start.hpp"
#include "compiler/cuda/entry.hpp"
#include "compiler/cuda/instructions.hpp"
#include "compiler/cuda/tensor_cores.hpp"
#include "compiler/cuda/warp_operations.hpp"
#include "compiler/cuda/wrapping_indices.hpp"
#include "compiler/failure.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
namespace {

struct Generation {
  unsigned architecture;
  unsigned ptx;
  unsigned driver;  ///< The first that takes this PTX version.
};

/// Newest first. The driver compiles PTX for any later device too.
constexpr std::array kGenerations = std::to_array<Generation>({
    {120, 87, 12080},
    {100, 87, 12080},
    {90, 78, 11080},
    {89, 78, 11080},
    {80, 77, 11070},
    {75, 77, 11070},
    {70, 77, 11070},
});

constexpr unsigned kAmpere = 80;
constexpr unsigned kHopper = 90;

const Generation& generation_of(const protocol::Target& target) {
  llvm::StringRef name = target.processor;
  unsigned architecture = 0;
  if (name.consume_front("sm_") && !name.consumeInteger(10, architecture)) {
    for (const Generation& generation : kGenerations) {
      if (generation.architecture <= architecture &&
          generation.driver <= target.cuda_driver_version) {
        return generation;
      }
    }
  }
  throw Failure(protocol::Status::limit_exceeded,
                "kernels need compute capability 7.0 and a driver for CUDA 11.7; this is " +
                    target.processor + " with driver " +
                    std::to_string(target.cuda_driver_version));
}

}  // namespace

Optimizer cuda_optimizer(const protocol::Target& target) {
  const Generation& generation = generation_of(target);
  return Optimizer::for_cuda("sm_" + std::to_string(generation.architecture),
                             "+ptx" + std::to_string(generation.ptx));
}

void generate_ptx(KernelModule& kernel, const protocol::Target& target, const Optimizer& optimizer,
                  protocol::Program& program) {
  llvm::Module& module = *kernel.module;
  const bool is_ampere = generation_of(target).architecture >= kAmpere;
  bool uses_tensor_cores = false;
  expand_tile_products(*kernel.function, [&](const llvm::CallInst& product) {
    // Renumbering the lanes of a partial warp would leave gaps among its threads.
    const bool suits = is_ampere && target.shape.whole && suits_tensor_cores(product);
    uses_tensor_cores |= suits;
    return suits;
  });
  const LaneOrder order(uses_tensor_cores);
  const LaneMasks masks = derive_lane_masks(*kernel.function, target.shape, optimizer);
  if (uses_tensor_cores) lower_to_tensor_cores(kernel, target.shape, masks);
  lower_warp_operations(*kernel.function, masks, order, /*has_redux=*/is_ampere);
  llvm::Function& entry = create_cuda_entry(kernel, target, !masks.of_call.empty(), order, program);
  finish_stage(module, "lowering for CUDA");

  mark_array_loops(entry);
  optimizer.run(
      module,
      "function(early-cse,infer-address-spaces,instcombine<no-verify-fixpoint>,simplifycfg,"
      "loop-mssa(licm),loop-unroll<O3>,sroa,instcombine<no-verify-fixpoint>,"
      "early-cse<memssa>,simplifycfg,adce,infer-alignment),globaldce");
  select_cuda_instructions(entry);
  optimizer.run(module, "function(early-cse,loop-mssa(licm))");
  if (!target.shape.brief && !target.shape.folded) {
    program.threadgroups_per_block = batch_threadgroups(entry);
    optimizer.run(module, "function(unreachableblockelim,mem2reg,early-cse,adce,simplifycfg)");
  }
  add_aligned_paths(entry);
  protect_wrapping_indices(entry);
  program.starts_early = target.shape.brief && generation_of(target).architecture >= kHopper;
  if (program.starts_early) {
    await_earlier_kernel(entry);
    optimizer.run(module, "function(instsimplify,dce)");
  }
  finish_stage(module, "CUDA optimization");
  // Every entry point has the same name, so this is how the runtime can name a kernel that faults.
  // PTX must be ASCII.
  program.code = "// kernel " + llvm::StringRef(kernel.name).take_while(llvm::isPrint).str() +
                 "\n" + optimizer.emit(module);
}

}  // namespace ingot::compiler
