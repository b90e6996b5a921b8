// MSL's attributes, which reach the AST as `annotate` attributes of the same name.
#pragma once

#include <clang/AST/Attr.h>
#include <clang/AST/Decl.h>

#include <cstdint>
#include <optional>

namespace ingot::compiler {

const clang::AnnotateAttr* find_attribute(const clang::Decl& declaration, llvm::StringRef name);

/// The attribute's argument as written, or null.
const clang::Expr* attribute_argument(const clang::AnnotateAttr& attribute);

/// Nothing if the argument depends on a function constant that has no value.
std::optional<std::int64_t> integer_argument(const clang::AnnotateAttr& attribute,
                                             const clang::ASTContext& context);

bool is_kernel(const clang::FunctionDecl& function);

/// The name that the host knows a kernel by.
std::string host_name(const clang::FunctionDecl& kernel);

}  // namespace ingot::compiler
