#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/cpu/vectorize/operations.hpp"
#include "compiler/cpu/vectorize/single_lanes.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// How the operands of several such operations combine into one.
std::optional<Combiner> combiner_for(AtomicRMWInst::BinOp operation) {
  switch (operation) {
    case AtomicRMWInst::Add:
    case AtomicRMWInst::Sub: return Combiner::add;
    case AtomicRMWInst::FAdd:
    case AtomicRMWInst::FSub: return Combiner::fadd;
    case AtomicRMWInst::And: return Combiner::bit_and;
    case AtomicRMWInst::Or: return Combiner::bit_or;
    case AtomicRMWInst::Xor: return Combiner::bit_xor;
    case AtomicRMWInst::Min: return Combiner::smin;
    case AtomicRMWInst::Max: return Combiner::smax;
    case AtomicRMWInst::UMin: return Combiner::umin;
    case AtomicRMWInst::UMax: return Combiner::umax;
    default: return std::nullopt;
  }
}

/// A threadgroup runs on one core, so its own memory needs no lock. Checked code gets its addresses
/// from the sanitizer, and says so with the scope.
bool is_on_one_core(Lanes& lanes, Instruction& atomic) {
  return getAtomicSyncScopeID(&atomic) == SyncScope::SingleThread ||
         lanes.is_scratch(address_of(atomic)->get());
}

Value* perform(Lanes& lanes, Instruction& atomic, ArrayRef<Value*> operands) {
  IRBuilder<>& builder = lanes.builder;
  if (!is_on_one_core(lanes, atomic)) {
    return lanes.copy_with(atomic, operands, atomic.getType());
  }
  Value* old = builder.CreateLoad(operands[1]->getType(), operands[0]);
  if (const auto* update = dyn_cast<AtomicRMWInst>(&atomic)) {
    builder.CreateStore(buildAtomicRMWValue(update->getOperation(), builder, old, operands[1]),
                        operands[0]);
    return old;
  }
  Value* matches = builder.CreateICmpEQ(old, operands[1]);
  builder.CreateStore(builder.CreateSelect(matches, operands[2], old), operands[0]);
  return lanes.join(atomic.getType(), {old, matches});
}

}  // namespace

Parts emit_atomic(Lanes& lanes, Mask mask, Instruction& atomic) {
  auto* update = dyn_cast<AtomicRMWInst>(&atomic);
  if (update && update->use_empty() && lanes.analysis.is_uniform(update->getPointerOperand())) {
    if (const auto combiner = combiner_for(update->getOperation())) {
      Value* total = reduce_lanes(lanes, mask, *combiner, lanes.vector(update->getValOperand()));
      perform(lanes, atomic, {lanes.scalar(update->getPointerOperand()), total});
      return {};
    }
  }
  const bool cheap = is_on_one_core(lanes, atomic);
  Type* result = atomic.use_empty() ? lanes.builder.getVoidTy() : atomic.getType();
  return for_each_lane(
      lanes, mask, cheap ? Unroll::if_full : Unroll::never, result, [&](LaneReader& reader) {
        return perform(lanes, atomic,
                       map_to_vector(atomic.operands(), [&](Value* v) { return reader(v); }));
      });
}

}  // namespace ingot::compiler
