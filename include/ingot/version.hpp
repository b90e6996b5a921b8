#pragma once

#include <string_view>

#include "ingot/export.hpp"

namespace ingot {

/// The loaded library's version, as `MAJOR.MINOR.PATCH`.
INGOT_API std::string_view version() noexcept;

}  // namespace ingot
