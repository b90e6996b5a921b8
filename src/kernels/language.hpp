#pragma once

#include <optional>

#include "ingot/library.hpp"
#include "protocol/messages.hpp"

namespace ingot::detail {

/// Applies the default that `LibraryOptions::language` describes.
protocol::Language choose_language(std::optional<LanguageVersion> wanted);

}  // namespace ingot::detail
