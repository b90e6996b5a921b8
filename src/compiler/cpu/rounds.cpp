// A round takes each vector of a threadgroup to its next barrier. The vectors that resume at one
// place form a party, whose loop has only the code from there on. Nearly always there is one party
// and it stays together, so the vectors' own states are looked at only when that fails.
#include "compiler/cpu/rounds.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/MDBuilder.h>

namespace ingot::compiler {
using namespace llvm;
namespace {

struct Stretch {
  ConstantInt* state;
  Value* only_next;  ///< Null if vectors may stop at several places.
};

/// The code that follows each state. None if a copy for each would repeat too much.
SmallVector<Stretch> separate_stretches(Function& step) {
  constexpr std::size_t kMostRepeated = 1500;
  auto* resume = dyn_cast<SwitchInst>(step.getEntryBlock().getTerminator());
  if (!resume || resume->getCondition() != argument_of(step, StepArgument::state)) return {};
  SmallVector<Stretch> stretches;
  std::size_t instructions = 0;
  for (const auto& place : resume->cases()) {
    SmallPtrSet<Value*, 2> ends;
    for (const BasicBlock* block : depth_first(place.getCaseSuccessor())) {
      instructions += block->size();
      if (const auto* end = dyn_cast<ReturnInst>(block->getTerminator()))
        ends.insert(end->getReturnValue());
    }
    stretches.push_back(
        {place.getCaseValue(), ends.size() == 1 ? dyn_cast<ConstantInt>(*ends.begin()) : nullptr});
  }
  if (instructions > step.getInstructionCount() + kMostRepeated) return {};
  return stretches;
}

class Rounds {
 public:
  Rounds(IRBuilderBase& builder, const LaneLayout& layout, Value* states)
      : builder_(builder), layout_(layout), states_(states) {}

  void emit(Function& step, Value* threads, VectorLoop loop) {
    Value* last = builder_.CreateUDiv(builder_.CreateSub(threads, builder_.getInt32(1)),
                                      builder_.getInt32(layout_.width));
    all_ = builder_.CreateNot(builder_.CreateShl(builder_.getInt32(~1U), last));
    set(party_, all_);
    set(pending_, all_);
    set(others_, builder_.getInt32(0));
    set(waiting_, builder_.getInt32(kFinished));
    set(yielded_, builder_.getInt32(0));
    set(state_, builder_.getInt32(kStart));
    builder_.CreateBr(resume_);

    builder_.SetInsertPoint(resume_);
    BasicBlock* elsewhere = new_block();
    SwitchInst* places = builder_.CreateSwitch(get(state_), elsewhere);
    const SmallVector<Stretch> stretches = separate_stretches(step);
    for (const auto& [state, only_next] : stretches) {
      BasicBlock* block = state == stretches.back().state ? elsewhere : new_block();
      if (block != elsewhere) places->addCase(state, block);
      builder_.SetInsertPoint(block);
      run_party(loop, state, only_next);
    }
    if (stretches.empty()) {
      builder_.SetInsertPoint(elsewhere);
      run_party(loop, get(state_), nullptr);
    }
    emit_regrouping();
    builder_.SetInsertPoint(end_);
  }

 private:
  /// Leaves the bits that any of the party's new states has in `state_`.
  void run_party(VectorLoop loop, Value* state, Value* only_next) {
    set(state_, only_next ? only_next : builder_.getInt32(0));
    set(shared_bits_, only_next ? only_next : builder_.getInt32(~0U));
    loop(state, [&](Value* vector, function_ref<Value*()> step) {
      BasicBlock* after = new_block();
      leave_unless(builder_.CreateIsNotNull(builder_.CreateAnd(
                       get(party_), builder_.CreateShl(builder_.getInt32(1), vector))),
                   after);
      Value* next = step();
      if (!only_next) {
        builder_.CreateStore(next, state_of(vector));
        set(state_, builder_.CreateOr(get(state_), next));
        set(shared_bits_, builder_.CreateAnd(get(shared_bits_), next));
      }
      builder_.CreateBr(after);
      builder_.SetInsertPoint(after);
    });
    leave_unless(builder_.CreateICmpEQ(get(state_), get(shared_bits_)), parted_);
    leave_unless(builder_.CreateIsNull(get(others_)), together_);
    builder_.CreateCondBr(builder_.CreateIsNull(get(state_)), end_, resume_);
  }

  void emit_regrouping() {
    auto* words = FixedVectorType::get(builder_.getInt32Ty(), kVectors);
    const auto splat = [&](Value* word) { return builder_.CreateVectorSplat(kVectors, word); };
    const auto all_states = [&] { return builder_.CreateAlignedLoad(words, states_, Align(4)); };
    const auto vectors_at = [&](Value* state) {
      return builder_.CreateBitCast(builder_.CreateICmpEQ(all_states(), splat(state)),
                                    builder_.getInt32Ty());
    };

    builder_.SetInsertPoint(together_);
    Value* members =
        builder_.CreateBitCast(get(party_), FixedVectorType::get(builder_.getInt1Ty(), kVectors));
    builder_.CreateAlignedStore(builder_.CreateSelect(members, splat(get(state_)), all_states()),
                                states_, Align(4));
    builder_.CreateBr(parted_);

    builder_.SetInsertPoint(parted_);
    set(waiting_, builder_.CreateOr(get(waiting_), get(state_)));
    set(pending_, builder_.CreateAnd(get(pending_), builder_.CreateNot(get(party_))));
    BasicBlock* choice = new_block();
    leave_unless(builder_.CreateIsNull(get(pending_)), choice);
    leave_unless(builder_.CreateIsNotNull(get(waiting_)), end_);
    set(yielded_, builder_.CreateAnd(get(waiting_), kYielded));
    set(waiting_, builder_.getInt32(kFinished));
    set(pending_, all_);
    builder_.CreateBr(choice);

    builder_.SetInsertPoint(choice);
    Value* first =
        builder_.CreateBinaryIntrinsic(Intrinsic::cttz, get(pending_), builder_.getTrue());
    Value* state = builder_.CreateLoad(builder_.getInt32Ty(), state_of(first));
    set(state_, state);
    set(party_, builder_.CreateAnd(vectors_at(state), get(pending_)));
    set(others_,
        builder_.CreateAnd(all_, builder_.CreateNot(builder_.CreateOr(
                                     get(party_), vectors_at(builder_.getInt32(kFinished))))));
    // While any vector has only yielded, those at a barrier go on waiting.
    builder_.CreateCondBr(builder_.CreateAnd(builder_.CreateIsNotNull(state),
                                             builder_.CreateICmpUGE(state, get(yielded_))),
                          resume_, parted_);
  }

  void leave_unless(Value* condition, BasicBlock* otherwise) {
    BasicBlock* next = new_block();
    builder_.CreateCondBr(condition, next, otherwise,
                          MDBuilder(builder_.getContext()).createLikelyBranchWeights());
    builder_.SetInsertPoint(next);
  }

  Value* state_of(Value* vector) {
    return builder_.CreateGEP(builder_.getInt32Ty(), states_, vector);
  }
  BasicBlock* new_block() { return BasicBlock::Create(builder_.getContext(), "", &driver_); }
  AllocaInst* new_variable() {
    return IRBuilder<>(&driver_.getEntryBlock().front()).CreateAlloca(builder_.getInt32Ty());
  }
  Value* get(AllocaInst* variable) { return builder_.CreateLoad(builder_.getInt32Ty(), variable); }
  void set(AllocaInst* variable, Value* value) { builder_.CreateStore(value, variable); }

  static constexpr unsigned kVectors = protocol::kMaxThreadsPerThreadgroup / protocol::kSimdWidth;
  static_assert(kVectors == 32 && kFinished == 0);

  IRBuilderBase& builder_;
  const LaneLayout& layout_;
  Value* states_;
  Function& driver_ = *builder_.GetInsertBlock()->getParent();

  // Sets of vectors.
  Value* all_ = nullptr;
  AllocaInst* party_ = new_variable();
  AllocaInst* others_ = new_variable();   ///< Outside the party, and not finished.
  AllocaInst* pending_ = new_variable();  ///< Those that this round has not moved.

  AllocaInst* state_ = new_variable();
  AllocaInst* shared_bits_ = new_variable();  ///< Of the party's new states.
  AllocaInst* waiting_ = new_variable();      ///< The bits of all the states after this round.
  AllocaInst* yielded_ = new_variable();      ///< `kYielded` if the last round ended with any.

  BasicBlock* resume_ = new_block();
  BasicBlock* together_ = new_block();  ///< The party has one new state, which is not yet stored.
  BasicBlock* parted_ = new_block();
  BasicBlock* end_ = new_block();
};

}  // namespace

void run_in_rounds(IRBuilderBase& builder, Function& step, const LaneLayout& layout, Value* threads,
                   Value* states, VectorLoop loop) {
  Rounds(builder, layout, states).emit(step, threads, loop);
}

}  // namespace ingot::compiler
