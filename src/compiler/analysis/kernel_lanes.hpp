#pragma once

#include "compiler/analysis/lane_analysis.hpp"
#include "protocol/launch.hpp"

namespace ingot::compiler {

/// How positions differ between the lanes of a SIMD-group, while they are still calls.
LaneAnalysis::Sources geometry_shapes(const protocol::LaunchShape& shape);

/// `LaneAnalysis` across calls. A parameter keeps the pattern that all its arguments have, if lane
/// 0 then tells every lane's value. Control flow has to be canonical in every function.
class KernelLanes {
 public:
  KernelLanes(llvm::Module& module, unsigned width, LaneAnalysis::Sources sources);

  [[nodiscard]] LaneAnalysis analyse(llvm::Function& function) const;
  /// Whether all the lanes that started the kernel call the function together, if any does.
  [[nodiscard]] bool has_all_lanes(const llvm::Function& function) const {
    return !partial_.contains(&function);
  }
  [[nodiscard]] LaneShape shape(const llvm::Argument& parameter) const;

 private:
  /// Returns whether anything that was known has been lost.
  bool note_calls(llvm::Function& caller);

  unsigned width_;
  LaneAnalysis::Sources sources_;
  llvm::DenseMap<const llvm::Argument*, LaneShape> parameters_;
  llvm::DenseSet<const llvm::Function*> called_;
  llvm::DenseSet<const llvm::Function*> partial_;
};

}  // namespace ingot::compiler
