#pragma once

#include <llvm/IR/Module.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "protocol/messages.hpp"

namespace ingot::compiler {

/// Marks the global variables that stand for `threadgroup` locals.
inline constexpr llvm::StringLiteral kThreadgroupSection = "ingot.threadgroup";

/// Marks the function that a launch starts at. Its value is the kernel's name.
inline constexpr llvm::StringLiteral kKernelAttribute = "ingot.kernel";

inline bool is_kernel(const llvm::Function& function) {
  return function.hasFnAttribute(kKernelAttribute);
}

/// As a list that stays valid while functions are added.
inline llvm::SmallVector<llvm::Function*> defined_functions(llvm::Module& module) {
  llvm::SmallVector<llvm::Function*> functions;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) functions.push_back(&function);
  }
  return functions;
}

/// A function constant that was given no value, and so is an external global.
struct UnsetConstant {
  protocol::Constant constant;
  std::string symbol;
  bool guarded = false;  ///< The kernel asks `is_function_constant_defined` about it.
};

/// One kernel on its way to machine code. Until a back end takes over, the IR is the same for every
/// device: one address space, and calls to primitives for all that depends on the launch.
struct KernelModule {
  std::string name;
  std::unique_ptr<llvm::Module> module;
  llvm::Function* function = nullptr;  ///< At first, it takes one pointer for each binding.
  std::vector<protocol::Binding> bindings;
  std::vector<UnsetConstant> unset_constants;
  std::uint32_t max_threads = protocol::kMaxThreadsPerThreadgroup;
  /// For checked code, which has debug information. Nothing for a line of the standard library.
  std::function<std::optional<std::string>(llvm::StringRef file, unsigned line)> source_line;
};

}  // namespace ingot::compiler
