#pragma once

#include <clang/Sema/Sema.h>

#include <optional>

namespace ingot::compiler {

/// A swizzle is not an object, so `?:` makes a copy of it. This builds `(c ? v.xy : v.zw) = x` as
/// `c ? v.xy = x : v.zw = x`, calling `assign` for each side. Nothing for any other target.
std::optional<clang::ExprResult> assign_through_choice(
    clang::Sema& sema, clang::Expr* target,
    llvm::function_ref<clang::ExprResult(clang::Expr*)> assign);

}  // namespace ingot::compiler
