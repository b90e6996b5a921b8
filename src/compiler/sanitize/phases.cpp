// A phase is the code that a thread can reach from the start of the kernel, or from a barrier that
// orders threadgroup memory, before the next such barrier. Accesses race only within one.
#include "compiler/ir/editing.hpp"
#include "compiler/ir/paths.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/sanitize/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::Usage;
namespace {

bool ends_phase(const Instruction& instruction) {
  if (called_primitive(&instruction) != Primitive::threadgroup_barrier) return false;
  const auto* flags = dyn_cast<ConstantInt>(instruction.getOperand(0));
  return flags && (flags->getZExtValue() & protocol::kThreadgroupFlag) != 0;
}

SmallVector<Use*> addresses_in_phase(Instruction& first) {
  SmallVector<Use*> addresses;
  for (Instruction* instruction : reachable_before(first, ends_phase)) {
    if (Use* address = address_of(*instruction)) addresses.push_back(address);
  }
  return addresses;
}

}  // namespace

DenseSet<const Use*> find_contested(Function& function, Variables& variables) {
  SmallVector<Instruction*> starts = {&function.getEntryBlock().front()};
  for (Instruction& instruction : instructions(function)) {
    if (ends_phase(instruction)) starts.push_back(instruction.getNextNode());
  }
  // The sanitizer has to see the atomics that a fence may pair with.
  const bool has_fence = any_of(instructions(function), IsaPred<FenceInst>);

  DenseSet<const Use*> contested;
  for (Instruction* start : starts) {
    const SmallVector<Use*> addresses = addresses_in_phase(*start);
    DenseMap<const Value*, Usage> usages;
    for (const Use* address : addresses) {
      usages[variables.origin_of(*address)].kinds |= Usage::bit(extent_of(*address)->kind);
    }
    for (const Use* address : addresses) {
      Usage others = usages.lookup(variables.origin_of(*address));
      others.include(usages.lookup(nullptr));
      const bool is_atomic = cast<Instruction>(address->getUser())->isAtomic();
      // One of these may come before the store that was to give the variable its first value.
      const bool may_come_early = others.has(AccessKind::atomic_store) &&
                                  others.kinds != Usage::bit(AccessKind::atomic_store);
      if (is_atomic ? has_fence || may_come_early || others.has(AccessKind::load) ||
                          others.has(AccessKind::store)
                    : others.writes()) {
        contested.insert(address);
      }
    }
  }
  return contested;
}

}  // namespace ingot::compiler
