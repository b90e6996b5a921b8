#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include <vector>

namespace ingot::compiler {

/// The dominator tree, with each loop standing as one node among its surroundings. Running a node
/// and then its children in order visits every block after all its predecessors, so lanes that part
/// meet again as early as they can. Needs `canonicalize_control_flow`.
class ControlTree {
 public:
  struct Node {
    llvm::BasicBlock* block = nullptr;  ///< For a loop, its header.
    llvm::Loop* loop = nullptr;         ///< Set on a node that stands for a whole loop.
    llvm::Loop* level = nullptr;        ///< The loop whose body this node is directly in.
    const Node* parent = nullptr;       ///< For a header, its loop's node.
    /// In topological order. A loop's children are what follows it, not its body.
    llvm::SmallVector<const Node*, 2> children;
    unsigned order = 0;
  };

  /// Where lanes go when they leave a node by different edges, up to where they are together again.
  struct Spread {
    llvm::SmallVector<const Node*> apart;  ///< Nodes that only some of them pass through.
    llvm::SmallVector<const Node*> joins;  ///< Nodes that they enter by different edges.
    const Node* meeting =
        nullptr;  ///< Null if some may leave the enclosing loop's iteration first.
  };

  explicit ControlTree(llvm::Function& function);

  [[nodiscard]] const Node& node(const llvm::BasicBlock* block) const;
  [[nodiscard]] const Node& node(const llvm::Loop* loop) const;
  /// Each block, after all its predecessors but a loop's latch.
  [[nodiscard]] llvm::ArrayRef<llvm::BasicBlock*> blocks() const { return blocks_; }
  [[nodiscard]] const llvm::LoopInfo& loops() const { return loops_; }
  [[nodiscard]] const llvm::DominatorTree& dominators() const { return dominators_; }

  [[nodiscard]] Spread spread(const Node& origin) const;
  /// Whether every lane that runs a node's parent goes on to the node in the same iteration.
  [[nodiscard]] bool always_follows_parent(const Node& node) const;

 private:
  /// The node that an edge to `target` enters, or null if the edge ends an iteration of `level`.
  [[nodiscard]] const Node* entered(const llvm::BasicBlock* target, const llvm::Loop* level) const;

  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  std::vector<llvm::BasicBlock*> blocks_;
  llvm::DenseMap<const llvm::BasicBlock*, unsigned> order_;
  std::vector<Node> block_nodes_;
  std::vector<Node> loop_nodes_;  ///< At their headers' positions.
};

}  // namespace ingot::compiler
