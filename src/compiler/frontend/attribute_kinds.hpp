#pragma once

#include <llvm/ADT/StringRef.h>

#include <cstdint>

namespace ingot::compiler {

/// What the token adapter has to do with an attribute.
enum class AttributeKind : std::uint8_t {
  foreign,   ///< C++'s or Clang's.
  constant,  ///< Its argument, if it has one, is a constant expression.
  deferred,  ///< Its argument may depend on function constants.
  ignored,   ///< It means nothing to a compute kernel, even in a declaration that one uses.
  graphics,  ///< A function or an argument that has it needs a graphics pipeline.
  ray_tracing,
};

AttributeKind attribute_kind(llvm::StringRef name);

}  // namespace ingot::compiler
