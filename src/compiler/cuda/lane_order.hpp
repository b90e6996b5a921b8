#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/ir/facts.hpp"

namespace ingot::compiler {

/// Which SIMD lane each lane of a warp stands for. Apple's layout of an 8x8 matrix is that of the
/// tensor cores with three bits of the lane number rotated. A kernel that uses them numbers its
/// threads that way, so its matrices need no shuffling.
class LaneOrder {
 public:
  explicit LaneOrder(const llvm::Module& module) : rotated_(fact(module, kRotated)) {}

  static void rotate_for_tensor_cores(llvm::Module& module) { set_fact(module, kRotated, 1); }

  [[nodiscard]] bool is_natural() const { return !rotated_; }

  /// These leave the bits above the lane number as they are.
  llvm::Value* simd_lane(llvm::IRBuilderBase& builder, llvm::Value* warp_lane) const;
  llvm::Value* warp_lane(llvm::IRBuilderBase& builder, llvm::Value* simd_lane) const;
  /// From a bit for each lane of the warp to a bit for each SIMD lane.
  llvm::Value* simd_mask(llvm::IRBuilderBase& builder, llvm::Value* warp_mask) const;

 private:
  static constexpr llvm::StringLiteral kRotated = "ingot.rotated-lanes";

  bool rotated_;
};

}  // namespace ingot::compiler
