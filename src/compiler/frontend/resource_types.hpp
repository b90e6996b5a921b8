// The standard library's textures, samplers and tensors, as kernel arguments.
#pragma once

#include <clang/AST/ASTContext.h>

#include "protocol/messages.hpp"

namespace ingot::compiler {

struct ResourceType {
  /// Of one element, with all that its type says. The name and the index are left out.
  protocol::Argument argument;
  std::optional<std::uint64_t> array_length;
  llvm::StringRef problem;  ///< Why the host cannot bind it, if so.
};

/// Empty for a type of the user's.
llvm::StringRef library_name_of(clang::QualType type);

/// Nothing unless the type is such a resource, or an `array` of them.
std::optional<ResourceType> resource_type_of(clang::QualType type,
                                             const clang::ASTContext& context);

/// Where the kernel's code first assigns to a texture or a tensor in device memory, if it does.
clang::SourceLocation first_stored_handle(const clang::FunctionDecl& kernel);

}  // namespace ingot::compiler
