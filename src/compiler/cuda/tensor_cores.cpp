#include "compiler/cuda/tensor_cores.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>

#include <bit>
#include "compiler/cuda/lane_masks.hpp"
#include "compiler/cuda/lane_order.hpp"
#include "compiler/cuda/split_products.hpp"
#include "compiler/cuda/tile_loads.hpp"
#include "compiler/cuda/warpgroups.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
using namespace llvm::PatternMatch;
namespace {

/// Half or bfloat if both factors have that type, and otherwise null.
Type* narrow_type(const CallInst& product) {
  const Value* left = narrow_factor(product, kLeft).first;
  const Value* right = narrow_factor(product, kRight).first;
  return left && right && left->getType() == right->getType() ? left->getType() : nullptr;
}

Type* narrow_right_type(const CallInst& product) {
  const Value* right = narrow_factor(product, kRight).first;
  return right ? right->getType() : nullptr;
}

void gather_warp(CallInst& product) {
  if (Value* mask = lane_mask_of(product); !isa<Constant>(mask)) {
    IRBuilder<>(&product).CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {mask});
  }
}

/// The word of which a tile's elements are the lower and the upper half, or null.
Value* word_of(const Tile& tile) {
  Value* word = nullptr;
  const auto as_element = [](auto bits) { return m_BitCast(m_Trunc(bits)); };
  const auto as_pair = [](auto whole, auto index) { return m_ExtractElt(m_BitCast(whole), index); };
  const bool is_split =
      match(tile.first, m_CombineOr(as_element(m_Value(word)), as_pair(m_Value(word), m_Zero()))) &&
      match(tile.second, m_CombineOr(as_element(m_LShr(m_Specific(word), m_SpecificInt(16))),
                                     as_pair(m_Specific(word), m_One())));
  return is_split ? word : nullptr;
}

/// What a tile is the transpose of, or null.
Value* before_transpose(const Tile& tile) {
  Value* word = word_of(tile);
  return word && called_primitive(word) == Primitive::tile_transpose
             ? cast<CallInst>(word)->getArgOperand(0)
             : nullptr;
}

/// An instruction multiplies sixteen rows, so it does two products with the same right factor.
struct Step {
  CallInst* earlier;  ///< May be null.
  CallInst* later;

  [[nodiscard]] SmallVector<CallInst*, 2> products() const {
    return earlier ? SmallVector<CallInst*, 2>{earlier, later} : SmallVector<CallInst*, 2>{later};
  }
};

/// The product whose result serves only as this one's addend, or null.
CallInst* feeder_of(const CallInst& product) {
  Value* feeder = nullptr;
  const bool feeds =
      match(product.getArgOperand(kAddend), m_OneUse(m_ExtractElt(m_Value(feeder), m_Zero()))) &&
      match(product.getArgOperand(kAddend + 1),
            m_OneUse(m_ExtractElt(m_Specific(feeder), m_One())));
  return feeds && feeder->hasNUses(2) ? dyn_cast<CallInst>(feeder) : nullptr;
}

/// Then one instruction of twice the depth does both steps.
bool continues(const Step& step, const Step& before) {
  return feeder_of(*step.later) == before.later &&
         narrow_type(*step.later) == narrow_type(*before.later) &&
         (step.earlier ? before.earlier && feeder_of(*step.earlier) == before.earlier
                       : !before.earlier);
}

class BlockLowering {
 public:
  BlockLowering(const LoopInfo& loops, TileLoader& loader) : loops_(loops), loader_(loader) {}

  void run(ArrayRef<CallInst*> products) {
    MapVector<CallInst*, SmallVector<Step, 2>> chains;
    for (const Step& step : pair_up(products)) {
      SmallVector<Step, 2> chain = {step};
      if (auto* before = chains.find(feeder_of(*step.later));
          before != chains.end() && before->second.size() == 1 &&
          continues(step, before->second.front())) {
        chain.insert(chain.begin(), before->second.pop_back_val());
      }
      chains[step.later] = chain;
    }
    for (const auto& [last, chain] : chains) {
      if (!chain.empty()) lower(chain);
    }
  }

  /// For floats times narrow factors. A chain's pieces are added up once, at its end.
  void run_mixed(ArrayRef<CallInst*> products) {
    constexpr std::size_t kLongestChain = 4;
    MapVector<CallInst*, SmallVector<CallInst*, kLongestChain>> chains;
    for (CallInst* product : products) {
      SmallVector<CallInst*, kLongestChain> chain;
      if (auto* before = chains.find(feeder_of(*product));
          before != chains.end() && before->second.size() < kLongestChain &&
          narrow_right_type(*before->first) == narrow_right_type(*product)) {
        chain.swap(before->second);
      }
      chain.push_back(product);
      chains[product] = chain;
    }
    for (const auto& [last, chain] : chains) {
      if (chain.empty()) continue;
      IRBuilder<> builder(last);
      gather_warp(*last);
      // The loader takes no three tiles at once.
      const std::size_t together = std::bit_floor(chain.size());
      SmallVector<Value*, 4> rights = fetch(builder, ArrayRef(chain).take_front(together), kRight);
      if (together < chain.size()) append_range(rights, fetch(builder, last, kRight));
      lower_mixed_products(builder, chain, rights);
    }
  }

 private:
  static SmallVector<Step> pair_up(ArrayRef<CallInst*> products) {
    MapVector<Tile, CallInst*> waiting;
    SmallVector<Step> steps;
    for (CallInst* product : products) {
      CallInst*& partner = waiting[narrow_factor(*product, kRight)];
      if (partner && can_wait_for(*partner, *product)) {
        steps.push_back({std::exchange(partner, nullptr), product});
        continue;
      }
      if (partner) steps.push_back({nullptr, partner});
      partner = product;
    }
    for (const auto& [right, alone] : waiting) {
      if (alone) steps.push_back({nullptr, alone});
    }
    sort(steps,
         [](const Step& one, const Step& other) { return one.later->comesBefore(other.later); });
    return steps;
  }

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

  /// Where the whole warp runs a product, it also entered the loops around it together, so a right
  /// factor that they do not change can be prepared before them. LICM moves no convergent call.
  Instruction* place_for_right(CallInst& product) const {
    Instruction* place = &product;
    if (!isa<Constant>(lane_mask_of(product))) return place;
    const auto [first, second] = narrow_factor(product, kRight);
    for (const Loop* loop = loops_.getLoopFor(product.getParent());
         loop && loop->getLoopPreheader() && loop->isLoopInvariant(first) &&
         loop->isLoopInvariant(second);
         loop = loop->getParentLoop()) {
      place = loop->getLoopPreheader()->getTerminator();
    }
    return place;
  }

  /// Tensor cores want the right factor by columns.
  Value* transposed_right(CallInst& product) {
    Value*& known = transposed_[narrow_factor(product, kRight)];
    if (known) return known;
    if (Value* original = before_transpose(narrow_factor(product, kRight))) return original;
    IRBuilder<> builder(place_for_right(product));
    return known = transpose_packed(builder, pack(builder, narrow_factor(product, kRight)));
  }

  /// A register for each product's left or right factor.
  SmallVector<Value*, 4> fetch(IRBuilderBase& builder, ArrayRef<CallInst*> products,
                               unsigned side) {
    if (isa<Constant>(lane_mask_of(*products.back()))) {
      const auto tiles =
          map_to_vector(products, [&](CallInst* product) { return narrow_factor(*product, side); });
      if (auto registers = loader_.load(tiles, side == kRight); !registers.empty())
        return registers;
    }
    return map_to_vector<4>(products, [&](CallInst* product) {
      return side == kRight ? transposed_right(*product)
                            : pack(builder, narrow_factor(*product, kLeft));
    });
  }

  SmallVector<Value*> factors_of(IRBuilderBase& builder, ArrayRef<Step> chain) {
    SmallVector<CallInst*, 4> all;
    SmallVector<CallInst*, 2> last;
    for (const Step& step : chain) {
      append_range(all, step.products());
      last.push_back(step.later);
    }
    SmallVector<Value*> factors;
    for (Value* left : fetch(builder, all, kLeft)) {
      factors.push_back(left);
      if (!chain.front().earlier) factors.push_back(UndefValue::get(left->getType()));
    }
    append_range(factors, fetch(builder, last, kRight));
    return factors;
  }

  void lower(ArrayRef<Step> chain) {
    CallInst& last = *chain.back().later;
    IRBuilder<> builder(&last);
    gather_warp(last);
    SmallVector<Value*> operands = factors_of(builder, chain);
    const bool is_half = narrow_type(last)->isHalfTy();
    for (Value*& operand : operands) {
      if (is_half)
        operand = builder.CreateBitCast(operand, FixedVectorType::get(builder.getHalfTy(), 2));
    }
    for (const CallInst* product : chain.front().products()) {
      operands.append({product->getArgOperand(kAddend), product->getArgOperand(kAddend + 1)});
    }
    // Rows do not affect each other, so the eight that a lone product leaves over can hold
    // anything.
    if (!chain.front().earlier) operands.append(2, UndefValue::get(builder.getFloatTy()));
    CallInst* sums = builder.CreateIntrinsic(instruction_for(is_half, chain.size()), operands);
    sums->setConvergent();

    for (const auto [position, product] : enumerate(chain.back().products())) {
      Value* result = PoisonValue::get(product->getType());
      for (const unsigned index : {0, 1}) {
        result = builder.CreateInsertElement(
            result, builder.CreateExtractValue(sums, 2 * position + index), index);
      }
      for (User* user : product->users()) {
        auto* reader = dyn_cast<ExtractElementInst>(user);
        if (reader && reader->getParent() == last.getParent() && reader->comesBefore(&last)) {
          reader->moveAfter(&last);
        }
      }
      product->replaceAllUsesWith(result);
    }
    for (const Step& step : chain) {
      for (CallInst* product : step.products()) {
        replace(*product, PoisonValue::get(product->getType()));
      }
    }
  }

  static Intrinsic::ID instruction_for(bool is_half, std::size_t steps) {
    using namespace Intrinsic;
    if (steps == 1) {
      return is_half ? nvvm_mma_m16n8k8_row_col_f32_f32 : nvvm_mma_m16n8k8_row_col_bf16;
    }
    return is_half ? nvvm_mma_m16n8k16_row_col_f32_f32 : nvvm_mma_m16n8k16_row_col_bf16;
  }

  const LoopInfo& loops_;
  TileLoader& loader_;
  DenseMap<Tile, Value*> transposed_;
};

}  // namespace

void choose_tile_products(Compilation& compilation) {
  const bool are_usable = compilation.traits.has_tensor_cores;
  if (uses_warpgroups(compilation.module()))
    LaneOrder::rotate_for_tensor_cores(compilation.module());
  for (Function* function : defined_functions(compilation.module())) {
    expand_tile_products(*function, [&](const CallInst& product) {
      const bool suits = are_usable && (narrow_right_type(product) || product.hasApproxFunc());
      if (suits) LaneOrder::rotate_for_tensor_cores(compilation.module());
      return suits;
    });
  }
  if (!LaneOrder(compilation.module()).is_natural()) return;
  for (Function* function : defined_functions(compilation.module())) {
    expand_tile_transposes(*function);
  }
}

void use_tensor_cores(Compilation& compilation) {
  if (LaneOrder(compilation.module()).is_natural()) return;
  const KernelLanes lanes = analyse_warps(compilation);
  for (Function* function : defined_functions(compilation.module())) {
    MapVector<BasicBlock*, SmallVector<CallInst*>> by_block;
    MapVector<BasicBlock*, SmallVector<CallInst*>> mixed_by_block;
    for (const auto& [call, primitive] : primitive_calls(*function)) {
      if (primitive != Primitive::tile_product) continue;
      if (narrow_type(*call)) {
        by_block[call->getParent()].push_back(call);
      } else if (narrow_right_type(*call)) {
        mixed_by_block[call->getParent()].push_back(call);
      } else {
        gather_warp(*call);
        lower_split_product(*call);
      }
    }
    const LaneAnalysis analysis = lanes.analyse(*function);
    TileLoader loader(compilation.kernel, analysis);
    for (const auto& [block, products] : by_block) {
      BlockLowering(analysis.tree().loops(), loader).run(products);
    }
    for (const auto& [block, products] : mixed_by_block) {
      BlockLowering(analysis.tree().loops(), loader).run_mixed(products);
    }
    for (const auto& [call, primitive] : primitive_calls(*function)) {
      if (primitive != Primitive::tile_transpose) continue;
      gather_warp(*call);
      IRBuilder<> builder(call);
      replace(*call, transpose_packed(builder, call->getArgOperand(0)));
    }
  }
}

}  // namespace ingot::compiler
