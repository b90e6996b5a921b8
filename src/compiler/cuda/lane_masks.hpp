#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Instructions.h>

#include "compiler/analysis/lane_analysis.hpp"
#include "compiler/ir/optimizer.hpp"
#include "protocol/launch.hpp"

namespace ingot::compiler {

/// What a kernel's threadgroup barriers have to cope with.
enum class Barriers : std::uint8_t {
  aligned,         ///< All lanes of a warp arrive together.
  unaligned,       ///< Some may be on their way out of the kernel.
  counting_warps,  ///< Some may pass it by. Then barriers have masks too.
};

struct LaneMasks {
  /// For each cross-lane call, the lanes that run it together.
  llvm::DenseMap<const llvm::CallInst*, llvm::Value*> of_call;
  Barriers barriers = Barriers::aligned;
};

/// The function's control flow must be canonical, as `derive_lane_masks` leaves it if it has any
/// SIMD-group function.
LaneAnalysis analyse_warp(llvm::Function& function, const protocol::LaunchShape& shape);

/// Metal's SIMD-group functions act on the lanes that control flow brings to them, and lanes that
/// part meet again after the branch or loop. A warp promises neither, and `activemask` only tells
/// who happens to be there. So each divergent branch on the way takes a ballot, and the result
/// names the lanes that the `.sync` instructions below it wait for.
LaneMasks derive_lane_masks(llvm::Function& function, const protocol::LaunchShape& shape,
                            const Optimizer& optimizer);

}  // namespace ingot::compiler
