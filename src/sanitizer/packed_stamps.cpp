#include "sanitizer/packed_stamps.hpp"

#include <array>

#include "sanitizer/request.hpp"
#include "sanitizer/wide_vectors.hpp"

namespace ingot::sanitizer {
namespace {

constexpr std::array<std::size_t, 9> kPeriods = {1, 2, 3, 4, 6, 8, 16, 32, 64};
/// An exception takes the room of two stamps.
constexpr std::size_t kStampsPerException = 16;

Stamp expected(std::span<const Stamp> stamps, std::size_t index, std::size_t period) {
  return index < 2 * period ? 0 : 2 * stamps[index - period] - stamps[index - 2 * period];
}

}  // namespace

[[gnu::always_inline]] inline bool PackedStamps::try_period(std::span<const Stamp> stamps) {
  constexpr std::size_t kBlock = 32;
  const std::size_t period = period_;
  exceptions_.clear();
  for (std::size_t first = 0; first < stamps.size(); first += kBlock) {
    const Stamp* block = &stamps[first];
    std::uint32_t unexpected = 0;
    if (first >= 2 * period) {
      // Without a branch, this is vector code.
      const auto surprise = [=](const Stamp* at) {
        return *at + *(at - 2 * period) - 2 * *(at - period);
      };
      Stamp differs = 0;
      for (std::size_t at = 0; at < kBlock; ++at) differs |= surprise(block + at);
      if (differs == 0) continue;
      for (std::size_t at = 0; at < kBlock; ++at)
        unexpected |= static_cast<std::uint32_t>(surprise(block + at) != 0) << at;
    } else {
      for (std::size_t at = 0; at < kBlock; ++at)
        unexpected |= static_cast<std::uint32_t>(block[at] != expected(stamps, first + at, period))
                      << at;
    }
    for_each_bit(unexpected, [&](unsigned at) {
      exceptions_.push_back({static_cast<std::uint32_t>(first + at), block[at]});
    });
    if (exceptions_.size() * kStampsPerException > stamps.size()) return false;
  }
  return true;
}

bool PackedStamps::pack(std::span<const Stamp> stamps, std::size_t& period) {
  period_ = period;
  for (std::size_t next = 0; !with_wide_vectors([&] { return try_period(stamps); });
       period_ = kPeriods[next++]) {
    if (next != kPeriods.size()) continue;
    *this = {};
    return false;
  }
  period = period_;
  exceptions_.shrink_to_fit();
  return true;
}

void PackedStamps::unpack(std::span<Stamp> stamps) const {
  if (exceptions_.empty()) {
    std::ranges::fill(stamps, 0);
    return;
  }
  auto next = exceptions_.begin();
  for (std::size_t index = 0; index < stamps.size(); ++index) {
    stamps[index] = next != exceptions_.end() && next->index == index
                        ? next++->stamp
                        : expected(stamps, index, period_);
  }
}

}  // namespace ingot::sanitizer
