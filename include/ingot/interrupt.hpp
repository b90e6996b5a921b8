#pragma once

#include "ingot/export.hpp"

namespace ingot {

/// Lets a host give up long waits, as for Ctrl-C. A thread that waits for the compiler, a stream or
/// an event calls `check` several times a second, and throws `interrupted` if it returns true.
/// The compiler is then ended. So is the stream's running CPU kernel, unless it finishes within a
/// second; the stream's next wait then throws. Other work runs on. Null, the default, turns this
/// off.
///
/// `check` must not call Ingot. While one is set, a waiting thread runs no kernels itself.
INGOT_API void set_interrupt_check(bool (*check)() noexcept) noexcept;

}  // namespace ingot
