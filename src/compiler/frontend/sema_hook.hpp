// A few of MSL's rules differ from C++'s at points where Clang has no extension interface. The
// linker's `--wrap` sends Clang's own calls to a member of `Sema` through a function of ours, which
// adjusts the operands and calls the original. So a stock Clang serves, and a signature that
// changes in a later one fails the link. `SemaHooks.cmake` does the same for linkers without it.
#pragma once

#include <clang/Sema/Sema.h>

/// Declares `hook_NAME`, to be defined, and `clang_NAME`, the original. The build collects the
/// symbols from these lines. Calls made within the member's own source file may bypass the hook.
#define INGOT_SEMA_HOOK(symbol, Result, name, ...)                          \
  Result clang_##name(clang::Sema&, __VA_ARGS__) __asm__("__real_" symbol); \
  Result hook_##name(clang::Sema&, __VA_ARGS__) __asm__("__wrap_" symbol)
