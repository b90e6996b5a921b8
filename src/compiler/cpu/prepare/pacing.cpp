// Shipped kernels often reduce what they read from threadgroup memory after a barrier, and then
// reuse that memory with no second barrier. That is a race, which a GPU nearly always survives:
// every SIMD-group has read before the first has finished reducing. Here one SIMD-group runs all
// the way to the next barrier before another starts, and would always lose.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ValueTracking.h>

#include "compiler/cpu/prepare/prepare.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/origins.hpp"
#include "compiler/ir/paths.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

bool is_barrier(const Instruction& instruction) {
  return called_primitive(&instruction) == Primitive::threadgroup_barrier;
}

bool is_reduction(const Instruction& instruction) {
  const std::optional<Primitive> primitive = called_primitive(&instruction);
  return primitive == Primitive::reduce || primitive == Primitive::shuffle_down ||
         primitive == Primitive::shuffle_xor;
}

class Pacing {
 public:
  Pacing(const KernelModule& kernel, Function& function)
      : kernel_(kernel), dominators_(function), post_dominators_(function), loops_(dominators_) {}

  /// The first reduction after `barrier` that needs one of its own, or null.
  Instruction* find_hazard(Instruction& barrier) const {
    for (Instruction* reduction : reachable_before(*barrier.getNextNode(), is_barrier)) {
      if (is_reduction(*reduction) && run_together(barrier, *reduction) &&
          overwrites_after(barrier, *reduction)) {
        return reduction;
      }
    }
    return nullptr;
  }

 private:
  /// Whether the threads that pass the first pass the second, as often.
  [[nodiscard]] bool run_together(Instruction& first, Instruction& second) const {
    return dominators_.dominates(&first, &second) && post_dominators_.dominates(&second, &first) &&
           loops_.getLoopFor(first.getParent()) == loops_.getLoopFor(second.getParent());
  }

  [[nodiscard]] bool overwrites_after(Instruction& barrier, Instruction& reduction) const {
    const auto before = reachable_before(*barrier.getNextNode(), [&](const Instruction& next) {
      return &next == &reduction || is_barrier(next);
    });
    SmallVector<const Value*> read;
    for (const Instruction* earlier : before) {
      Value* address = isa<LoadInst>(earlier) ? earlier->getOperand(0) : nullptr;
      if (address && origins_.of(address).are_all([&](const Value* object) {
            return kernel_.is_threadgroup_memory(object);
          }))
        read.push_back(address);
    }
    if (read.empty()) return false;
    return any_of(reachable_before(reduction, is_barrier), [&](const Instruction* later) {
      const auto* store = dyn_cast<StoreInst>(later);
      // A thread that updates the element that it read is the usual way not to race.
      return store != nullptr && any_of(read, [&](const Value* address) {
               return address != store->getPointerOperand() &&
                      getUnderlyingObject(address) ==
                          getUnderlyingObject(store->getPointerOperand());
             });
    });
  }

  const KernelModule& kernel_;
  DominatorTree dominators_;
  PostDominatorTree post_dominators_;
  LoopInfo loops_;
  mutable Origins origins_;
};

void pace(const KernelModule& kernel, Function& function) {
  SmallVector<Instruction*> barriers = collect(function);
  erase_if(barriers, [](const Instruction* instruction) { return !is_barrier(*instruction); });
  if (barriers.empty()) return;
  const Pacing pacing(kernel, function);
  while (!barriers.empty()) {
    Instruction& barrier = *barriers.pop_back_val();
    if (Instruction* reduction = pacing.find_hazard(barrier)) {
      barriers.push_back(barrier.clone());
      barriers.back()->insertBefore(reduction->getIterator());
    }
  }
}

}  // namespace

void pace_reductions(Compilation& compilation) {
  // The sanitizer has to see the race.
  if (compilation.target.checked) return;
  for (Function* function : defined_functions(compilation.module())) {
    pace(compilation.kernel, *function);
  }
}

}  // namespace ingot::compiler
