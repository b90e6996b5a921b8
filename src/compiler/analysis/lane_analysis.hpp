#pragma once

#include <functional>

#include "compiler/analysis/control_tree.hpp"
#include "compiler/analysis/shape_rules.hpp"

namespace ingot::compiler {

/// How values and control flow differ between the lanes of a SIMD-group. The CPU back end uses it
/// to keep values scalar and memory accesses contiguous; the CUDA back end, to derive lane masks.
class LaneAnalysis {
 public:
  /// Gives the shape of the arguments and calls that the back end knows about.
  using Sources = std::function<std::optional<LaneShape>(const llvm::Value&)>;

  LaneAnalysis(llvm::Function& function, unsigned width, Sources sources);

  [[nodiscard]] const ControlTree& tree() const { return tree_; }
  [[nodiscard]] unsigned width() const { return width_; }

  [[nodiscard]] LaneShape shape(const llvm::Value* value) const;
  [[nodiscard]] std::optional<Speculation> speculation(const llvm::Value* value) const;
  /// Whether lane 0's value determines every lane's.
  [[nodiscard]] bool is_scalar(const llvm::Value* value) const;
  [[nodiscard]] bool is_uniform(const llvm::Value* value) const;

  /// Whether lanes may leave a block by different edges, or a loop by different edges or in
  /// different iterations.
  [[nodiscard]] bool diverges(const ControlTree::Node& node) const {
    return divergent_.contains(&node);
  }
  /// Whether lanes may enter a block by different edges or at different times.
  [[nodiscard]] bool is_join(const llvm::BasicBlock* block) const { return joins_.contains(block); }
  /// Whether some of the lanes that ran the node's parent may enter it while others do not.
  [[nodiscard]] bool is_partial(const ControlTree::Node& node) const {
    return partial_.contains(&node);
  }

  /// Whether a block is the header of a loop that lanes leave at different times.
  [[nodiscard]] bool is_divergent_header(const ControlTree::Node& node) const;
  /// Whether all the lanes that started the kernel run the node together, if any does.
  [[nodiscard]] bool has_all_lanes(const ControlTree::Node& node) const;

 private:
  bool update(llvm::Instruction& instruction);
  [[nodiscard]] LaneShape phi_shape(const llvm::PHINode& phi) const;
  void mark_divergent(const ControlTree::Node& node);

  ControlTree tree_;
  unsigned width_;
  Sources sources_;
  llvm::DenseMap<const llvm::Value*, InferredShape> shapes_;
  llvm::DenseSet<const ControlTree::Node*> divergent_;
  llvm::DenseSet<const ControlTree::Node*> partial_;
  llvm::DenseSet<const llvm::BasicBlock*> joins_;
};

}  // namespace ingot::compiler
