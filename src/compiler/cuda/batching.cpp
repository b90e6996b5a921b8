#include "compiler/cuda/batching.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/cuda/early_loads.hpp"
#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "protocol/launch.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr unsigned kLargestBatch = 8;
/// More than this in loaded values would cost resident threads.
constexpr unsigned kSpareRegisters = 16;
constexpr unsigned kMostInstructions = 1600;
/// A shorter kernel waits for memory, and needs resident threads more than it needs shared values.
constexpr unsigned kLeastForSharing = 128;

/// Whether every thread comes out at the end, soon, and having met the same barriers as the others.
bool can_run_in_sequence(Function& entry) {
  SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
  FindFunctionBackedges(entry, back_edges);
  const PostDominatorTree post_dominators(entry);
  return back_edges.empty() && calls_in(entry).empty() &&
         all_of(collect<IntrinsicInst>(entry), [&](IntrinsicInst* call) {
           switch (call->getIntrinsicID()) {
             case Intrinsic::nvvm_exit:
             case Intrinsic::nvvm_barrier_cta_sync_all: return false;
             case Intrinsic::nvvm_barrier_cta_sync_aligned_all:
               return post_dominators.dominates(call->getParent(), &entry.getEntryBlock());
             default: return true;
           }
         });
}

unsigned choose_batch(const Function& entry, const EarlyLoads& loads) {
  std::uint64_t registers = 0;
  for (const Instruction* result : loads.results()) {
    registers += divideCeil(entry.getDataLayout().getTypeStoreSize(result->getType()), 4);
  }
  unsigned batch = kLargestBatch;
  while (batch > 1 && (batch * registers > kSpareRegisters ||
                       batch * entry.getInstructionCount() > kMostInstructions)) {
    batch /= 2;
  }
  return batch;
}

class Batcher {
 public:
  /// The function's entry block has only its locals and `group`.
  Batcher(Function& entry, Instruction& group, const EarlyLoads& loads)
      : entry_(entry),
        group_(group),
        loads_(loads),
        builder_(entry.getContext()),
        body_(make_pointer_range(drop_begin(entry))) {}

  void run(unsigned batch) {
    BasicBlock* start = create_block();
    BasicBlock* whole = create_block();
    BasicBlock* partial = create_block();
    builder_.SetInsertPoint(start);
    Value* groups = load_invariant(builder_, builder_.getInt32Ty(), entry_.getArg(0),
                                   offsetof(protocol::Geometry, threadgroups));
    Value* blocks = builder_.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_nctaid_x, {});
    Value* share = builder_.CreateSelect(builder_.CreateICmpEQ(blocks, groups),
                                         builder_.getInt32(1), builder_.getInt32(batch));
    Value* first = builder_.CreateNUWMul(&group_, share);
    Value* count = builder_.CreateBinaryIntrinsic(Intrinsic::umin, share,
                                                  builder_.CreateNUWSub(groups, first));
    builder_.CreateCondBr(builder_.CreateICmpEQ(count, builder_.getInt32(batch)), whole, partial);

    builder_.SetInsertPoint(whole);
    emit_batch(first, batch);
    builder_.SetInsertPoint(partial);
    emit_one_by_one(first, builder_.CreateNUWAdd(first, count));
    entry_.getEntryBlock().getTerminator()->setSuccessor(0, start);
  }

 private:
  void emit_batch(Value* first, unsigned batch) {
    SmallVector<std::pair<Value*, SmallVector<AllocaInst*>>> members;
    for (const unsigned index : seq(batch)) {
      Value* group = builder_.CreateNUWAdd(first, builder_.getInt32(index));
      ValueToValueMapTy copies;
      copies[&group_] = group;
      members.emplace_back(group, loads_.emit(builder_, copies));
    }
    for (const auto& [group, loaded] : members) {
      if (group != members.front().first) await_threadgroup_memory();
      emit_body(group, loaded);
    }
    builder_.CreateRetVoid();
  }

  void emit_one_by_one(Value* first, Value* end) {
    BasicBlock* before = builder_.GetInsertBlock();
    BasicBlock* top = create_block();
    BasicBlock* again = create_block();
    BasicBlock* done = create_block();
    builder_.CreateBr(top);
    builder_.SetInsertPoint(top);
    PHINode* group = builder_.CreatePHI(first->getType(), 2);
    emit_body(group, {});
    Value* next = builder_.CreateNUWAdd(group, builder_.getInt32(1));
    builder_.CreateCondBr(builder_.CreateICmpULT(next, end), again, done);
    builder_.SetInsertPoint(again);
    await_threadgroup_memory();
    builder_.CreateBr(top)->setMetadata(LLVMContext::MD_loop, without_unrolling(top->getContext()));
    group->addIncoming(first, before);
    group->addIncoming(next, again);
    ReturnInst::Create(entry_.getContext(), done);
  }

  /// `loaded` holds the results of the early loads, or is empty if they are still to do.
  void emit_body(Value* group, ArrayRef<AllocaInst*> loaded) {
    ValueToValueMapTy copies;
    copies[&group_] = group;
    SmallVector<BasicBlock*> blocks;
    for (const BasicBlock* block : body_) {
      blocks.push_back(CloneBasicBlock(block, copies, "", &entry_));
      copies[block] = blocks.back();
    }
    remapInstructionsInBlocks(blocks, copies);
    builder_.CreateBr(blocks.front());
    for (const auto [variable, result] : zip_first(loaded, loads_.results())) {
      auto* copy = cast<Instruction>(copies[result]);
      builder_.SetInsertPoint(*copy->getInsertionPointAfterDef());
      replace(*copy, builder_.CreateLoad(copy->getType(), variable));
    }
    BasicBlock* after = create_block();
    for (BasicBlock* block : blocks) {
      if (!isa<ReturnInst>(block->getTerminator())) continue;
      block->getTerminator()->eraseFromParent();
      BranchInst::Create(after, block);
    }
    builder_.SetInsertPoint(after);
  }

  /// The next threadgroup takes over the last one's.
  void await_threadgroup_memory() {
    if (any_of(entry_.getParent()->globals(), [](const GlobalVariable& global) {
          return global.getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED;
        })) {
      builder_.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all,
                               {builder_.getInt32(0)});
    }
  }

  BasicBlock* create_block() { return BasicBlock::Create(entry_.getContext(), "", &entry_); }

  Function& entry_;
  Instruction& group_;
  const EarlyLoads& loads_;
  IRBuilder<> builder_;
  SmallVector<BasicBlock*> body_;
};

/// Moves all but the locals out of the entry block, and reads the block's number there, once.
Instruction& isolate_group_number(Function& entry) {
  BasicBlock& head = entry.getEntryBlock();
  for (AllocaInst* local : collect<AllocaInst>(entry)) local->moveBefore(head.begin());
  head.splitBasicBlock(head.getFirstNonPHIOrDbgOrAlloca());
  const SmallVector<IntrinsicInst*> calls = collect<IntrinsicInst>(entry);
  CallInst* group =
      IRBuilder<>(head.getTerminator()).CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_ctaid_x, {});
  for (IntrinsicInst* call : calls) {
    if (call->getIntrinsicID() == group->getIntrinsicID()) replace(*call, group);
  }
  return *group;
}

bool can_run_anywhere(const Instruction& step) {
  if (const auto* load = dyn_cast<LoadInst>(&step)) {
    APInt offset(step.getDataLayout().getIndexTypeSizeInBits(load->getPointerOperandType()), 0);
    return load->getPointerOperand()->stripAndAccumulateConstantOffsets(
               step.getDataLayout(), offset, /*AllowNonInbounds=*/true) ==
           step.getFunction()->getArg(0);
  }
  if (const auto* call = dyn_cast<IntrinsicInst>(&step);
      call && is_contained({Intrinsic::nvvm_rcp_approx_ftz_f, Intrinsic::nvvm_f2i_rz,
                            Intrinsic::nvvm_f2ui_rz},
                           call->getIntrinsicID())) {
    return true;
  }
  return !isa<PHINode>(step) && isSafeToSpeculativelyExecute(&step);
}

/// Moves the arithmetic that does not depend on `group` to the top, where the members' copies of it
/// merge. Otherwise each would repeat it behind its own test of the grid's edge.
void share_common_work(Function& entry, const Instruction& group) {
  BasicBlock& head = entry.getEntryBlock();
  const auto is_common = [&](const Value* value) {
    const auto* step = dyn_cast<Instruction>(value);
    return !step || (step != &group && step->getParent() == &head);
  };
  const ReversePostOrderTraversal order(&entry);
  for (BasicBlock* block : drop_begin(order)) {
    for (Instruction& step : make_early_inc_range(*block)) {
      if (can_run_anywhere(step) && all_of(step.operand_values(), is_common)) {
        step.dropUBImplyingAttrsAndMetadata();
        step.moveBefore(head.getTerminator()->getIterator());
      }
    }
  }
}

}  // namespace

void batch_threadgroups(Compilation& compilation) {
  Function& entry = *compilation.kernel.function;
  const protocol::LaunchShape& shape = compilation.target.shape;
  if (shape.cuda.brief || shape.cuda.folded || !can_run_in_sequence(entry)) return;
  Instruction& group = isolate_group_number(entry);
  const EarlyLoads loads(entry, group);
  const unsigned batch = choose_batch(entry, loads);
  const bool computes_much = entry.getInstructionCount() >= kLeastForSharing;
  if (batch > 1) Batcher(entry, group, loads).run(batch);
  if (batch > 1 && computes_much) share_common_work(entry, group);
  compilation.program.cuda.threadgroups_per_block = batch;
  compilation.optimizer.run(compilation.module(),
                            "function(unreachableblockelim,mem2reg,early-cse,adce,simplifycfg)");
}

}  // namespace ingot::compiler
