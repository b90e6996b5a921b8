#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/Utils/Local.h>

#include "compiler/cpu/prepare/prepare.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// A header phi and the values through which it advances, inner loops included.
class Induction {
 public:
  Induction(const LaneAnalysis& analysis, const Loop& loop, PHINode& phi)
      : analysis_(analysis),
        loop_(loop),
        phi_(phi),
        start_(phi.getIncomingValueForBlock(loop.getLoopPreheader())) {}

  bool is_worth_splitting() {
    const bool pointer = phi_.getType()->isPointerTy();
    const bool patterned = phi_.getType()->isIntegerTy() && !analysis_.shape(start_).is_varying();
    members_.insert(&phi_);
    return !analysis_.is_scalar(&phi_) && (pointer || patterned) &&
           gather(phi_.getIncomingValueForBlock(loop_.getLoopLatch()));
  }

  /// Leaves the members in place, unused.
  void split(DenseSet<Value*>& replaced) {
    SmallVector<Value*> sums;
    for (Instruction* member : members_) {
      Value* distance = distance_of(member);
      IRBuilder<> builder(member->getContext());
      builder.SetInsertPoint(*member->getInsertionPointAfterDef());
      sums.push_back(member->getType()->isPointerTy() ? builder.CreatePtrAdd(start_, distance)
                                                      : builder.CreateAdd(start_, distance));
    }
    for (const auto [member, sum] : zip(members_, sums)) member->replaceAllUsesWith(sum);
    replaced.insert_range(members_);
  }

 private:
  /// Which operand the instruction adds something uniform to.
  [[nodiscard]] std::optional<unsigned> advanced_operand(const Instruction& step) const {
    const auto uniform = [&](const Value* value) { return analysis_.is_uniform(value); };
    const bool adds = step.getOpcode() == Instruction::Add;
    if (adds && uniform(step.getOperand(0))) return 1;
    if ((adds || step.getOpcode() == Instruction::Sub || isa<GetElementPtrInst>(step)) &&
        all_of(drop_begin(step.operands()), uniform)) {
      return 0;
    }
    return std::nullopt;
  }

  bool gather(Value* value) {
    auto* member = dyn_cast<Instruction>(value);
    if (!member || !loop_.contains(member)) return false;
    if (!members_.insert(member)) return true;
    if (auto* phi = dyn_cast<PHINode>(member)) {
      return phi->getParent() != loop_.getHeader() && !analysis_.is_join(phi->getParent()) &&
             all_of(phi->incoming_values(), [&](Value* incoming) { return gather(incoming); });
    }
    const auto operand = advanced_operand(*member);
    return operand && gather(member->getOperand(*operand));
  }

  Value* distance_of(Value* value) {
    Type* type =
        phi_.getType()->isPointerTy() ? Type::getInt64Ty(phi_.getContext()) : phi_.getType();
    if (value == start_) return Constant::getNullValue(type);
    if (Value* known = distances_.lookup(value)) return known;
    auto* member = cast<Instruction>(value);
    IRBuilder<> builder(member);
    if (auto* phi = dyn_cast<PHINode>(member)) {
      PHINode* counter = builder.CreatePHI(type, phi->getNumIncomingValues());
      distances_[member] = counter;
      for (const auto [incoming, block] : zip(phi->incoming_values(), phi->blocks())) {
        counter->addIncoming(distance_of(incoming), block);
      }
      return counter;
    }
    const unsigned operand = *advanced_operand(*member);
    Value* before = distance_of(member->getOperand(operand));
    Value* step = isa<GetElementPtrInst>(member)
                      ? emitGEPOffset(&builder, member->getDataLayout(), member, true)
                      : member->getOperand(1 - operand);
    return distances_[member] = member->getOpcode() == Instruction::Sub
                                    ? builder.CreateSub(before, step)
                                    : builder.CreateAdd(before, step);
  }

  const LaneAnalysis& analysis_;
  const Loop& loop_;
  PHINode& phi_;
  Value* start_;
  SetVector<Instruction*> members_;
  DenseMap<Value*, Value*> distances_;
};

void split_inductions_in(const LaneAnalysis& analysis) {
  SmallVector<std::pair<const Loop*, PHINode*>> candidates;
  for (const Loop* loop : analysis.tree().loops().getLoopsInPreorder()) {
    for (PHINode& phi : loop->getHeader()->phis()) candidates.emplace_back(loop, &phi);
  }
  DenseSet<Value*> replaced;
  for (const auto [loop, phi] : candidates) {
    if (replaced.contains(phi)) continue;
    if (Induction induction(analysis, *loop, *phi); induction.is_worth_splitting()) {
      induction.split(replaced);
    }
  }
}

}  // namespace

void split_inductions(Compilation& compilation) {
  const KernelLanes lanes = analyse_vectors(compilation);
  for (Function* thread : defined_functions(compilation.module())) {
    split_inductions_in(lanes.analyse(*thread));
  }
}

}  // namespace ingot::compiler
