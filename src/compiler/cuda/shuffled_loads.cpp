#include "compiler/cuda/shuffled_loads.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/PatternMatch.h>

#include <map>
#include <optional>

#include "compiler/cuda/lane_masks.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
using namespace llvm::PatternMatch;
namespace {

/// A pointer that all lanes share, plus multiples of integers, plus a constant.
struct Address {
  void add(Value* index, const APInt& scale) {
    terms.try_emplace(index, 64, 0).first->second += scale;
  }

  Value* root = nullptr;
  SmallMapVector<Value*, APInt, 4> terms = {};
  APInt bytes = APInt(64, 0);
};

bool is_shuffle_of_all_lanes(const Value* value) {
  return called_primitive(value) == Primitive::shuffle &&
         match(lane_mask_of(*cast<CallInst>(value)), m_AllOnes());
}

class WordTracer {
 public:
  WordTracer(const LaneAnalysis& analysis, BasicBlock& block)
      : analysis_(analysis), block_(block), builder_(&block) {}

  /// Null if the word is not one that a lane has loaded.
  Value* reload(Instruction& word) {
    builder_.SetInsertPoint(&word);
    const std::optional<Address> address = trace(&word, 0);
    if (!address) return nullptr;
    Value* place = address->root;
    for (const auto& [index, scale] : address->terms)
      place = builder_.CreatePtrAdd(place, product(index, scale));
    const auto half = [&](std::int64_t bytes) {
      LoadInst* load = builder_.CreateAlignedLoad(
          builder_.getInt16Ty(),
          byte_offset(builder_, place, address->bytes.getSExtValue() + bytes), Align(2));
      load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(load->getContext(), {}));
      return builder_.CreateZExt(load, word.getType());
    };
    Value* low = half(0);
    return builder_.CreateOr(builder_.CreateShl(half(2), 16), low);
  }

 private:
  static constexpr unsigned kMostDepth = 24;
  static constexpr unsigned kWidestLoad = 16;

  Value* product(Value* index, const APInt& scale) {
    return builder_.CreateMul(builder_.CreateSExtOrTrunc(index, builder_.getInt64Ty()),
                              builder_.getInt(scale));
  }

  /// What this has made is not in the analysis.
  [[nodiscard]] bool is_uniform(const Value* value) const {
    return isa<Constant>(value) || (!made_.contains(value) && analysis_.is_uniform(value));
  }

  std::optional<Address> address_of_half(Value* half) {
    auto* load = dyn_cast<LoadInst>(half);
    if (!load || load->getParent() != &block_ || !load->getType()->isIntegerTy(16) ||
        load->getAlign() < Align(2) || !load->hasMetadata(LLVMContext::MD_invariant_load))
      return std::nullopt;
    Address address{load->getPointerOperand()};
    while (auto* element = dyn_cast<GetElementPtrInst>(address.root)) {
      if (!element->collectOffset(block_.getDataLayout(), 64, address.terms, address.bytes))
        return std::nullopt;
      address.root = element->getPointerOperand();
    }
    if (!is_uniform(address.root)) return std::nullopt;
    // Neighbours often differ in a constant that is added before their index is widened.
    for (auto [index, scale] : std::exchange(address.terms, {})) {
      match(index, m_SExt(m_Value(index)));
      const APInt* added = nullptr;
      for (Value* rest = nullptr; match(index, m_NSWAddLike(m_Value(rest), m_APInt(added)));
           index = rest)
        address.bytes += added->sextOrTrunc(64) * scale;
      address.add(index, scale);
    }
    return address;
  }

  std::optional<Address> trace(Value* word, unsigned depth) {
    Value* first = nullptr;
    Value* second = nullptr;
    Value* condition = nullptr;
    if (depth > kMostDepth) return std::nullopt;
    if (match(word,
              m_c_Or(m_ZExt(m_Value(first)), m_Shl(m_ZExt(m_Value(second)), m_SpecificInt(16))))) {
      const auto low = address_of_half(first), high = address_of_half(second);
      const bool are_neighbours = low && high && low->root == high->root &&
                                  equal(low->terms, high->terms) && high->bytes - low->bytes == 2;
      return are_neighbours ? low : std::nullopt;
    }
    if (match(word, m_Select(m_Value(condition), m_Value(first), m_Value(second)))) {
      const auto one = trace(first, depth + 1), other = trace(second, depth + 1);
      if (!one || !other || one->root != other->root) return std::nullopt;
      // Neighbouring words arrive in one wide load, which a choice between them would split.
      if (equal(one->terms, other->terms) && (one->bytes - other->bytes).abs().ult(kWidestLoad))
        return std::nullopt;
      return choose(condition, *one, *other);
    }
    if (!is_shuffle_of_all_lanes(word)) return std::nullopt;
    const auto& shuffle = *cast<CallInst>(word);
    const auto own = trace(shuffle.getArgOperand(0), depth + 1);
    if (!own) return std::nullopt;
    Address sent{own->root, {}, own->bytes};
    for (const auto& [index, scale] : own->terms) {
      Value* there = in_lane(index, shuffle.getArgOperand(1), 0);
      if (!there) return std::nullopt;
      sent.add(there, scale);
    }
    return sent;
  }

  /// What both have stays outside the choice, which then seldom depends on a loop's counter.
  Address choose(Value* condition, const Address& one, const Address& other) {
    Address common{one.root, {}, one.bytes};
    const auto rest_of = [&](const Address& address, const Address& rival) {
      Value* rest = builder_.getInt(address.bytes - common.bytes);
      for (const auto& term : address.terms) {
        if (is_contained(rival.terms, term)) {
          common.terms.insert(term);
        } else {
          rest = made(builder_.CreateAdd(rest, made_product(term.first, term.second)));
        }
      }
      return rest;
    };
    Value* first = rest_of(one, other);
    Value* second = rest_of(other, one);
    common.add(made(builder_.CreateSelect(condition, first, second)), APInt(64, 1));
    return common;
  }

  Value* made(Value* value) {
    made_.insert(value);
    return value;
  }

  Value* made_product(Value* index, const APInt& scale) {
    Value* wide = builder_.CreateSExtOrTrunc(index, builder_.getInt64Ty());
    return made(builder_.CreateMul(wide == index ? wide : made(wide), builder_.getInt(scale)));
  }

  /// The value that another lane has, if that follows from its number alone. Otherwise null.
  Value* in_lane(Value* value, Value* lane, unsigned depth) {
    if (is_uniform(value)) return value;
    auto* instruction = dyn_cast<Instruction>(value);
    if (!instruction || depth > kMostDepth) return nullptr;
    if (const auto known = copies_.find({value, lane}); known != copies_.end())
      return known->second;
    Value* copy = nullptr;
    if (called_primitive(value) == Primitive::thread_index) {
      copy = builder_.CreateOr(made(builder_.CreateAnd(value, ~31U)),
                               made(builder_.CreateAnd(lane, 31)));
    } else if (isa<BinaryOperator, CastInst, SelectInst, ICmpInst>(instruction)) {
      SmallVector<Value*, 3> operands;
      for (Value* operand : instruction->operand_values())
        operands.push_back(in_lane(operand, lane, depth + 1));
      if (!is_contained(operands, nullptr)) {
        Instruction* clone = builder_.Insert(instruction->clone());
        for (auto [use, operand] : zip_equal(clone->operands(), operands)) use.set(operand);
        copy = clone;
      }
    }
    return copies_[{value, lane}] = copy ? made(copy) : nullptr;
  }

  const LaneAnalysis& analysis_;
  BasicBlock& block_;
  IRBuilder<> builder_;
  DenseSet<const Value*> made_;
  std::map<std::pair<Value*, Value*>, Value*> copies_;
};

bool is_exchange(const Instruction* instruction) {
  return isa<SelectInst>(instruction) && is_shuffle_of_all_lanes(instruction->getOperand(1)) &&
         is_shuffle_of_all_lanes(instruction->getOperand(2));
}

}  // namespace

void load_shuffled_words(Compilation& compilation) {
  Function& function = *compilation.kernel.function;
  const auto exchanges = filter_to_vector(collect(function), is_exchange);
  if (exchanges.empty()) return;
  const KernelLanes lanes = analyse_warps(compilation);
  const LaneAnalysis analysis = lanes.analyse(function);
  SmallVector<std::pair<Instruction*, Value*>> reloaded;
  for (Instruction* word : exchanges) {
    if (Value* loaded = WordTracer(analysis, *word->getParent()).reload(*word))
      reloaded.emplace_back(word, loaded);
  }
  SmallSetVector<Instruction*, 32> shuffles;
  for (const auto [word, loaded] : reloaded) {
    for (const unsigned index : {1, 2}) {
      if (is_shuffle_of_all_lanes(word->getOperand(index)))
        shuffles.insert(cast<Instruction>(word->getOperand(index)));
    }
    replace(*word, loaded);
  }
  for (Instruction* shuffle : shuffles) {
    if (shuffle->use_empty()) shuffle->eraseFromParent();
  }
  compilation.optimizer.run(compilation.module(), "function(early-cse,dce)");
}

}  // namespace ingot::compiler
