#include "protocol/overlaps.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace ingot::protocol {

void Overlaps::join(std::uint32_t buffers) {
  for (std::uint32_t& set : sets) {
    if ((set & buffers) != 0) buffers |= std::exchange(set, 0);
  }
  *std::ranges::min_element(sets) |= buffers;
  std::ranges::sort(sets, std::greater());
}

std::uint32_t Overlaps::set_of(std::uint32_t bit) const { return involving(bit).sets[0]; }

Overlaps Overlaps::involving(std::uint32_t buffers) const {
  Overlaps kept;
  std::ranges::copy_if(sets, kept.sets.begin(),
                       [&](std::uint32_t set) { return (set & buffers) != 0; });
  return kept;
}

bool Overlaps::includes(const Overlaps& others) const {
  return std::ranges::all_of(others.sets, [&](std::uint32_t other) {
    return std::ranges::any_of(sets, [&](std::uint32_t set) { return (other & ~set) == 0; });
  });
}

}  // namespace ingot::protocol
