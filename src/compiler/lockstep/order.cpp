#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/Dominators.h>

#include "compiler/ir/editing.hpp"
#include "compiler/ir/facts.hpp"
#include "compiler/ir/paths.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/lockstep/lockstep.hpp"
#include "compiler/lockstep/shared_accesses.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr StringLiteral kLanesShareMemory = "ingot.lanes-share-memory";

bool is_threadgroup_barrier(const Instruction& instruction) {
  return called_primitive(&instruction) == Primitive::threadgroup_barrier;
}

bool orders_lanes(const Instruction& instruction) {
  const auto primitive = called_primitive(&instruction);
  return primitive && (is_lane_barrier(*primitive) || primitive == Primitive::threadgroup_barrier);
}

/// Finds the instructions before which the lanes of one function have to be ordered.
class Ordering {
 public:
  Ordering(Function& function, ArrayRef<SharedAccess> accesses, const Compilation& compilation)
      : count_(accesses.size()),
        hazards_(function, accesses, compilation),
        dominators_(function),
        loops_(dominators_) {
    append_range(blocks_, ReversePostOrderTraversal<Function*>(&function));
    for (const auto [position, block] : enumerate(blocks_)) positions_[block] = position;
    for (const auto [number, access] : enumerate(accesses)) {
      numbers_[access.instruction].push_back(number);
    }
    for (BasicBlock* block : blocks_) order_after_branches(*block);
    while (order_straight_code()) {
    }
  }

  SetVector<Instruction*> places;
  bool has_hazard = false;

 private:
  Hazard hazard(unsigned first, unsigned second, bool has_looped) {
    const Hazard found = hazards_.between(first, second, has_looped);
    has_hazard |= found != Hazard::none;
    return found;
  }

  /// The accesses that some lanes may make and others not, on their way to the block.
  SmallVector<unsigned> accesses_apart(BasicBlock& join) const {
    const DomTreeNode* above = dominators_[&join]->getIDom();
    SmallSetVector<BasicBlock*, 8> region;
    const auto enter = [&](BasicBlock* from) {
      const Loop* loop = loops_.getLoopFor(from);
      for (; loop && !loop->contains(&join); loop = loop->getParentLoop()) {
        region.insert_range(loop->blocks());
      }
      if (dominators_.properlyDominates(above->getBlock(), from)) region.insert(from);
    };
    if (above) for_each(predecessors(&join), enter);
    SmallVector<unsigned> found;
    // NOLINTNEXTLINE(modernize-loop-convert): the set grows meanwhile.
    for (std::size_t next = 0; next < region.size(); ++next) {
      for (const Instruction& at : *region[next]) append_range(found, numbers_.lookup(&at));
      if (region[next] != &join) for_each(predecessors(region[next]), enter);
    }
    return found;
  }

  /// A call that all the lanes make keeps the optimizer from sending some of them past the block.
  void order_after_branches(BasicBlock& block) {
    const SmallVector<unsigned> before = accesses_apart(block);
    if (before.empty()) return;
    Instruction& start = *block.getFirstInsertionPt();
    for (const Instruction* later : reachable_before(start, is_threadgroup_barrier)) {
      for (const unsigned second : numbers_.lookup(later)) {
        const bool has_looped = !loops_.empty();
        if (any_of(before, [&](unsigned first) {
              return hazards_.between(first, second, has_looped) != Hazard::none;
            })) {
          if (hazards_.is_join(block) && !orders_lanes(start)) places.insert(&start);
          has_hazard = true;
          return;
        }
      }
    }
  }

  /// One round of a data-flow analysis, which returns whether it found anything new. Bit `i` is an
  /// access with no barrier since, and bit `count_ + i` one since which a loop has gone round too.
  bool order_straight_code() {
    bool changed = false;
    for (BasicBlock* block : blocks_) {
      BitVector pending(2 * count_);
      for (const BasicBlock* from : predecessors(block)) {
        const bool goes_back = positions_.lookup(from) >= positions_.at(block);
        for (const unsigned bit : pending_after_[from].set_bits()) {
          pending.set(goes_back ? bit % count_ + count_ : bit);
        }
      }
      for (Instruction& instruction : *block) changed |= step(instruction, pending);
      BitVector& known = pending_after_[block];
      changed |= pending.test(known);
      known |= pending;
    }
    return changed;
  }

  bool step(Instruction& instruction, BitVector& pending) {
    if (orders_lanes(instruction) || places.contains(&instruction)) pending.reset();
    const auto own = numbers_.find(&instruction);
    if (own == numbers_.end()) return false;
    const bool is_needed = any_of(pending.set_bits(), [&](unsigned bit) {
      return any_of(own->second, [&](unsigned second) {
        return hazard(bit % count_, second, bit >= count_) == Hazard::always;
      });
    });
    if (is_needed) {
      places.insert(&instruction);
      pending.reset();
    }
    for (const unsigned number : own->second) pending.set(number);
    return is_needed;
  }

  unsigned count_;
  Hazards hazards_;
  DominatorTree dominators_;
  LoopInfo loops_;
  SmallVector<BasicBlock*> blocks_;
  DenseMap<const BasicBlock*, std::size_t> positions_;
  DenseMap<const Instruction*, SmallVector<unsigned, 1>> numbers_;
  DenseMap<const BasicBlock*, BitVector> pending_after_;
};

/// The optimizer may have concluded that a function needs no other lanes.
void forget_effects(Function& function) {
  function.removeFnAttrs(
      AttributeMask().addAttribute(Attribute::Memory).addAttribute(Attribute::NoSync));
  function.setConvergent();
}

}  // namespace

void order_lanes(Compilation& compilation) {
  Module& module = compilation.module();
  for (Function* function : defined_functions(module)) {
    for (const auto& [call, primitive] : primitive_calls(*function)) {
      if (primitive == Primitive::order_lanes) call->eraseFromParent();
    }
  }
  bool has_hazard = false;
  for (const auto& [function, accesses] : find_shared_accesses(compilation)) {
    const Ordering ordering(*function, accesses, compilation);
    has_hazard |= ordering.has_hazard;
    for (Instruction* place : ordering.places) {
      IRBuilder<> builder(place);
      create_primitive_call(builder, Primitive::order_lanes, builder.getVoidTy(), {});
    }
  }
  set_fact(module, kLanesShareMemory, has_hazard);
  for (Function* function : functions_reaching(module, orders_lanes)) forget_effects(*function);
}

bool lanes_may_share_memory(const Module& module) { return fact(module, kLanesShareMemory); }

}  // namespace ingot::compiler
