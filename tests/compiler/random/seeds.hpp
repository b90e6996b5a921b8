#pragma once

#include <cstdint>
#include <cstdlib>
#include <ranges>
#include <string>

namespace ingot::test::random {

/// `range` is `FIRST-LAST` or one number.
inline auto seeds_in(const std::string& range) {
  const std::uint64_t last = std::stoull(range.substr(range.find('-') + 1));
  return std::views::iota(std::uint64_t{std::stoull(range)}, last + 1);
}

/// Those that `INGOT_TEST_SEEDS` names, or else the usual ones.
inline auto chosen_seeds(const char* usual) {
  const char* setting = std::getenv("INGOT_TEST_SEEDS");
  return seeds_in(setting != nullptr ? setting : usual);
}

}  // namespace ingot::test::random
