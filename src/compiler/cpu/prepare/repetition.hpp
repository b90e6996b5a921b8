#pragma once

#include <llvm/IR/Instructions.h>

#include "compiler/analysis/lane_analysis.hpp"

namespace ingot::compiler {

/// What the SIMD-groups of one launch have in common, in the kernel's thread function.
class Repetition {
 public:
  Repetition(const LaneAnalysis& analysis, llvm::Function& thread);

  /// Whether each lane has the same value in every SIMD-group, and in every round of a loop.
  [[nodiscard]] bool is_fixed(const llvm::Value* value) const;
  /// Whether it reads a buffer, and nothing orders it after a store of this launch.
  [[nodiscard]] bool reads_launch_input(const llvm::LoadInst& load) const;
  /// Those of a block's loads of that kind which a core is likely to make again soon, while the
  /// rest of their loop moves on. There are none if the loop writes to a buffer or has a barrier.
  [[nodiscard]] llvm::SmallVector<llvm::LoadInst*> repeated_loads(llvm::BasicBlock& block) const;

 private:
  void find_fixed();
  void find_paces(llvm::Function& thread);
  void find_late_blocks();

  const LaneAnalysis& analysis_;
  const llvm::Value* argument_block_;
  llvm::DenseSet<const llvm::Value*> fixed_;
  /// A bit for each position that a value depends on. A higher one changes more often on a core.
  llvm::DenseMap<const llvm::Value*, unsigned> paces_;
  /// These may follow a store to a buffer, or something that waits for one.
  llvm::DenseSet<const llvm::BasicBlock*> late_;
};

bool is_function_of_operands(const llvm::Instruction& instruction);

}  // namespace ingot::compiler
