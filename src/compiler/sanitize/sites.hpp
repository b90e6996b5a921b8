#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/ir/kernel_module.hpp"
#include "protocol/checks.hpp"

namespace ingot::compiler {

/// What one instruction does through one of its pointers.
struct Extent {
  std::uint64_t size = 0;  ///< 0 if it is known only at run time.
  std::uint64_t alignment = 1;
  AccessKind kind = AccessKind::load;

  /// Whether it may be done at this offset of a variable.
  [[nodiscard]] bool fits(std::uint64_t offset, std::uint64_t variable_size) const {
    return size != 0 && size <= variable_size && offset <= variable_size - size &&
           offset % alignment == 0;
  }
};

/// Nothing unless `use` is the address of a load, store, atomic operation, copy or fill.
std::optional<Extent> extent_of(const llvm::Use& use);

/// Moves the builder into a new block that runs only if the condition holds.
void enter_rare_branch(llvm::IRBuilderBase& builder, llvm::Value* condition);

/// Numbers the places that call the sanitizer, and makes those calls.
class Sites {
 public:
  Sites(const KernelModule& kernel, std::vector<protocol::Site>& sites)
      : kernel_(kernel), sites_(sites) {}

  static protocol::Site describe(protocol::SiteRole role, const Extent& extent,
                                 std::int32_t variable);

  /// `pointer` is an integer, and `result` may be void. The site is the builder's source location.
  llvm::CallInst* call_access(llvm::IRBuilderBase& builder, protocol::Site site, bool per_thread,
                              llvm::Value* pointer, llvm::Type* result,
                              llvm::Value* stored = nullptr);
  void call_event(llvm::IRBuilderBase& builder, protocol::SiteRole role, llvm::Value* flags);

  /// Of one of those calls.
  protocol::Site& site_of(const llvm::CallInst& call);
  static std::uint32_t number_of(const llvm::CallInst& call);

  /// Has the threads that come to the builder's place make a finding.
  void report(llvm::IRBuilderBase& builder, FindingKind kind, llvm::StringRef detail);
  /// A site without a stack gets that of the builder's place.
  std::uint32_t add(llvm::IRBuilderBase& builder, protocol::Site site);
  void find_stack(llvm::IRBuilderBase& builder, protocol::Site& site) const;

 private:
  const KernelModule& kernel_;
  std::vector<protocol::Site>& sites_;
};

}  // namespace ingot::compiler
