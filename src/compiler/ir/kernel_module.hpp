#pragma once

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "protocol/checks.hpp"
#include "protocol/messages.hpp"

namespace ingot::compiler {

/// Marks the global variables that stand for `threadgroup` locals.
inline constexpr llvm::StringLiteral kThreadgroupSection = "ingot.threadgroup";

inline bool is_threadgroup_variable(const llvm::Value* object) {
  const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(object);
  return global && global->getSection() == kThreadgroupSection;
}

/// Marks the function that a launch starts at. Its value is the kernel's name.
inline constexpr llvm::StringLiteral kKernelAttribute = "ingot.kernel";

inline bool is_kernel(const llvm::Function& function) {
  return function.hasFnAttribute(kKernelAttribute);
}

/// Marks a function that the compiler wrote in its final form, and that is no part of a thread's
/// code for the passes to work on.
inline constexpr llvm::StringLiteral kRoutineAttribute = "ingot.routine";

inline bool is_thread_code(const llvm::Function& function) {
  return !function.isDeclaration() && !function.hasFnAttribute(kRoutineAttribute);
}

/// The kernel and the functions that it calls, as a list that stays valid while others are added.
inline llvm::SmallVector<llvm::Function*> defined_functions(llvm::Module& module) {
  llvm::SmallVector<llvm::Function*> functions;
  for (llvm::Function& function : module) {
    if (is_thread_code(function)) functions.push_back(&function);
  }
  return functions;
}

using protocol::UnsetConstant;

/// One kernel on its way to machine code. Until a back end takes over, the IR is the same for every
/// device: one address space, and calls to primitives for all that depends on the launch.
struct KernelModule {
  std::string name;
  std::unique_ptr<llvm::Module> module;
  llvm::Function* function = nullptr;  ///< At first, it takes one pointer for each binding.
  std::vector<protocol::Binding> bindings;
  std::vector<UnsetConstant> unset_constants;
  std::uint32_t max_threads = protocol::kMaxThreadsPerThreadgroup;
  /// For code with debug information. Nothing for a line of the standard library.
  std::function<std::optional<std::string>(llvm::StringRef file, unsigned line)> source_line;
  std::string directory = {};  ///< Where the relative paths of those lines start.
  /// What the front end has for the sanitizer: notices, positions and the declaration.
  protocol::Checks source_checks = {};

  /// Null unless the value is one of the function's parameters, while those are the bindings.
  [[nodiscard]] const protocol::Binding* binding_of(const llvm::Value* value) const {
    const auto* parameter = llvm::dyn_cast<llvm::Argument>(value);
    return parameter && parameter->getParent() == function ? &bindings[parameter->getArgNo()]
                                                           : nullptr;
  }

  /// Adds the user's own lines of a location: the statement, then each call that it is inlined in.
  void add_frames(const llvm::DILocation* at, std::vector<SourceFrame>& stack) const {
    for (; at; at = at->getInlinedAt()) {
      std::optional<std::string> text = source_line(at->getFilename(), at->getLine());
      if (!text) continue;
      stack.push_back({at->getScope()->getSubprogram()->getName().str(), at->getFilename().str(),
                       at->getLine(), at->getColumn(), std::move(*text)});
    }
  }

  [[nodiscard]] bool is_threadgroup_memory(const llvm::Value* object) const {
    const protocol::Binding* binding = binding_of(object);
    return binding ? binding->argument.kind == protocol::ArgumentKind::threadgroup
                   : is_threadgroup_variable(object);
  }
};

}  // namespace ingot::compiler
