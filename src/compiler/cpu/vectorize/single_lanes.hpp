// Code that looks at one lane at a time: addresses, checks of guessed patterns, and whatever has no
// vector form.
#pragma once

#include "compiler/cpu/vectorize/lanes.hpp"

namespace ingot::compiler {

/// Gives values as one lane has them. Address arithmetic is done again in scalar registers, so that
/// its vector form is not needed.
class LaneReader {
 public:
  /// How much is recomputed and not extracted.
  enum class Depth : std::uint8_t { addressing, patterns };

  /// `lane` is a 32-bit integer. If it changes in a loop, `spill_point` lies before the loop.
  LaneReader(Lanes& lanes, llvm::Value* lane, Depth depth, llvm::Instruction* spill_point = nullptr)
      : lanes_(lanes), lane_(lane), depth_(depth), spill_point_(spill_point) {}

  /// Loading a byte is quicker than extracting it. The readers of all lanes share these.
  using Buffers = llvm::SmallDenseMap<llvm::Value*, llvm::Value*>;
  void read_bytes_through(Buffers& buffers) { bytes_ = &buffers; }

  llvm::Value* operator()(llvm::Value* original);
  /// This lane's element of a vector that has been emitted.
  llvm::Value* element(llvm::Value* vector);
  [[nodiscard]] llvm::Value* lane() const { return lane_; }

 private:
  llvm::Value* read(llvm::Value* original);
  llvm::Value* read_scalar(llvm::Value* original);
  llvm::Value* extract(llvm::Value* original);

  Lanes& lanes_;
  llvm::Value* lane_;
  Depth depth_;
  llvm::Instruction* spill_point_;
  Buffers* bytes_ = nullptr;
  llvm::SmallDenseMap<llvm::Value*, llvm::Value*> known_;
};

/// Runs `body` for each active lane in order, and gathers what it returns, which has type `result`.
/// A loop is compact, which suits rare paths; with all lanes active, unrolling is faster.
enum class Unroll : std::uint8_t { never, if_full };
Parts for_each_lane(Lanes& lanes, Mask mask, Unroll unroll, llvm::Type* result,
                    llvm::function_ref<llvm::Value*(LaneReader&)> body);

/// Runs a copy of the instruction for each active lane.
Parts replicate(Lanes& lanes, Mask mask, Unroll unroll, llvm::Instruction& instruction);

/// Whether the value really has its shape this time.
llvm::Value* check_shape(Lanes& lanes, llvm::Value* original);

/// One bit for each lane in which a condition holds.
llvm::Value* condition_bits(Lanes& lanes, llvm::Value* original);

}  // namespace ingot::compiler
