#include "compiler/cpu/barriers.hpp"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>

#include "compiler/cpu/lane_layout.hpp"
#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/facts.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr Align kCacheLine = Align::Constant<64>();

/// In instructions. Saving and reloading a vector takes several, and a scalar two.
constexpr unsigned kVectorBudget = 10;
constexpr unsigned kScalarBudget = 3;

bool is_cheap(const Instruction& instruction) {
  if (const auto* load = dyn_cast<LoadInst>(&instruction)) {
    return load->hasMetadata(LLVMContext::MD_invariant_load) && !load->getType()->isVectorTy();
  }
  return !instruction.isIntDivRem() &&
         (isa<InsertElementInst, ShuffleVectorInst, GetElementPtrInst, ICmpInst, FreezeInst,
              ZExtInst, SExtInst, TruncInst>(instruction) ||
          (isa<BinaryOperator>(instruction) && instruction.getType()->isIntOrIntVectorTy()));
}

/// A vector may be rebuilt from any scalars; a scalar only from arguments.
bool can_recompute(const Value* value, bool from_scalars, unsigned& budget) {
  const auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction || isa<AllocaInst>(instruction)) return true;
  if (from_scalars && !value->getType()->isVectorTy()) return true;
  if (budget == 0 || !is_cheap(*instruction)) return false;
  --budget;
  return all_of(instruction->operands(),
                [&](const Value* operand) { return can_recompute(operand, from_scalars, budget); });
}

/// Once the resume points exist, the uses that cross a barrier are those that their value no longer
/// dominates.
class Repair {
 public:
  explicit Repair(Function& step)
      : step_(step), dominators_(step), saved_(argument_of(step, StepArgument::saved)) {}

  std::uint64_t run() {
    for (Instruction* instruction : collect(step_)) repair(*instruction);
    return bytes_;
  }

 private:
  void repair(Instruction& user) {
    for (Use& use : user.operands()) {
      auto* value = dyn_cast<Instruction>(use.get());
      if (!value || dominators_.dominates(value, use)) continue;
      auto* phi = dyn_cast<PHINode>(&user);
      if (!phi) {
        use.set(restore(*value, user));
        continue;
      }
      BasicBlock* from = phi->getIncomingBlock(use);
      phi->setIncomingValueForBlock(from, restore(*value, *from->getTerminator()));
    }
  }

  /// Users come in order, so the first one in a block serves the rest.
  Value* restore(Instruction& value, Instruction& before) {
    auto* known = cast_or_null<Instruction>(restored_.lookup({&value, before.getParent()}));
    if (known && known->comesBefore(&before)) return known;
    Value* fresh = bring_back(value, before);
    return restored_[{&value, before.getParent()}] = fresh;
  }

  Value* bring_back(Instruction& value, Instruction& before) {
    IRBuilder<> builder(&before);
    const bool vector = value.getType()->isVectorTy();
    unsigned budget = vector ? kVectorBudget : kScalarBudget;
    if (can_recompute(&value, vector, budget)) {
      Instruction* copy = builder.Insert(value.clone());
      repair(*copy);
      return copy;
    }
    return builder.CreateAlignedLoad(value.getType(), byte_offset(builder, saved_, slot_of(value)),
                                     alignment_of(value));
  }

  [[nodiscard]] Align alignment_of(const Value& value) const {
    return std::min(step_.getDataLayout().getPrefTypeAlign(value.getType()), kCacheLine);
  }

  std::uint64_t slot_of(Instruction& value) {
    const auto [slot, is_new] = slots_.try_emplace(&value, alignTo(bytes_, alignment_of(value)));
    if (is_new) {
      bytes_ = slot->second + step_.getDataLayout().getTypeStoreSize(value.getType());
      IRBuilder<> builder(value.getContext());
      builder.SetInsertPoint(*value.getInsertionPointAfterDef());
      builder.CreateAlignedStore(&value, byte_offset(builder, saved_, slot->second),
                                 alignment_of(value));
    }
    return slot->second;
  }

  Function& step_;
  DominatorTree dominators_;
  Value* saved_;
  DenseMap<Value*, std::uint64_t> slots_;
  DenseMap<std::pair<Value*, BasicBlock*>, Value*> restored_;
  std::uint64_t bytes_ = 0;
};

}  // namespace

void suspend_at_barriers(Function& step) {
  const auto barriers = primitive_calls(step);
  if (barriers.empty()) return;
  BasicBlock& entry = step.getEntryBlock();
  BasicBlock* start = entry.splitBasicBlock(entry.getFirstNonPHIOrDbgOrAlloca());
  BasicBlock* finished = BasicBlock::Create(step.getContext(), "", &step);
  IRBuilder<> builder(finished);
  builder.CreateRet(builder.getInt32(kFinished));
  entry.getTerminator()->eraseFromParent();
  builder.SetInsertPoint(&entry);
  SwitchInst* resume = builder.CreateSwitch(argument_of(step, StepArgument::state), finished);
  resume->addCase(builder.getInt32(kStart), start);

  for (const auto& [barrier, primitive] : barriers) {
    BasicBlock* before = barrier->getParent();
    ConstantInt* state = builder.getInt32((kStart + resume->getNumCases()) |
                                          (primitive == Primitive::yield ? kYielded : 0));
    resume->addCase(state, before->splitBasicBlock(barrier));
    barrier->eraseFromParent();
    before->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(before);
    builder.CreateRet(state);
  }
  argument_of(step, StepArgument::saved)->addAttr(Attribute::NoAlias);
  const std::uint64_t bytes = alignTo(Repair(step).run(), kCacheLine);
  set_fact(step, kSavedBytes, bytes);
  for (CallInst* call : calls_in(step)) {
    builder.SetInsertPoint(call);
    call->setArgOperand(position_of(StepArgument::saved),
                        byte_offset(builder, argument_of(step, StepArgument::saved), bytes));
  }
}

}  // namespace ingot::compiler
