// The attributes that give a kernel argument its thread's place in the launch.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace llvm {
class IRBuilderBase;
class Value;
}  // namespace llvm

namespace ingot::compiler {

struct BuiltinArgument {
  llvm::StringLiteral attribute;
  unsigned max_components;
  /// Emits one component, as a 32-bit integer.
  llvm::Value* (*emit)(llvm::IRBuilderBase& builder, unsigned axis);
};

const BuiltinArgument* find_builtin_argument(llvm::StringRef attribute);

}  // namespace ingot::compiler
