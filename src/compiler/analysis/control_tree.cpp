#include "compiler/analysis/control_tree.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>

#include <map>

namespace ingot::compiler {
using namespace llvm;
namespace {

SmallVector<BasicBlock*> targets_of(const ControlTree::Node& node) {
  SmallVector<BasicBlock*> targets;
  if (node.loop) {
    node.loop->getUniqueExitBlocks(targets);
  } else {
    append_range(targets, successors(node.block));
  }
  return targets;
}

}  // namespace

ControlTree::ControlTree(Function& function) : dominators_(function), loops_(dominators_) {
  append_range(blocks_, ReversePostOrderTraversal<Function*>(&function));
  block_nodes_.resize(blocks_.size());
  loop_nodes_.resize(blocks_.size());
  for (const auto [order, block] : enumerate(blocks_)) {
    order_[block] = order;
    Node* node = &block_nodes_[order];
    node->block = block;
    node->level = loops_.getLoopFor(block);
    node->order = order;
    if (loops_.isLoopHeader(block)) {
      Node& whole = loop_nodes_[order] = *node;
      whole.loop = node->level;
      whole.level = whole.loop->getParentLoop();
      node->parent = &whole;
      node = &whole;
    }
    if (block->isEntryBlock()) continue;

    const BasicBlock* dominator = dominators_[block]->getIDom()->getBlock();
    Node* parent = &block_nodes_[order_[dominator]];
    while (parent->level != node->level) parent = &loop_nodes_[order_[parent->level->getHeader()]];
    node->parent = parent;
    parent->children.push_back(node);
  }
}

const ControlTree::Node& ControlTree::node(const BasicBlock* block) const {
  return block_nodes_[order_.at(block)];
}

const ControlTree::Node& ControlTree::node(const Loop* loop) const {
  return loop_nodes_[order_.at(loop->getHeader())];
}

const ControlTree::Node* ControlTree::entered(const BasicBlock* target, const Loop* level) const {
  if (level && (target == level->getHeader() || !level->contains(target))) return nullptr;
  const Node& block = node(target);
  return block.level == level ? &block : block.parent;
}

ControlTree::Spread ControlTree::spread(const Node& origin) const {
  // Each edge out of the origin carries its own label downstream. Two labels make a join, which
  // then passes on a label of its own.
  struct Arrival {
    const Node* node;
    const void* label;
    bool joins = false;
  };
  std::map<unsigned, Arrival> frontier;
  bool escaped = false;
  const auto follow = [&](const BasicBlock* target, const void* label) {
    const Node* next = entered(target, origin.level);
    escaped |= next == nullptr;
    if (!next) return;
    Arrival& arrival = frontier.try_emplace(next->order, Arrival{next, label}).first->second;
    arrival.joins |= arrival.label != label;
  };
  for (const BasicBlock* target : targets_of(origin)) follow(target, target);

  Spread spread;
  while (!frontier.empty()) {
    const auto [node, label, joins] = frontier.extract(frontier.begin()).mapped();
    if (joins) spread.joins.push_back(node);
    if (frontier.empty() && !escaped) {
      spread.meeting = node;
      break;
    }
    spread.apart.push_back(node);
    for (const BasicBlock* target : targets_of(*node)) follow(target, joins ? node : label);
  }
  return spread;
}

bool ControlTree::always_follows_parent(const Node& node) const {
  return spread(*node.parent).meeting == &node;
}

}  // namespace ingot::compiler
