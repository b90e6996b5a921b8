#pragma once

#include <string_view>

#include "ingot/export.hpp"

namespace ingot {

/// Hands the compiler's warnings to a host as loading and compiling find them, on the thread that
/// asked for that work. A library reports each warning once. Null, the default, leaves them to
/// `Library::check`.
///
/// `handler` must not call Ingot.
INGOT_API void set_warning_handler(void (*handler)(std::string_view text)) noexcept;

}  // namespace ingot
