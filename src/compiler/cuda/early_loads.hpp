#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

namespace ingot::compiler {

/// The loads that a thread could start before all else: their addresses, and whether they happen,
/// follow from its position and from arguments alone.
class EarlyLoads {
 public:
  /// The function has no loops, and its entry block only the locals and `group`, which is the part
  /// of the position that will be varied. A load that does not depend on it will hit the cache.
  EarlyLoads(llvm::Function& function, const llvm::Value& group);

  /// What the rest of the function needs of those loads: each of them, or a phi that joins some.
  [[nodiscard]] llvm::ArrayRef<llvm::Instruction*> results() const { return results_; }

  /// Emits the loads and the branches to them, with values replaced as `copies` says. Returns a
  /// variable for each result.
  llvm::SmallVector<llvm::AllocaInst*> emit(llvm::IRBuilderBase& builder,
                                            llvm::ValueToValueMapTy& copies) const;

 private:
  void visit(llvm::Instruction& instruction, bool follows_effect);
  [[nodiscard]] bool is_known(const llvm::Value* value) const;

  llvm::SetVector<llvm::BasicBlock*> blocks_;
  llvm::DenseSet<const llvm::Value*> known_;  ///< Without waiting for device memory.
  llvm::DenseSet<const llvm::Value*> varying_;
  llvm::SetVector<llvm::Instruction*> loaded_;
  llvm::SmallVector<llvm::Instruction*> results_;
};

}  // namespace ingot::compiler
