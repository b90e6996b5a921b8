#include "compiler/registry.hpp"

#include <array>

#include "compiler/bounds/passes.hpp"
#include "compiler/calls/calls.hpp"
#include "compiler/cpu/barriers.hpp"
#include "compiler/cpu/conversions.hpp"
#include "compiler/cpu/driver.hpp"
#include "compiler/cpu/prefetch.hpp"
#include "compiler/cpu/prepare/prepare.hpp"
#include "compiler/cpu/short_integers.hpp"
#include "compiler/cpu/vectorize/vectorize.hpp"
#include "compiler/cuda/address_spaces.hpp"
#include "compiler/cuda/aligned_paths.hpp"
#include "compiler/cuda/array_loops.hpp"
#include "compiler/cuda/async_copies.hpp"
#include "compiler/cuda/bank_conflicts.hpp"
#include "compiler/cuda/batching.hpp"
#include "compiler/cuda/direct_copies.hpp"
#include "compiler/cuda/early_requests.hpp"
#include "compiler/cuda/early_start.hpp"
#include "compiler/cuda/entry.hpp"
#include "compiler/cuda/guards.hpp"
#include "compiler/cuda/instructions.hpp"
#include "compiler/cuda/lane_masks.hpp"
#include "compiler/cuda/shared_routines.hpp"
#include "compiler/cuda/shuffled_loads.hpp"
#include "compiler/cuda/tensor_cores.hpp"
#include "compiler/cuda/tile_addresses.hpp"
#include "compiler/cuda/warp_operations.hpp"
#include "compiler/cuda/warpgroups.hpp"
#include "compiler/cuda/wrapping_indices.hpp"
#include "compiler/failure.hpp"
#include "compiler/insight/insight.hpp"
#include "compiler/ir/entry_name.hpp"
#include "compiler/lockstep/lockstep.hpp"
#include "compiler/passes/llvm_passes.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/sanitize/sanitize.hpp"

namespace ingot::compiler {
namespace {

/// Lets a pass take only what it needs: the kernel, or each of its functions in turn.
template <auto kPass>
void run(Compilation& compilation) {
  if constexpr (std::is_invocable_v<decltype(kPass), llvm::Function&>) {
    for (llvm::Function* function : defined_functions(compilation.module())) kPass(*function);
  } else if constexpr (std::is_invocable_v<decltype(kPass), KernelModule&>) {
    kPass(compilation.kernel);
  } else {
    kPass(compilation);
  }
}

using enum Role;

constexpr std::array kPasses = std::to_array<Pass>({
    // For every device.
    {"apply-metal-semantics", lowering, run<apply_metal_semantics>},
    {"define-behaviour", guarantee, run<define_behaviour>},
    {"inline-small-calls", optimization, run<inline_small_calls>},
    {"evaluate-initializers", lowering, run<evaluate_initializers>},
    {"lower-function-pointers", lowering, run<lower_function_pointers>},
    {"localize-globals", lowering, run<localize_globals>},
    {"peel-recursion", optimization, run<peel_recursion>},
    {"inline-large-calls", lowering, run<inline_large_calls>},
    {"specialize-calls", optimization, run<specialize_calls>},
    {"limit-recursion", lowering, run<limit_recursion>},
    {"merge-mutual-recursion", lowering, run<merge_mutual_recursion>},
    {"unroll-recursion", lowering, run<unroll_recursion>},
    {"simplify-calls", optimization, run<simplify_calls>},
    {"keep-locks-in-loops", guarantee, run<keep_locks_in_loops>},
    {"order-lanes", guarantee, run<order_lanes>},
    {"prove-accesses", optimization, run<prove_accesses>},
    {"attach-bounds", guarantee, run<attach_bounds>},
    {"promote-locals", optimization, run<promote_locals>},
    {"copy-bool-bytes", guarantee, run<copy_bool_bytes>},
    {"describe-memory", optimization, run<describe_memory>},
    {"simplify", optimization, run<simplify>},
    {"expand-copies", lowering, run<expand_copies>},
    {"resolve-constants", lowering, run<resolve_unset_constants>},
    {"check-memory-limits", guarantee, run<check_memory_limits>},
    {"version-unit-strides", optimization, run<version_unit_strides>},
    {"lower-printing", lowering, run<lower_printing>},
    {"lay-out-arguments", lowering, run<lay_out_arguments>},
    {"lay-out-threadgroup-memory", lowering, run<count_threadgroup_memory>},
    {"canonicalize-control-flow", lowering, run<canonicalize_functions>},
    {"name-entry", lowering, run<name_entry>},

    // For the sanitizer.
    {"describe-unchecked-kernel", lowering, run<describe_unchecked_kernel>},
    {"guard-subscripts", guarantee, run<guard_subscripts>},
    {"preserve-faults", lowering, run<preserve_faults>},
    {"settle-locals", lowering, run<settle_locals>},
    {"instrument-accesses", lowering, run<instrument_accesses>},
    {"finish-checks", lowering, run<finish_checks>},

    // For debuggers and profilers.
    {"inline-library", lowering, run<inline_library>},
    {"create-debugged-thread", lowering, run<create_debugged_thread>},
    {"explain-lines", optimization, run<explain_lines>},
    {"settle-lines", lowering, run<settle_lines>},

    // For CPUs.
    {"expand-tile-transposes", lowering, run<expand_tile_transposes>},
    {"scalarize", optimization, run<scalarize>},
    {"pace-reductions", guarantee, run<pace_reductions>},
    {"yield-in-waiting-loops", guarantee, run<yield_in_waiting_loops>},
    {"create-thread-function", lowering, run<create_thread_function>},
    {"recompute-after-joins", optimization, run<recompute_after_joins>},
    {"lower-arithmetic", lowering, run<lower_arithmetic>},
    {"place-private-memory", lowering, run<place_private_memory>},
    {"clean-up-thread", optimization, run<clean_up_thread>},
    {"separate-early-exits", guarantee, run<separate_cpu_exits>},
    {"split-inductions", optimization, run<split_inductions>},
    {"group-accesses", optimization, run<group_accesses>},
    {"place-tiles", lowering, run<place_tiles>},
    {"keep-shared-values", optimization, run<keep_shared_values>},
    {"bind-guards", lowering, run<bind_guards>},
    {"vectorize", lowering, run<vectorize>},
    {"widen-short-integers", optimization, run<widen_short_integers>},
    {"suspend-at-barriers", lowering, run<suspend_at_barriers>},
    {"create-driver", lowering, run<create_driver>},
    {"optimize-vectors", optimization, run<optimize_vectors>},
    {"prefetch-streams", optimization, run<prefetch_streams>},
    {"convert-at-accesses", optimization, run<convert_at_accesses>},

    // For NVIDIA's GPUs.
    {"expand-tile-products", lowering, run<choose_tile_products>},
    {"derive-lane-masks", lowering, run<derive_lane_masks>},
    {"load-shuffled-words", optimization, run<load_shuffled_words>},
    {"use-tensor-cores", optimization, run<use_tensor_cores>},
    {"lower-warp-operations", lowering, run<lower_warp_operations>},
    {"assign-address-spaces", optimization, run<assign_address_spaces>},
    {"create-cuda-entry", lowering, run<create_cuda_entry>},
    {"mark-array-loops", optimization, run<mark_array_loops>},
    {"optimize-for-cuda", optimization, run<optimize_for_cuda>},
    {"select-cuda-instructions", lowering, run<select_cuda_instructions>},
    {"batch-threadgroups", optimization, run<batch_threadgroups>},
    {"request-rounds-early", optimization, run<request_rounds_early>},
    {"guard-cuda-accesses", lowering, run<guard_cuda_accesses>},
    {"infer-alignment", optimization, run<infer_alignment>},
    {"realign-loads", optimization, run<realign_loads>},
    {"add-aligned-paths", optimization, run<add_aligned_paths>},
    {"stagger-accesses", optimization, run<stagger_accesses>},
    {"sink-tile-offsets", optimization, run<sink_tile_offsets>},
    {"protect-wrapping-indices", guarantee, run<protect_wrapping_indices>},
    {"await-earlier-kernel", optimization, run<await_earlier_kernel>},
    {"copy-past-registers", optimization, run<copy_past_registers>},
    {"use-async-copies", lowering, run<use_async_copies>},
    {"lower-warpgroups", lowering, run<lower_warpgroups>},
    {"hide-fixed-addresses", lowering, run<hide_fixed_addresses>},
    {"separate-shared-routines", guarantee, run<separate_shared_routines>},
});

}  // namespace

llvm::ArrayRef<Pass> all_passes() { return kPasses; }

const Pass& find_pass(llvm::StringRef name) {
  const auto* found = std::ranges::find(kPasses, name, &Pass::name);
  if (found != kPasses.end()) return *found;
  const Pass nearest = std::ranges::min(
      kPasses, {}, [&](const Pass& pass) { return name.edit_distance(pass.name); });
  throw Failure(
      protocol::Status::invalid_option,
      "there is no pass '" + name.str() + "'; the nearest is '" + nearest.name.str() + "'");
}

}  // namespace ingot::compiler
