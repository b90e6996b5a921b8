#include "compiler/cuda/tensor_cores.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// A product takes a lane's two elements of each of these, in order.
constexpr unsigned kLeft = 0;
constexpr unsigned kRight = 2;
constexpr unsigned kAddend = 4;

Value* narrow_operand(const CallInst& product, unsigned index) {
  const auto* widened = dyn_cast<FPExtInst>(product.getArgOperand(index));
  return widened ? widened->getOperand(0) : nullptr;
}

/// The instruction multiplies sixteen rows, so it does two products with the same right factor.
class BlockLowering {
 public:
  BlockLowering(const LaneMasks& masks, const LoopInfo& loops) : masks_(masks), loops_(loops) {}

  void run(ArrayRef<CallInst*> products) {
    MapVector<std::pair<Value*, Value*>, CallInst*> waiting;
    SmallVector<std::pair<CallInst*, CallInst*>> pairs;
    for (CallInst* product : products) {
      CallInst*& partner =
          waiting[{narrow_operand(*product, kRight), narrow_operand(*product, kRight + 1)}];
      if (partner && can_wait_for(*partner, *product)) {
        pairs.emplace_back(std::exchange(partner, nullptr), product);
        continue;
      }
      if (partner) pairs.emplace_back(nullptr, partner);
      partner = product;
    }
    for (const auto& [right, alone] : waiting) {
      if (alone) pairs.emplace_back(nullptr, alone);
    }
    sort(pairs,
         [](const auto& one, const auto& other) { return one.second->comesBefore(other.second); });
    for (const auto [earlier, later] : pairs) lower(earlier, *later);
  }

 private:
  /// The elements of the result are read at once, and can move down with it.
  static bool can_wait_for(CallInst& earlier, CallInst& later) {
    const auto comes_after = [&](const User* user) {
      const auto* reader = cast<Instruction>(user);
      return reader->getParent() != later.getParent() || isa<PHINode>(reader) ||
             later.comesBefore(reader);
    };
    return all_of(earlier.users(), [&](const User* user) {
      return comes_after(user) ||
             (isa<ExtractElementInst>(user) && isa<Constant>(user->getOperand(1)) &&
              all_of(user->users(), comes_after));
    });
  }

  static Value* pack(IRBuilderBase& builder, const CallInst& product, unsigned first) {
    Value* pair =
        PoisonValue::get(FixedVectorType::get(narrow_operand(product, first)->getType(), 2));
    for (const unsigned index : {0, 1}) {
      pair = builder.CreateInsertElement(pair, narrow_operand(product, first + index), index);
    }
    return builder.CreateBitCast(pair, builder.getInt32Ty());
  }

  /// Where the whole warp runs a product, it also entered the loops around it together, so a right
  /// factor that they do not change can be prepared before them. LICM moves no convergent call.
  Instruction* place_for_right(CallInst& product) const {
    Instruction* place = &product;
    if (!isa<Constant>(masks_.of_call.at(&product))) return place;
    for (const Loop* loop = loops_.getLoopFor(product.getParent());
         loop && loop->getLoopPreheader() &&
         loop->isLoopInvariant(narrow_operand(product, kRight)) &&
         loop->isLoopInvariant(narrow_operand(product, kRight + 1));
         loop = loop->getParentLoop()) {
      place = loop->getLoopPreheader()->getTerminator();
    }
    return place;
  }

  /// Tensor cores want the right factor by columns.
  Value* transposed_right(CallInst& product) {
    Value*& known =
        transposed_[{narrow_operand(product, kRight), narrow_operand(product, kRight + 1)}];
    if (known) return known;
    IRBuilder<> builder(place_for_right(product));
    auto* type = FunctionType::get(builder.getInt32Ty(), {builder.getInt32Ty()}, false);
    CallInst* call = builder.CreateCall(
        InlineAsm::get(type, "movmatrix.sync.aligned.m8n8.trans.b16 $0, $1;", "=r,r", false),
        pack(builder, product, kRight));
    call->setConvergent();
    call->setDoesNotAccessMemory();
    call->setDoesNotThrow();
    return known = call;
  }

  void lower(CallInst* earlier, CallInst& later) {
    IRBuilder<> builder(&later);
    if (Value* mask = masks_.of_call.at(&later); !isa<Constant>(mask)) {
      builder.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {mask});
    }
    SmallVector<Value*> operands = {pack(builder, later, kLeft),
                                    earlier ? pack(builder, *earlier, kLeft) : builder.getInt32(0),
                                    transposed_right(later)};
    const bool is_half = narrow_operand(later, kLeft)->getType()->isHalfTy();
    for (Value*& operand : operands) {
      if (is_half)
        operand = builder.CreateBitCast(operand, FixedVectorType::get(builder.getHalfTy(), 2));
    }
    const std::array products = {&later, earlier};
    for (const CallInst* product : products) {
      for (const unsigned index : {0, 1}) {
        operands.push_back(product ? product->getArgOperand(kAddend + index)
                                   : ConstantFP::getZero(builder.getFloatTy()));
      }
    }
    Value* sums = builder.CreateIntrinsic(is_half ? Intrinsic::nvvm_mma_m16n8k8_row_col_f32_f32
                                                  : Intrinsic::nvvm_mma_m16n8k8_row_col_bf16,
                                          operands);
    for (const auto [position, product] : enumerate(products)) {
      if (!product) continue;
      Value* result = PoisonValue::get(product->getType());
      for (const unsigned index : {0, 1}) {
        result = builder.CreateInsertElement(
            result, builder.CreateExtractValue(sums, 2 * position + index), index);
      }
      for (User* user : product->users()) {
        auto* reader = dyn_cast<ExtractElementInst>(user);
        if (reader && reader->getParent() == later.getParent() && reader->comesBefore(&later)) {
          reader->moveAfter(&later);
        }
      }
      product->replaceAllUsesWith(result);
    }
    if (earlier) earlier->eraseFromParent();
    later.eraseFromParent();
  }

  const LaneMasks& masks_;
  const LoopInfo& loops_;
  DenseMap<std::pair<Value*, Value*>, Value*> transposed_;
};

}  // namespace

bool suits_tensor_cores(const CallInst& product) {
  const Value* first = narrow_operand(product, kLeft);
  return first && all_of(seq(kAddend), [&](unsigned index) {
           const Value* other = narrow_operand(product, index);
           return other && other->getType() == first->getType();
         });
}

void lower_to_tensor_cores(Function& function, const LaneMasks& masks) {
  MapVector<BasicBlock*, SmallVector<CallInst*>> by_block;
  for (const auto& [call, primitive] : primitive_calls(function)) {
    if (primitive == Primitive::tile_product) by_block[call->getParent()].push_back(call);
  }
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  for (const auto& [block, products] : by_block) BlockLowering(masks, loops).run(products);
}

}  // namespace ingot::compiler
