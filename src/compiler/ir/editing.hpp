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
                          llvm::IRBuilderBase& builder);

/// The first instruction after the locals.
inline llvm::Instruction* start_of(llvm::Function& function) {
  return &*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
}

/// Turns the constant expressions that instructions make of a global into instructions. Throws
/// `Failure` if an initializer has its address.
void expose_uses(llvm::GlobalVariable& global);

/// Replaces a global with a value that each function which uses it has from its start.
void replace_global(llvm::GlobalVariable& global,
                    llvm::function_ref<llvm::Value*(llvm::Function&)> value_in);

/// The address operand of a load, store or atomic operation, or null.
llvm::Use* address_of(llvm::Instruction& instruction);
/// Of one of those.
std::uint64_t accessed_bytes(const llvm::Instruction& access);

llvm::Value* byte_offset(llvm::IRBuilderBase& builder, llvm::Value* pointer, std::int64_t bytes);
llvm::LoadInst* load_invariant(llvm::IRBuilderBase& builder, llvm::Type* type, llvm::Value* pointer,
                               std::int64_t offset);

/// Computes how far pointers lie from the variables that they derive from, by indexing, phis and
/// selects alone. The arithmetic is put beside that of the pointers.
class PointerOffsets {
 public:
  explicit PointerOffsets(const llvm::DataLayout& layout) : layout_(layout) {}

  llvm::Value* operator()(llvm::Value* pointer);

 private:
  const llvm::DataLayout& layout_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> known_;
};

/// For the branch that closes a loop.
llvm::MDNode* without_unrolling(llvm::LLVMContext& context);

/// Copies what the optimizer knows about which memory an access touches.
void copy_aliasing(const llvm::Instruction& from, llvm::Instruction& to);

}  // namespace ingot::compiler
