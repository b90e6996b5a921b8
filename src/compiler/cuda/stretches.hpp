// Straight code that gets a second version, chosen by a test of its addresses.
#pragma once

#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

namespace ingot::compiler {

/// Whether lanes have to be together for it, or it cannot be copied.
bool ends_stretch(const llvm::Instruction& instruction);

/// Whether it has a product or a shuffle that the whole warp runs. A stretch can then take in the
/// warp's instructions too, so that loads need not wait for those between them.
bool is_warp_wide(const llvm::BasicBlock& block);
bool ends_warp_wide_stretch(const llvm::Instruction& instruction);

/// Computes a value before `point`, if it does not depend on what happens from there on. Of loads,
/// only those move that `can_move` accepts.
bool hoist(llvm::Value* value, llvm::Instruction& point,
           llvm::function_ref<bool(llvm::LoadInst&)> can_move);

/// Arithmetic on loaded values is better done where they are still packed, although it is copied.
/// Returns the last instruction worth taking along after `last`.
llvm::Instruction* with_trailing_code(llvm::Instruction* last,
                                      llvm::function_ref<bool(llvm::Instruction&)> stops);

/// Copies the instructions from `first` to `last`, and runs the copy where the condition holds,
/// which has to be computed before them. If the warp runs some of them together, it has to hold in
/// all lanes. Returns the branch.
llvm::BranchInst* add_version(llvm::Instruction& first, llvm::Instruction& last,
                              llvm::Value* condition, llvm::ValueToValueMapTy& copies);

}  // namespace ingot::compiler
