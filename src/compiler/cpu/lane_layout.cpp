#include "compiler/cpu/lane_layout.hpp"

#include <array>

#include "compiler/failure.hpp"
#include "compiler/ir/facts.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/lockstep/lockstep.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using protocol::kSimdWidth;
namespace {

constexpr std::array kLayoutNumbers =
    std::to_array<std::pair<llvm::StringLiteral, std::uint32_t LaneLayout::*>>({
        {"ingot.vector-width", &LaneLayout::width},
        {"ingot.workspace-bytes", &LaneLayout::workspace_bytes},
        {"ingot.cache-mask-bytes", &LaneLayout::cache_mask_bytes},
        {"ingot.cache-bytes", &LaneLayout::cache_bytes},
    });
constexpr std::array kLayoutFlags =
    std::to_array<std::pair<llvm::StringLiteral, bool LaneLayout::*>>({
        {"ingot.by-rows", &LaneLayout::by_rows},
        {"ingot.merges-groups", &LaneLayout::merges_groups},
        {"ingot.always-full", &LaneLayout::always_full},
        {"ingot.has-barriers", &LaneLayout::has_barriers},
        {"ingot.yields", &LaneLayout::yields},
    });

}  // namespace

VectorUnit describe_vector_unit(const Optimizer& host) {
  if (host.has_feature("avx512bw")) return {64, 1, true, true};
  if (host.has_feature("avx2")) return {32, 4, host.has_feature("fast-gather")};
  return {};
}

LaneLayout choose_lane_layout(const KernelModule& kernel, const protocol::LaunchShape& shape,
                              const VectorUnit& unit) {
  constexpr unsigned kNarrowest = 8;
  LaneLayout layout;
  layout.shape = shape;
  const auto uses = [&](llvm::function_ref<bool(Primitive)> kind) {
    return llvm::any_of(*kernel.module, [&](const llvm::Function& function) {
      const auto primitive = primitive_of(function);
      return primitive && !function.use_empty() && kind(*primitive);
    });
  };
  const auto is_used_threadgroup_memory = [&](const llvm::Value& object) {
    return kernel.is_threadgroup_memory(&object) && !object.use_empty();
  };
  if (const llvm::GlobalVariable* workspace = find_workspace(*kernel.module)) {
    layout.workspace_bytes = workspace->getValueType()->getArrayNumElements();
  }
  layout.yields = calls_primitive(*kernel.module, Primitive::yield);
  layout.has_barriers =
      layout.yields || calls_primitive(*kernel.module, Primitive::threadgroup_barrier);
  const bool cooperates = layout.has_barriers || uses(is_cross_lane) || uses(is_check) ||
                          lanes_may_share_memory(*kernel.module) ||
                          llvm::any_of(kernel.function->args(), is_used_threadgroup_memory) ||
                          llvm::any_of(kernel.module->globals(), is_used_threadgroup_memory);
  const bool sees_group = uses([](Primitive primitive) {
    return primitive == Primitive::thread_index || primitive == Primitive::local_id ||
           primitive == Primitive::group_id || primitive == Primitive::group_size;
  });

  if (cooperates) {
    // A vector has to be exactly a SIMD-group.
    layout.by_rows = shape.row_lanes == kSimdWidth;
  } else {
    // Two registers for each value hide latency, and leave room for several values.
    layout.width = std::max(2 * unit.register_bytes / 4, kNarrowest);
    layout.by_rows = shape.cpu.row_width >= kNarrowest || shape.one_row;
    layout.merges_groups = layout.by_rows && !sees_group;
    if (layout.by_rows && !layout.merges_groups) {
      layout.width = std::clamp(shape.cpu.row_width, kNarrowest, layout.width);
    }
  }
  layout.always_full = shape.whole && (!layout.by_rows || shape.width_alignment >= layout.width);
  return layout;
}

std::uint64_t cache_offset(const LaneLayout& layout) {
  return llvm::alignTo(2 * kScratchMargin + protocol::kMaxThreadgroupBytes + layout.workspace_bytes,
                       protocol::kScratchAlignment);
}

void store_lane_layout(llvm::Module& module, const LaneLayout& layout) {
  for (const auto& [name, number] : kLayoutNumbers) set_fact(module, name, layout.*number);
  for (const auto& [name, flag] : kLayoutFlags) set_fact(module, name, layout.*flag);
}

LaneLayout lane_layout_of(const Compilation& compilation) {
  LaneLayout layout;
  layout.shape = compilation.target.shape;
  for (const auto& [name, number] : kLayoutNumbers) {
    layout.*number = fact(compilation.module(), name);
  }
  if (layout.width == 0) internal_error("this pass has to follow create-thread-function");
  for (const auto& [name, flag] : kLayoutFlags) layout.*flag = fact(compilation.module(), name);
  return layout;
}

}  // namespace ingot::compiler
