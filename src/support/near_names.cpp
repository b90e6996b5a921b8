#include "support/near_names.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace ingot::detail {
namespace {

bool same_letter(unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (same_letter(letter, to[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string_view> near_names(std::string_view name,
                                         std::span<const std::string> candidates,
                                         std::size_t count) {
  const std::size_t tolerance = std::max<std::size_t>(name.size() / 3, 2);
  std::vector<std::pair<std::size_t, std::string_view>> ranked;
  for (const std::string& candidate : candidates) {
    const std::size_t distance = edit_distance(name, candidate);
    // A name without its type or size suffix is far by distance, yet the commonest mistake.
    if (distance <= tolerance || candidate.find(name) != std::string::npos) {
      ranked.emplace_back(distance, candidate);
    }
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), count));
  std::vector<std::string_view> names;
  names.reserve(ranked.size());
  for (const auto& [distance, candidate] : ranked) names.push_back(candidate);
  return names;
}

}  // namespace ingot::detail
