// In a product of a matrix and a vector, every SIMD-group reads the same vector, transposes it into
// its lanes and scales it. A GPU does those at the same time. A core does them in turn, so it keeps
// the results in a small cache, under everything that they were computed from.
#include <llvm/ADT/SetVector.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/cpu/prepare/prepare.hpp"
#include "compiler/cpu/prepare/repetition.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/facts.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// Fewer values stay in registers, and take little transposing.
constexpr std::size_t kLeastResults = 8;
constexpr std::size_t kMostKeys = 4;
/// The results may take this many times the memory of what was loaded.
constexpr std::uint64_t kMostGrowth = 3;
/// For one loop. It is half of the smallest second-level cache in use.
constexpr std::uint64_t kTableBytes = 256 << 10;
constexpr std::uint64_t kMostSlots = 256;
constexpr std::size_t kMostTables = kCacheMaskRoom / (kMostSlots * sizeof(std::uint32_t));
constexpr std::uint64_t kKeyBytes = 64;

std::uint64_t bits_of(const Value* value) { return value->getType()->getPrimitiveSizeInBits(); }
std::uint64_t bytes_of(const Value* value) { return bits_of(value) / 8; }

/// The two become one instruction, which is where the product's operands are needed.
void move_product_to_its_sum(Instruction& product) {
  if (product.getOpcode() != Instruction::FMul || !product.hasOneUse()) return;
  Instruction& sum = *product.user_back();
  if (is_contained({Instruction::FAdd, Instruction::FSub}, sum.getOpcode()) &&
      sum.getParent() == product.getParent()) {
    product.moveBefore(sum.getIterator());
  }
}

/// What one block computes from its repeated loads alone.
class SharedWork {
 public:
  SharedWork(const LaneAnalysis& analysis, const Repetition& repetition, BasicBlock& block)
      : analysis_(analysis), repetition_(repetition), block_(block) {
    const SmallVector<LoadInst*> loads = repetition.repeated_loads(block);
    if (loads.empty()) return;
    for (Instruction& instruction : block) {
      if (is_contained(loads, &instruction)) add_load(cast<LoadInst>(instruction));
      const auto is_member = [&](Value* operand) { return work_.contains(operand); };
      const auto is_known = [&](Value* operand) { return is_member(operand) || is_fixed(operand); };
      if (is_function_of_operands(instruction) && !instruction.getType()->isPointerTy() &&
          any_of(instruction.operands(), is_member) && all_of(instruction.operands(), is_known)) {
        work_.insert(&instruction);
      }
    }
    for (Instruction& instruction : block) {
      const auto is_outside = [&](const User* user) { return !work_.contains(user); };
      if (work_.contains(&instruction) && any_of(instruction.users(), is_outside)) {
        results_.push_back(&instruction);
        result_bytes_ += bytes_of(&instruction);
      }
    }
  }

  [[nodiscard]] bool is_worth_keeping() const {
    // What is only copied may never have to be transposed.
    const auto is_storable = [](const Instruction* result) {
      return none_of(result->users(), IsaPred<StoreInst, InsertElementInst>) &&
             (result->getType()->isIntegerTy() || result->getType()->isFloatingPointTy()) &&
             is_contained({8U, 16U, 32U, 64U}, bits_of(result));
    };
    return results_.size() >= kLeastResults && all_of(results_, is_storable) &&
           result_bytes_ <= kMostGrowth * loaded_bytes_ && slot_bytes() <= kTableBytes;
  }

  /// Takes room for its table from the layout.
  void keep(LaneLayout& layout) {
    const std::uint64_t slots = std::min(bit_floor(kTableBytes / slot_bytes()), kMostSlots);
    Instruction& rest = gather_at_start();
    IRBuilder<> builder(&rest);
    Value* cache = byte_offset(builder, argument_of(*block_.getParent(), StepArgument::scratch),
                               cache_offset(layout));
    // Neighbouring rounds of the loop get neighbouring slots.
    Value* index =
        builder.CreateAnd(builder.CreateLShr(first_lane(builder, first_load_->getPointerOperand()),
                                             Log2_64(loaded_bytes_ * layout.width)),
                          slots - 1);
    Value* lanes_kept = builder.CreateGEP(
        builder.getInt32Ty(), byte_offset(builder, cache, layout.cache_mask_bytes), index);
    Value* slot =
        builder.CreateGEP(ArrayType::get(builder.getInt8Ty(), slot_bytes()),
                          byte_offset(builder, cache, kCacheMaskRoom + layout.cache_bytes), index);
    layout.cache_mask_bytes += slots * sizeof(std::uint32_t);
    layout.cache_bytes += slots * slot_bytes();

    SmallVector<std::pair<Value*, Value*>> expected = {
        {lanes_kept, create_primitive_call(builder, Primitive::ballot, {builder.getTrue()})}};
    for (const auto [at, key] : enumerate(keys_)) {
      expected.emplace_back(byte_offset(builder, slot, at * sizeof(std::uint64_t)),
                            first_lane(builder, key));
    }
    Value* is_missing = builder.getFalse();
    for (const auto [place, value] : expected) {
      // The keys of a slot that has no lanes were never set.
      Value* kept = builder.CreateFreeze(builder.CreateLoad(value->getType(), place));
      is_missing = builder.CreateOr(builder.CreateICmpNE(kept, value), is_missing);
    }
    const SmallVector<Value*> places = places_in(builder, slot);

    Instruction* filled = SplitBlockAndInsertIfThen(is_missing, &rest, /*Unreachable=*/false);
    for (Instruction& instruction : make_early_inc_range(*rest.getParent())) {
      if (work_.contains(&instruction)) instruction.moveBefore(filled->getIterator());
    }
    for (Instruction* result : results_) {
      for (User* user : result->users()) {
        if (!work_.contains(user)) move_product_to_its_sum(*cast<Instruction>(user));
      }
    }
    builder.SetInsertPoint(filled);
    for (const auto [place, value] : expected) builder.CreateStore(value, place);
    for (const auto [result, place] : zip_equal(results_, places)) {
      reload_at_uses(*result, place);
      builder.CreateStore(result, place);
    }
  }

 private:
  /// Whether each lane has the same value in every SIMD-group of the launch.
  [[nodiscard]] bool is_fixed(const Value* value) const { return repetition_.is_fixed(value); }

  [[nodiscard]] std::uint64_t slot_bytes() const {
    return alignTo(kKeyBytes + result_bytes_ * analysis_.width(), kKeyBytes);
  }

  /// Whether its address can be computed at the start of the block, before any of the work.
  [[nodiscard]] bool can_come_first(const Instruction& load) const {
    SetVector<const Value*> inputs;
    inputs.insert(&load);
    // NOLINTNEXTLINE(modernize-loop-convert): the set grows meanwhile.
    for (std::size_t next = 0; next < inputs.size(); ++next) {
      const auto* input = dyn_cast<Instruction>(inputs[next]);
      if (!input || input->getParent() != &block_ || isa<PHINode>(input)) continue;
      const auto* read = dyn_cast<LoadInst>(input);
      const bool can_move =
          read ? repetition_.reads_launch_input(*read) : is_function_of_operands(*input);
      if (!can_move || work_.contains(input)) return false;
      inputs.insert_range(input->operand_values());
    }
    return true;
  }

  void add_load(LoadInst& load) {
    SetVector<Value*> keys = keys_;
    SmallPtrSet<Value*, 16> seen;
    if (!can_come_first(load) || !find_keys(load.getPointerOperand(), keys, seen) ||
        keys.size() > kMostKeys) {
      return;
    }
    keys_ = std::move(keys);
    work_.insert(&load);
    loaded_bytes_ += accessed_bytes(load);
    if (!first_load_) first_load_ = &load;
  }

  /// Adds values whose first lane tells what `value` is in every lane.
  bool find_keys(Value* value, SetVector<Value*>& keys, SmallPtrSet<Value*, 16>& seen) const {
    if (is_fixed(value) || !seen.insert(value).second) return true;
    auto* instruction = dyn_cast<Instruction>(value);
    const auto changes = [&](const Value* operand) { return !is_fixed(operand); };
    // Addresses at a fixed distance from each other share their key.
    if (instruction && is_function_of_operands(*instruction) &&
        (!analysis_.is_scalar(value) || count_if(instruction->operands(), changes) == 1)) {
      return all_of(instruction->operands(),
                    [&](Value* operand) { return find_keys(operand, keys, seen); });
    }
    keys.insert(value);
    return analysis_.is_scalar(value) && value->getType()->isIntOrPtrTy() && bits_of(value) <= 64;
  }

  /// Moves what the work needs to the start of the block, and returns what follows that.
  Instruction& gather_at_start() {
    DenseSet<const Value*> needed;
    SmallVector<Instruction*> inputs;
    for (Instruction& instruction : reverse(block_)) {
      if (isa<PHINode>(instruction)) break;
      const bool is_work = work_.contains(&instruction);
      if (!is_work && !needed.contains(&instruction)) continue;
      needed.insert_range(instruction.operand_values());
      if (!is_work) inputs.push_back(&instruction);
    }
    for (Instruction* input : inputs) input->moveBefore(block_.getFirstNonPHIIt());
    return inputs.empty() ? *block_.getFirstNonPHIIt() : *inputs.front()->getNextNode();
  }

  static Value* first_lane(IRBuilderBase& builder, Value* value) {
    Type* word = builder.getInt64Ty();
    return create_primitive_call(
        builder, Primitive::first_lane, word, {value},
        value->getType()->isPointerTy()
            ? "ptr"
            : "i" + std::to_string(value->getType()->getIntegerBitWidth()));
  }

  SmallVector<Value*> places_in(IRBuilderBase& builder, Value* slot) const {
    Value* lane = builder.CreateZExt(argument_of(*block_.getParent(), StepArgument::lane),
                                     builder.getInt64Ty());
    SmallVector<Value*> places;
    std::uint64_t offset = kKeyBytes;
    for (const Instruction* result : results_) {
      places.push_back(
          builder.CreateGEP(result->getType(), byte_offset(builder, slot, offset), lane));
      offset += bytes_of(result) * analysis_.width();
    }
    return places;
  }

  /// There are more results than registers, and arithmetic takes an operand from memory for free.
  void reload_at_uses(Instruction& result, Value* place) const {
    for (Use* use : to_vector(make_pointer_range(result.uses()))) {
      auto* user = cast<Instruction>(use->getUser());
      if (work_.contains(user) || use->get() != &result) continue;
      auto* phi = dyn_cast<PHINode>(user);
      IRBuilder<> builder(phi ? phi->getIncomingBlock(*use)->getTerminator() : user);
      LoadInst* load = builder.CreateLoad(result.getType(), place);
      load->setMetadata(kReadInPlace, MDNode::get(load->getContext(), {}));
      if (phi) phi->setIncomingValueForBlock(load->getParent(), load);
      use->set(load);
    }
  }

  const LaneAnalysis& analysis_;
  const Repetition& repetition_;
  BasicBlock& block_;
  DenseSet<const Value*> work_;
  SetVector<Value*> keys_;
  SmallVector<Instruction*> results_;
  LoadInst* first_load_ = nullptr;
  std::uint64_t loaded_bytes_ = 0;  ///< In each lane, like the next.
  std::uint64_t result_bytes_ = 0;
};

}  // namespace

void keep_shared_values(Compilation& compilation) {
  LaneLayout layout = lane_layout_of(compilation);
  if (compilation.target.checked || layout.width != protocol::kSimdWidth) return;
  Function& thread = *compilation.kernel.function;
  for (std::size_t tables = 0; tables < kMostTables; ++tables) {
    const LaneAnalysis analysis = analyse_vectors(compilation).analyse(thread);
    const Repetition repetition(analysis, thread);
    const auto keeps = [&](BasicBlock* block) {
      SharedWork work(analysis, repetition, *block);
      if (!work.is_worth_keeping()) return false;
      work.keep(layout);
      set_fact(compilation.module(), kKeepsWorkInPlace, 1);
      return true;
    };
    if (none_of(analysis.tree().blocks(), keeps)) break;
  }
  store_lane_layout(compilation.module(), layout);
}

}  // namespace ingot::compiler
