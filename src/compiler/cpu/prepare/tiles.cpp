// One tile fills half of the vector registers, so tiles live in private memory and a product is a
// call that updates its sum in place. A slot holds one of a tile's two elements for all lanes.
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Module.h>

#include "compiler/cpu/prepare/prepare.hpp"
#include "compiler/cpu/routines.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/facts.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// The operands of a product are the two elements of each factor, then those of the addend.
constexpr unsigned kFirstAddend = 4;

bool is_product(const Value* value) { return called_primitive(value) == Primitive::tile_product; }

bool is_addend(const Use& use) {
  return is_product(use.getUser()) && use.getOperandNo() >= kFirstAddend;
}

/// Values that hand a sum on to each other: elements of products, and phis.
using Chain = SmallSetVector<Instruction*, 8>;

class TilePlacement {
 public:
  TilePlacement(Function& thread, const VectorUnit& unit, std::uint64_t start)
      : thread_(thread), unit_(unit), builder_(thread.getContext()), end_(start) {}

  std::uint64_t run() {
    SmallVector<CallInst*> products = collect<CallInst>(thread_);
    erase_if(products, [](const CallInst* call) { return !is_product(call); });
    if (products.empty()) return end_;
    for (CallInst* product : products) name_elements(*product);
    place_sums(products);
    for (BasicBlock& block : thread_) place_factors(block);

    Function& routine = tile_product_routine(*thread_.getParent(), unit_);
    for (CallInst* product : products) {
      builder_.SetInsertPoint(product);
      SmallVector<Value*> arguments;
      for (const Use& operand : product->args()) arguments.push_back(start_of(slots_.at(&operand)));
      builder_.CreateCall(&routine, arguments);
    }
    append_range(placed_, products);
    for (Instruction* value : placed_) replace(*value, PoisonValue::get(value->getType()));
    return end_;
  }

 private:
  /// Makes one extraction of each element, right after the product, its only uses.
  void name_elements(CallInst& product) {
    const SmallVector<User*> users(product.users());
    builder_.SetInsertPoint(product.getNextNode());
    std::array<Value*, 2> elements{};
    for (const unsigned index : {0, 1}) {
      elements[index] = builder_.CreateExtractElement(&product, index);
      const Use* addend = &product.getArgOperandUse(kFirstAddend + index);
      element_of_[addend] = cast<Instruction>(elements[index]);
      addend_of_[elements[index]] = addend;
    }
    for (User* user : users) {
      auto* extract = dyn_cast<ExtractElementInst>(user);
      const auto* index = extract ? dyn_cast<ConstantInt>(extract->getIndexOperand()) : nullptr;
      if (index) {
        replace(*extract, elements[index->isOne()]);
        continue;
      }
      builder_.SetInsertPoint(cast<Instruction>(elements[1])->getNextNode());
      Value* first = builder_.CreateInsertElement(product.getType(), elements[0], std::uint64_t{0});
      user->replaceUsesOfWith(&product, builder_.CreateInsertElement(first, elements[1], 1));
    }
  }

  /// The uses through which a member of a chain gets its value.
  [[nodiscard]] SmallVector<const Use*> inputs_of(const Instruction& member) const {
    if (!isa<PHINode>(member)) return {addend_of_.at(&member)};
    return SmallVector<const Use*>(make_pointer_range(member.operands()));
  }

  /// The instruction before which a use takes place.
  static Instruction* point_of(const Use& use) {
    if (auto* phi = dyn_cast<PHINode>(use.getUser())) {
      return phi->getIncomingBlock(use)->getTerminator();
    }
    return cast<Instruction>(use.getUser());
  }

  [[nodiscard]] Chain chain_of(Instruction& element) const {
    Chain chain;
    chain.insert(&element);
    // NOLINTNEXTLINE(modernize-loop-convert): the set grows meanwhile.
    for (std::size_t next = 0; next < chain.size(); ++next) {
      for (const Use* input : inputs_of(*chain[next])) {
        if (isa<PHINode>(*input) || addend_of_.contains(*input)) {
          chain.insert(cast<Instruction>(input->get()));
        }
      }
      for (const Use& use : chain[next]->uses()) {
        if (auto* phi = dyn_cast<PHINode>(use.getUser())) chain.insert(phi);
        if (is_addend(use)) chain.insert(element_of_.at(&use));
      }
    }
    return chain;
  }

  /// Whether each member would still be in the slot wherever it is used.
  [[nodiscard]] bool fits_one_slot(const Chain& chain) const {
    SmallPtrSet<const Value*, 16> writes(from_range, chain);
    DenseMap<const Instruction*, const Value*> needed;
    for (const Instruction* member : chain) {
      for (const Use* input : inputs_of(*member)) {
        const auto [known, is_new] = needed.try_emplace(point_of(*input), *input);
        if (!is_new && (known->second != *input || !isa<PHINode>(member))) return false;
        if (!chain.contains(dyn_cast<Instruction>(input->get()))) writes.insert(known->first);
      }
    }
    return all_of(chain, [&](const Instruction* member) { return survives(*member, writes); });
  }

  /// Walks back from each use to the definition.
  static bool survives(const Instruction& value, const SmallPtrSetImpl<const Value*>& writes) {
    SmallVector<const Instruction*> pending;
    for (const Use& use : value.uses()) pending.push_back(point_of(use));
    SmallPtrSet<const BasicBlock*, 8> seen;
    while (!pending.empty()) {
      const Instruction* after = pending.pop_back_val();
      const Instruction* at = after->getPrevNode();
      while (at && !writes.contains(at)) at = at->getPrevNode();
      if (at && at != &value) return false;
      if (at || !seen.insert(after->getParent()).second) continue;
      for (const BasicBlock* from : predecessors(after->getParent())) {
        if (writes.contains(from->getTerminator())) return false;
        pending.push_back(from->getTerminator());
      }
    }
    return true;
  }

  void place_sums(ArrayRef<CallInst*> products) {
    DenseSet<Instruction*> seen;
    SmallVector<Chain> shared;
    SmallVector<Instruction*> lone;
    for (CallInst* product : products) {
      for (const Use& addend : drop_begin(product->args(), kFirstAddend)) {
        if (seen.contains(element_of_.at(&addend))) continue;
        const Chain chain = chain_of(*element_of_.at(&addend));
        seen.insert_range(chain);
        if (fits_one_slot(chain)) {
          shared.push_back(chain);
        } else {
          copy_if(chain, std::back_inserter(lone), [](Value* v) { return !isa<PHINode>(v); });
        }
      }
    }
    // All loads come first, so that none lands behind a store that is made for the same product.
    SmallVector<std::pair<const Use*, std::uint64_t>> entries;
    for (Instruction* element : lone) {
      const std::uint64_t slot = create_slot();
      element->replaceAllUsesWith(load(slot, *element));
      entries.emplace_back(addend_of_.at(element), slot);
      placed_.push_back(element);
    }
    for (const Chain& chain : shared) {
      const std::uint64_t slot = create_slot();
      for (Instruction* member : chain) {
        for (Use& use : make_early_inc_range(member->uses())) {
          if (!isa<PHINode>(use.getUser()) && !is_addend(use)) use.set(load(slot, *point_of(use)));
        }
        for (const Use* input : inputs_of(*member)) entries.emplace_back(input, slot);
        placed_.push_back(member);
      }
    }
    const DenseSet<Value*> in_place(from_range, placed_);
    for (const auto [input, slot] : entries) {
      slots_[input] = slot;
      if (!in_place.contains(*input)) store(*input, slot, *point_of(*input));
    }
  }

  /// A factor is stored once for all the products of a block, and as soon as it is known.
  void place_factors(BasicBlock& block) {
    MapVector<Value*, SmallVector<const Use*>> uses;
    for (Instruction& product : make_filter_range(block, [](auto& i) { return is_product(&i); })) {
      for (const unsigned index : seq(kFirstAddend)) {
        uses[product.getOperand(index)].push_back(&product.getOperandUse(index));
      }
    }
    DenseMap<Instruction*, SmallVector<Value*>> stored_before;
    for (const auto& [factor, own] : uses) {
      auto* source = dyn_cast<Instruction>(factor);
      const bool local = source && source->getParent() == &block && !isa<PHINode>(source);
      stored_before[local ? source->getNextNode() : point_of(*own.front())].push_back(factor);
    }
    for (Instruction& instruction : block) {
      for (Value* factor : stored_before.lookup(&instruction)) {
        const std::uint64_t slot = free_slots_.empty() ? create_slot() : free_slots_.pop_back_val();
        store(factor, slot, instruction);
        for (const Use* use : uses[factor]) slots_[use] = slot;
      }
      if (!is_product(&instruction)) continue;
      for (const unsigned index : seq(kFirstAddend)) {
        const Use& use = instruction.getOperandUse(index);
        if (uses[use].back() == &use) free_slots_.push_back(slots_.at(&use));
      }
    }
  }

  std::uint64_t create_slot() {
    return std::exchange(end_, end_ + protocol::kSimdWidth * sizeof(float));
  }

  Value* start_of(std::uint64_t slot) {
    return byte_offset(builder_, argument_of(thread_, StepArgument::private_memory), slot);
  }

  Value* own_part(std::uint64_t slot, Instruction& before) {
    builder_.SetInsertPoint(&before);
    Value* place = place_in_tile_slot(builder_, argument_of(thread_, StepArgument::lane));
    return builder_.CreateGEP(builder_.getFloatTy(), start_of(slot),
                              builder_.CreateZExt(place, builder_.getInt64Ty()));
  }

  Value* load(std::uint64_t slot, Instruction& before) {
    return builder_.CreateLoad(builder_.getFloatTy(), own_part(slot, before));
  }

  void store(Value* value, std::uint64_t slot, Instruction& before) {
    builder_.CreateStore(value, own_part(slot, before));
  }

  Function& thread_;
  const VectorUnit& unit_;
  IRBuilder<> builder_;
  std::uint64_t end_;
  DenseMap<const Use*, Instruction*> element_of_;
  DenseMap<const Value*, const Use*> addend_of_;
  DenseMap<const Use*, std::uint64_t> slots_;
  SmallVector<std::uint64_t> free_slots_;
  SmallVector<Instruction*> placed_;  ///< Values that now exist only in their slots.
};

}  // namespace

void place_tiles(Compilation& compilation) {
  const VectorUnit unit = describe_vector_unit(compilation.machine());
  for (Function* thread : defined_functions(compilation.module())) {
    const std::uint64_t end = TilePlacement(*thread, unit, fact(*thread, kPrivateBytes)).run();
    set_fact(*thread, kPrivateBytes, alignTo(end, protocol::kScratchAlignment));
  }
}

}  // namespace ingot::compiler
