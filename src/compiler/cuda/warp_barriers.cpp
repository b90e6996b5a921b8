#include "compiler/cuda/warp_barriers.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::kSimdWidth;
namespace {

// The fields of the state word: warps that wait, warps that live, and barriers passed.
constexpr unsigned kWaitingShift = 0;
constexpr unsigned kLivingShift = 8;
constexpr unsigned kRoundShift = 16;
constexpr unsigned kMaxWarps = protocol::kMaxThreadsPerThreadgroup / kSimdWidth;

/// Shared memory holds each warp's number of living threads, and then the state word.
class WarpCounter {
 public:
  explicit WarpCounter(Function& function)
      : builder_(function.getContext()),
        scope_(function.getContext().getOrInsertSyncScopeID("block")) {
    auto* type = ArrayType::get(builder_.getInt32Ty(), kMaxWarps + 1);
    words_ =
        new GlobalVariable(*function.getParent(), type, /*isConstant=*/false,
                           GlobalValue::InternalLinkage, UndefValue::get(type), "ingot_barrier",
                           nullptr, GlobalValue::NotThreadLocal, NVPTXAS::ADDRESS_SPACE_SHARED);
  }

  /// Threads that store to one word store the same value.
  void initialize(Instruction* before) {
    builder_.SetInsertPoint(before);
    Value* threads = create_thread_count(builder_);
    Value* first = builder_.CreateMul(warp(), builder_.getInt32(kSimdWidth));
    builder_.CreateStore(
        builder_.CreateBinaryIntrinsic(Intrinsic::umin, builder_.CreateSub(threads, first),
                                       builder_.getInt32(kSimdWidth)),
        word(warp()));
    Value* warps =
        builder_.CreateUDiv(builder_.CreateAdd(threads, builder_.getInt32(kSimdWidth - 1)),
                            builder_.getInt32(kSimdWidth));
    builder_.CreateStore(builder_.CreateShl(warps, kLivingShift), state());
    builder_.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_all, {builder_.getInt32(0)});
  }

  void wait(CallInst& barrier, Value* mask) {
    builder_.SetInsertPoint(&barrier);
    builder_.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {mask});
    Value* lower = builder_.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_lanemask_lt, {});
    only_if(builder_.CreateIsNull(builder_.CreateAnd(mask, lower)));
    Instruction* end = &*builder_.GetInsertPoint();
    Value* arrived = change_state(1 << kWaitingShift);

    BasicBlock* spin = end->getParent()->splitBasicBlock(end);
    BasicBlock* after = spin->splitBasicBlock(end);
    spin->getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(spin);
    LoadInst* now = builder_.CreateAlignedLoad(builder_.getInt32Ty(), state(), Align(4));
    now->setAtomic(AtomicOrdering::Acquire, scope_);
    builder_.CreateCondBr(
        builder_.CreateICmpEQ(field(now, kRoundShift), field(arrived, kRoundShift)), spin, after);
    builder_.SetInsertPoint(&barrier);
    replace(barrier, builder_.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {mask}));
  }

  void leave(Instruction* before) {
    builder_.SetInsertPoint(before);
    builder_.CreateFence(AtomicOrdering::AcquireRelease, scope_);
    only_if(builder_.CreateIsNull(add(word(warp()), builder_.getInt32(~0U))));
    change_state(-(1 << kLivingShift));
  }

 private:
  /// Opens the barrier if every living warp now waits, and returns the state from before that.
  Value* change_state(int change) {
    builder_.CreateFence(AtomicOrdering::AcquireRelease, scope_);
    Value* changed = add(state(), ConstantInt::getSigned(builder_.getInt32Ty(), change));
    Value* waiting = field(changed, kWaitingShift);
    only_if(builder_.CreateICmpEQ(waiting, field(changed, kLivingShift)));
    builder_.CreateFence(AtomicOrdering::AcquireRelease, scope_);
    add(state(), builder_.CreateSub(builder_.getInt32(1 << kRoundShift), waiting));
    return changed;
  }

  /// Returns the new value.
  Value* add(Value* address, Value* amount) {
    return builder_.CreateAdd(builder_.CreateAtomicRMW(AtomicRMWInst::Add, address, amount,
                                                       Align(4), AtomicOrdering::Monotonic, scope_),
                              amount);
  }

  void only_if(Value* condition) {
    builder_.SetInsertPoint(SplitBlockAndInsertIfThen(condition, builder_.GetInsertPoint(), false));
  }

  Value* field(Value* value, unsigned shift) {
    return builder_.CreateAnd(builder_.CreateLShr(value, shift), 0xff);
  }

  Value* warp() {
    return builder_.CreateUDiv(create_geometry_call(builder_, Primitive::thread_index),
                               builder_.getInt32(kSimdWidth));
  }

  Value* word(Value* index) { return builder_.CreateGEP(builder_.getInt32Ty(), words_, index); }
  Value* state() { return word(builder_.getInt32(kMaxWarps)); }

  IRBuilder<> builder_;
  SyncScope::ID scope_;
  GlobalVariable* words_ = nullptr;
};

}  // namespace

void count_warps_at_barriers(Function& kernel) {
  WarpCounter counter(kernel);
  for (Function* function : defined_functions(*kernel.getParent())) {
    for (Instruction* instruction : collect(*function)) {
      const auto* call = dyn_cast<IntrinsicInst>(instruction);
      if ((isa<ReturnInst>(instruction) && function == &kernel) ||
          (call && call->getIntrinsicID() == Intrinsic::nvvm_exit)) {
        counter.leave(instruction);
      } else if (called_primitive(instruction) == Primitive::threadgroup_barrier) {
        auto* barrier = cast<CallInst>(instruction);
        counter.wait(*barrier, lane_mask_of(*barrier));
      }
    }
  }
  counter.initialize(start_of(kernel));
}

}  // namespace ingot::compiler
