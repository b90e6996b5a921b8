// The state that all parts of the vectorizer share: what each of the thread's values has become.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/analysis/lane_analysis.hpp"
#include "compiler/cpu/lane_layout.hpp"
#include "compiler/ir/origins.hpp"

namespace ingot::compiler {

/// A value in all lanes: one vector for each scalar in its type.
using Parts = llvm::SmallVector<llvm::Value*, 4>;

/// The active lanes, as the bits of an integer. Code never runs with none.
struct Mask {
  llvm::Value* bits = nullptr;

  /// Whether all lanes are known to be active.
  [[nodiscard]] bool full() const {
    const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(bits);
    return constant && constant->isMinusOne();
  }
};

/// The scalars in a type, in order.
llvm::SmallVector<llvm::Type*, 4> leaves_of(llvm::Type* type);

/// What is given up to keep the code small. Each level includes those before it.
enum class Economy : std::uint8_t {
  none,
  shared_accesses,  ///< Accesses that take many instructions are calls.
  single_version,   ///< Divergent code has no copy for when all lanes enter it.
};

class StepFunctions;

class Lanes {
 public:
  Lanes(llvm::Function& thread, const StepFunctions& steps, const LaneAnalysis& analysis,
        const VectorUnit& unit, Economy economy);

  llvm::IRBuilder<> builder;
  const StepFunctions& steps;
  const LaneAnalysis& analysis;
  const VectorUnit& unit;
  const unsigned width;
  const Economy economy;
  /// What each load of several members gave, before it was transposed.
  llvm::DenseMap<const llvm::Value*, llvm::Value*> loaded_rows;

  /// A block may be emitted several times. A later definition replaces an earlier one.
  void define_scalar(const llvm::Value* original, llvm::Value* first_lane);
  void define(const llvm::Value* original, Parts parts);

  /// Lane 0 of a value for which `LaneAnalysis::is_scalar` holds.
  llvm::Value* scalar(llvm::Value* original);
  Parts parts(llvm::Value* original);
  llvm::Value* vector(llvm::Value* original) { return parts(original).front(); }

  [[nodiscard]] llvm::VectorType* vector_type(llvm::Type* element) const;
  [[nodiscard]] llvm::IntegerType* mask_type() const;
  [[nodiscard]] Mask all_lanes() const;
  llvm::Value* mask_vector(Mask mask);
  /// `value` in the active lanes and `other` in the rest.
  llvm::Value* blend(Mask mask, llvm::Value* value, llvm::Value* other);
  llvm::Value* first_active(Mask mask);
  llvm::Value* last_active(Mask mask);

  /// Conversions between a value of any type and its scalars.
  Parts split(llvm::Value* value);
  Parts splat(llvm::Value* value);
  llvm::Value* join(llvm::Type* type, llvm::ArrayRef<llvm::Value*> scalars);

  llvm::BasicBlock* create_block();
  llvm::AllocaInst* create_variable(llvm::Type* type);
  /// Stack space for indexing lanes, valid until `release_buffers`.
  llvm::Value* take_buffer(std::uint64_t bytes);
  void release_buffers() { buffer_used_ = 0; }
  /// A pointer's value in each lane, as an array that later accesses share until `release_tables`.
  llvm::Value* address_table(llvm::Value* original);
  void release_tables() { table_of_.clear(); }

  enum class Odds : std::uint8_t { even, lopsided, remote };
  /// Emits `if (condition) likely(); else rare();` and merges what the two return.
  Parts choose(llvm::Value* condition, llvm::function_ref<Parts()> likely,
               llvm::function_ref<Parts()> rare, Odds odds = Odds::lopsided);

  /// A copy of `original` for one lane, without the flags that only an active lane can promise.
  llvm::Value* copy(llvm::Instruction& original,
                    llvm::function_ref<llvm::Value*(llvm::Value*)> operand);
  llvm::Value* copy_with(llvm::Instruction& original, llvm::ArrayRef<llvm::Value*> operands,
                         llvm::Type* type);

  /// Whether an address is in threadgroup or private memory, which no other core touches.
  bool is_scratch(llvm::Value* original);
  /// `kScratchMargin` bytes that may be read and written to no effect.
  [[nodiscard]] llvm::Value* dummy_memory() const;
  [[nodiscard]] llvm::Function& step() const { return step_; }

 private:
  llvm::Function& step_;
  Origins origins_;
  llvm::DenseMap<const llvm::Value*, llvm::Value*> scalars_;
  llvm::DenseMap<const llvm::Value*, Parts> parts_;
  llvm::AllocaInst* buffer_ = nullptr;
  std::uint64_t buffer_used_ = 0;
  llvm::SmallVector<llvm::AllocaInst*> tables_;
  llvm::DenseMap<const llvm::Value*, llvm::AllocaInst*> table_of_;
};

}  // namespace ingot::compiler
