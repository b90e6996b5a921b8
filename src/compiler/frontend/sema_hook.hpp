// A few of MSL's rules differ from C++'s at points where Clang has no extension interface. The
// linker's `--wrap` sends Clang's own calls to a member of `Sema` through a function of ours, which
// adjusts the operands and calls the original. So a stock Clang serves. `SemaHooks.cmake` does the
// same for linkers without that option.
//
// A hook cannot outlive a change in Clang unnoticed. A symbol that is gone fails the link, and a
// result or parameter type that differs from the member's fails the compilation. A call that Clang
// no longer makes fails the hook's case in `tests/compiler/hooks_test.cpp`.
#pragma once

#include <clang/Sema/Sema.h>

#include <string_view>

/// Declares `hook_NAME`, to be defined, and `clang_NAME`, the original. The build collects the
/// symbols from these lines. Calls made within the member's own source file may bypass the hook.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.
#define INGOT_SEMA_HOOK(Member, symbol, Result, name, ...)                                        \
  static_assert(std::string_view(symbol).find(#Member "E") != std::string_view::npos,             \
                "the symbol is not that of Sema::" #Member);                                      \
  static_assert(sizeof(static_cast<Result (clang::Sema::*)(__VA_ARGS__)>(&clang::Sema::Member))); \
  Result clang_##name(clang::Sema&, __VA_ARGS__) __asm__("__real_" symbol);                       \
  Result hook_##name(clang::Sema&, __VA_ARGS__) __asm__("__wrap_" symbol)
// NOLINTEND(bugprone-macro-parentheses)
