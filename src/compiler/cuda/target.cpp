#include "compiler/target.hpp"

#include <array>

#include "compiler/compilation.hpp"
#include "compiler/cuda/cuda.hpp"
#include "compiler/cuda/warpgroups.hpp"

namespace ingot::compiler {

using namespace llvm;

namespace {

constexpr std::array kCudaPasses = {
    "prove-accesses",
    "expand-tile-products",
    "derive-lane-masks",
    "load-shuffled-words",
    "use-tensor-cores",
    "attach-bounds",
    "lower-warp-operations",
    "assign-address-spaces",
    "create-cuda-entry",
    "mark-array-loops",
    "optimize-for-cuda",
    "select-cuda-instructions",
    "batch-threadgroups",
    "request-rounds-early",
    "guard-cuda-accesses",
    "infer-alignment",
    "realign-loads",
    "add-aligned-paths",
    "protect-wrapping-indices",
    "await-earlier-kernel",
    "lower-warpgroups",
    "copy-past-registers",
    "use-async-copies",
    "stagger-accesses",
    "sink-tile-offsets",
    "merge-mutual-recursion",
    "unroll-recursion",
    "hide-fixed-addresses",
    "separate-shared-routines",
    "name-entry",
};

class CudaTarget final : public CodeTarget {
 public:
  [[nodiscard]] Traits traits(const protocol::Target& target) const override {
    const std::uint32_t launched = target.shape.cuda.max_threads;
    // Renumbering the lanes of a partial warp for tensor cores would leave gaps among its threads.
    const bool multiplies = has_tensor_cores(target) && target.shape.whole &&
                            !is_contained(target.disabled_passes, "use-tensor-cores");
    // A warpgroup's sums need more registers than the threads of a larger block have.
    constexpr std::uint32_t kMostWarpgroupThreads = 256;
    return {.is_gpu = true,
            .has_tensor_cores = multiplies,
            .has_warpgroups = multiplies && has_warpgroups(target) && launched != 0 &&
                              launched <= kMostWarpgroupThreads,
            .most_threads = launched == 0 ? protocol::kMaxThreadsPerThreadgroup : launched};
  }

  [[nodiscard]] ArrayRef<const char*> passes() const override { return kCudaPasses; }

  [[nodiscard]] Optimizer thread_optimizer(const protocol::Target& target) const override {
    return cuda_optimizer(target);
  }

  [[nodiscard]] std::string assembly(Compilation& compilation) const override {
    Module& module = compilation.module();
    return uses_warpgroups(module) ? warpgroup_optimizer().assembly(module)
                                   : CodeTarget::assembly(compilation);
  }

  void generate_code(Compilation& compilation) const override {
    compilation.program.code = assembly(compilation);
  }
};

}  // namespace

const CodeTarget& cuda_target() {
  static const CudaTarget target;
  return target;
}

}  // namespace ingot::compiler
