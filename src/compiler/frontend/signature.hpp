#pragma once

#include <optional>
#include <vector>

#include "protocol/messages.hpp"

namespace clang {
class FunctionDecl;
class Sema;
class VarDecl;
}  // namespace clang

namespace ingot::compiler {

struct Parameter {
  protocol::Argument argument;
  bool present = true;                         ///< Under the constants that have values.
  unsigned components = 1;                     ///< Of a built-in.
  unsigned component_bits = 0;                 ///< Of a built-in.
  unsigned position = 0;                       ///< Among the function's own parameters.
  std::optional<std::uint64_t> member_offset;  ///< In bytes, if that one is a struct of arguments.
  unsigned element = 0;                        ///< Its place in an array of resources.
  /// For an input at program scope, which has no position: the variables that stand for it.
  std::vector<const clang::VarDecl*> variables;
};

struct Signature {
  std::vector<Parameter> parameters;  ///< A struct of arguments has one for each member.
  std::uint32_t max_threads = protocol::kMaxThreadsPerThreadgroup;
};

/// Works out what each parameter binds to, and reports whatever MSL does not allow in a kernel.
/// The program-scope inputs that the kernel reads follow its own parameters.
/// With `specialized`, every function constant that will have a value has it.
Signature read_signature(clang::Sema& sema, const clang::FunctionDecl& kernel, bool specialized);

}  // namespace ingot::compiler
