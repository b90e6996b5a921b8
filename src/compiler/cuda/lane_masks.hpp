#pragma once

#include <llvm/IR/Instructions.h>

#include "compiler/analysis/kernel_lanes.hpp"
#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// What a kernel's threadgroup barriers have to cope with.
enum class Barriers : std::uint8_t {
  aligned,         ///< All lanes of a warp arrive together.
  unaligned,       ///< Some may be on their way out of the kernel.
  counting_warps,  ///< Some may pass it by. Then barriers have masks too.
};

/// These three give what `derive_lane_masks` has found.
Barriers barriers_of(const llvm::Module& module);
/// Whether anything depends on a warp being a SIMD-group.
bool uses_warps(const llvm::Module& module);
/// The lanes that run a cross-lane call together.
llvm::Value* lane_mask_of(const llvm::CallInst& call);

/// Control flow must be canonical, as `derive_lane_masks` leaves it if the kernel has any
/// SIMD-group function.
KernelLanes analyse_warps(const Compilation& compilation);

/// Metal's SIMD-group functions act on the lanes that control flow brings to them, and lanes that
/// part meet again after the branch or loop. A warp promises neither, and `activemask` only tells
/// who happens to be there. So each divergent branch on the way takes a ballot, and the result
/// names the lanes that the `.sync` instructions below it wait for. A function that the kernel
/// calls gets the lanes that call it as a parameter.
///
///     %sum = call float @__ingot_simd_reduce_fadd(float %x) [ "ingot.lanes"(i32 %ballot) ]
void derive_lane_masks(Compilation& compilation);

}  // namespace ingot::compiler
