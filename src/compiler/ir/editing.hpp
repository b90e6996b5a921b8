// Small things that most passes need.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

namespace ingot::compiler {

/// The function's instructions of one kind, as a list that stays valid while they are replaced.
template <typename Kind = llvm::Instruction>
llvm::SmallVector<Kind*> collect(llvm::Function& function) {
  llvm::SmallVector<Kind*> found;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* match = llvm::dyn_cast<Kind>(&instruction)) found.push_back(match);
  }
  return found;
}

inline void replace(llvm::Instruction& old, llvm::Value* value) {
  old.replaceAllUsesWith(value);
  old.eraseFromParent();
}

/// A new function with `function`'s body and no uses of its arguments changed yet. The builder is
/// left in the entry block, which has only the locals and a jump to the body.
llvm::Function* move_body(llvm::Function& function, llvm::ArrayRef<llvm::Type*> parameters,
                          const llvm::Twine& name, llvm::IRBuilderBase& builder);

/// Replaces a global with a value that the function computes at its start.
void replace_global(llvm::GlobalVariable& global, llvm::Value* value);

/// The address operand of a load, store or atomic operation, or null.
llvm::Use* address_of(llvm::Instruction& instruction);

llvm::Value* byte_offset(llvm::IRBuilderBase& builder, llvm::Value* pointer, std::int64_t bytes);
llvm::LoadInst* load_invariant(llvm::IRBuilderBase& builder, llvm::Type* type, llvm::Value* pointer,
                               std::int64_t offset);

/// Computes how far pointers lie from the variables that they derive from, by indexing, phis and
/// selects alone. The arithmetic is put beside that of the pointers.
class PointerOffsets {
 public:
  llvm::Value* operator()(llvm::Value* pointer);

 private:
  llvm::DenseMap<llvm::Value*, llvm::Value*> known_;
};

/// Copies what the optimizer knows about which memory an access touches.
void copy_aliasing(const llvm::Instruction& from, llvm::Instruction& to);

}  // namespace ingot::compiler
