#pragma once

#include <map>

#include "compiler/compilation.hpp"
#include "compiler/sanitize/sites.hpp"

namespace ingot::compiler {

/// A value's `protocol::Mark`, or one for each element of a vector.
using Marks = llvm::SmallVector<llvm::Value*, 1>;

unsigned element_count(const llvm::Type* type);
llvm::Value* greater_mark(llvm::IRBuilderBase& builder, llvm::Value* one, llvm::Value* other);
llvm::Value* lesser_mark(llvm::IRBuilderBase& builder, llvm::Value* one, llvm::Value* other);

/// The instructions whose results may be in doubt whatever their operands are.
class MarkOrigins {
 public:
  MarkOrigins(const Compilation& compilation, protocol::Checks& checks, Sites& sites)
      : compilation_(compilation), checks_(checks), sites_(sites) {}

  [[nodiscard]] bool is_origin(const llvm::Instruction& instruction) const;
  /// The marks that it gives its result. The builder is just after it.
  Marks marks_of(llvm::IRBuilderBase& builder, llvm::Instruction& origin);

 private:
  [[nodiscard]] bool may_load_unwritten(const llvm::CallInst& call) const;
  Marks of_unwritten(llvm::IRBuilderBase& builder, llvm::CallInst& load);
  llvm::Value* of_unset(llvm::IRBuilderBase& builder, const llvm::CallInst& call);
  llvm::Value* mark_if(llvm::IRBuilderBase& builder, llvm::Value* condition, FindingKind kind,
                       llvm::StringRef detail);
  protocol::Mark number(llvm::IRBuilderBase& builder, protocol::Site origin);

  const Compilation& compilation_;
  protocol::Checks& checks_;
  Sites& sites_;
  std::map<std::string, std::uint32_t> numbers_;
  std::uint32_t warnings_ = 0;
  std::uint32_t errors_ = 0;
};

bool is_shuffle(const llvm::Instruction& instruction);
/// The same call of a primitive for lanes, made on a mark.
llvm::Value* shuffle_mark(llvm::IRBuilderBase& builder, const llvm::CallInst& shuffle,
                          llvm::Value* mark);

}  // namespace ingot::compiler
