#pragma once

#include <cstdint>
#include <cstdlib>
#include <ranges>
#include <string>

namespace ingot::test::random {

/// Those that `INGOT_TEST_SEEDS` names, or else the usual ones, as `FIRST-LAST` or one number.
inline auto chosen_seeds(const char* usual) {
  const char* setting = std::getenv("INGOT_TEST_SEEDS");
  const std::string range = setting != nullptr ? setting : usual;
  const std::uint64_t last = std::stoull(range.substr(range.find('-') + 1));
  return std::views::iota(std::uint64_t{std::stoull(range)}, last + 1);
}

}  // namespace ingot::test::random
