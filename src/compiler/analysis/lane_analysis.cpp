#include "compiler/analysis/lane_analysis.hpp"

#include <llvm/IR/Constants.h>

namespace ingot::compiler {
using namespace llvm;

LaneAnalysis::LaneAnalysis(Function& function, unsigned width, Sources sources)
    : tree_(function), width_(width), sources_(std::move(sources)) {
  // Starts from the best case. Phis only ever lose facts, so this ends.
  for (bool changed = true; changed;) {
    changed = false;
    for (BasicBlock* block : tree_.blocks()) {
      for (Instruction& instruction : *block) changed |= update(instruction);
    }
  }
}

bool LaneAnalysis::update(Instruction& instruction) {
  if (const auto* branch = dyn_cast<BranchInst>(&instruction)) {
    const ControlTree::Node& node = tree_.node(branch->getParent());
    if (branch->isUnconditional() || diverges(node) || is_uniform(branch->getCondition())) {
      return false;
    }
    mark_divergent(node);
    return true;
  }
  if (instruction.getType()->isVoidTy()) return false;

  InferredShape inferred;
  if (const auto* phi = dyn_cast<PHINode>(&instruction)) {
    inferred.shape = phi_shape(*phi);
  } else if (auto known = sources_(instruction)) {
    inferred.shape = std::move(*known);
  } else {
    inferred = infer_shape(instruction, width_, [&](const Value* value) { return shape(value); });
  }
  const auto [slot, is_new] = shapes_.try_emplace(&instruction);
  const bool changed = is_new || slot->second.shape != inferred.shape;
  slot->second = std::move(inferred);
  return changed;
}

LaneShape LaneAnalysis::phi_shape(const PHINode& phi) const {
  if (is_join(phi.getParent())) return LaneShape::varying();
  std::optional<LaneShape> result;
  if (shapes_.contains(&phi)) result = shape(&phi);
  for (const Value* incoming : phi.incoming_values()) {
    if (isa<Instruction>(incoming) && !shapes_.contains(incoming)) continue;
    const LaneShape next = shape(incoming);
    // A guess can be checked only by recomputing it, and a phi cannot be recomputed.
    result = next.exact ? meet(result.value_or(next), next) : LaneShape::varying();
  }
  return *result;
}

void LaneAnalysis::mark_divergent(const ControlTree::Node& node) {
  if (!divergent_.insert(&node).second) return;
  if (node.loop) {
    SmallVector<BasicBlock*> exits;
    node.loop->getUniqueExitBlocks(exits);
    joins_.insert_range(exits);
  }
  const ControlTree::Spread spread = tree_.spread(node);
  for (const ControlTree::Node* join : spread.joins) joins_.insert(join->block);
  for (const ControlTree::Node* apart : spread.apart) {
    // Further down, a node inherits its parent's lanes.
    if (tree_.dominators().dominates(apart->parent->block, node.block)) partial_.insert(apart);
  }
  if (!spread.meeting && node.level) mark_divergent(tree_.node(node.level));
}

bool LaneAnalysis::is_divergent_header(const ControlTree::Node& node) const {
  return node.parent && node.parent->loop && node.parent->block == node.block &&
         diverges(*node.parent);
}

bool LaneAnalysis::has_all_lanes(const ControlTree::Node& node) const {
  return !node.parent ||
         (!is_partial(node) && !is_divergent_header(node) && has_all_lanes(*node.parent));
}

LaneShape LaneAnalysis::shape(const Value* value) const {
  if (const auto found = shapes_.find(value); found != shapes_.end()) return found->second.shape;
  if (const auto* integer = dyn_cast<ConstantInt>(value)) {
    return LaneShape::uniform(width_, integer->isZero()
                                          ? LaneShape::kAligned
                                          : std::min(integer->getValue().countr_zero(), 63U));
  }
  if (isa<Instruction>(value)) return LaneShape::varying();
  return sources_(*value).value_or(LaneShape::uniform(width_));
}

std::optional<Speculation> LaneAnalysis::speculation(const Value* value) const {
  const auto found = shapes_.find(value);
  return found == shapes_.end() ? std::nullopt : found->second.speculation;
}

bool LaneAnalysis::is_scalar(const Value* value) const {
  const LaneShape known = shape(value);
  return known.run == width_ && known.exact;
}

bool LaneAnalysis::is_uniform(const Value* value) const {
  return is_scalar(value) && shape(value).offsets.empty();
}

}  // namespace ingot::compiler
