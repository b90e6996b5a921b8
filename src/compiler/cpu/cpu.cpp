#include "compiler/cpu/cpu.hpp"

#include "compiler/cpu/barriers.hpp"
#include "compiler/cpu/driver.hpp"
#include "compiler/cpu/image.hpp"
#include "compiler/cpu/prefetch.hpp"
#include "compiler/cpu/prepare/prepare.hpp"
#include "compiler/cpu/vectorize/vectorize.hpp"
#include "compiler/passes/early_exits.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {

void generate_cpu_image(KernelModule& kernel, const protocol::Target& target,
                        const Optimizer& scalar, protocol::Program& program) {
  llvm::Module& module = *kernel.module;
  const Optimizer host = Optimizer::for_cpu(target.processor);
  const VectorUnit unit = describe_vector_unit(host);

  scalar.run(module, "function(scalarizer<load-store>)");
  if (!target.checked) pace_reductions(kernel);
  const LaneLayout layout = choose_lane_layout(kernel, target.shape, unit);
  llvm::Function& thread = create_thread_function(kernel, target, layout, program);
  recompute_after_joins(thread);
  lower_arithmetic(thread);
  FrameSizes frame;
  frame.private_bytes = place_private_memory(thread, layout.width);
  scalar.run(module, "function(early-cse,instsimplify,adce)");
  canonicalize_control_flow(thread, scalar);

  const LaneAnalysis::Sources sources = thread_argument_shapes(layout, module.getContext());
  if (layout.has_barriers) {
    separate_early_exits(thread, LaneAnalysis(thread, layout.width, sources));
    canonicalize_control_flow(thread, scalar);
  }
  split_inductions(LaneAnalysis(thread, layout.width, sources));
  group_accesses(LaneAnalysis(thread, layout.width, sources));
  scalar.run(module, "function(dce)");
  frame.private_bytes = place_tiles(thread, unit, frame.private_bytes);
  finish_stage(module, "preparing for vectorization");

  llvm::Function& step =
      vectorize(thread, LaneAnalysis(thread, layout.width, sources), layout, unit);
  thread.eraseFromParent();
  host.adopt(module);
  host.run(module, "function(unreachableblockelim,mem2reg,instsimplify,adce,lcssa)");
  finish_stage(module, "vectorization");

  frame.saved_bytes = suspend_at_barriers(step);
  program.scratch_bytes = create_driver(step, layout, frame);
  finish_stage(module, "splitting at barriers");
  // `sink` moves the vector form of an index into the rare path that needs it.
  host.run(module,
           "function(sink,early-cse,jump-threading),always-inline,globaldce,constmerge,"
           "function(early-cse<memssa>,simplifycfg<no-speculate-blocks>,"
           "instcombine<no-verify-fixpoint>,jump-threading,adce,sink,loop-mssa(licm),"
           "early-cse<memssa>,dse,simplifycfg<no-speculate-blocks>)");
  prefetch_streams(*module.getFunction(kDriverName));
  finish_stage(module, "vector optimization");
  link_image(host.emit(module), kDriverName, program);
}

}  // namespace ingot::compiler
