#include "sanitizer/narrow_stamps.hpp"

#include <algorithm>
#include <bit>

namespace ingot::sanitizer {

NarrowStamps::NarrowStamps(const StampFormat& format, std::uint64_t threadgroups,
                           std::uint32_t threads_in_each)
    : group_shift_(std::countr_zero(format.span())),
      rest_mask_((format.span() - 1) & ~kThreadMask),
      thread_bits_(std::bit_width(threads_in_each - 1)),
      index_bits_(
          std::clamp<int>(32 - static_cast<int>(thread_bits_ + std::bit_width(threadgroups - 1)), 0,
                          std::countr_zero(std::tuple_size_v<decltype(table_)>))) {}

std::optional<std::uint32_t> NarrowStamps::index_of(Pair rest) const {
  const auto find = [&](std::uint32_t end) {
    return std::find(table_.data(), table_.data() + end, rest) - table_.data();
  };
  const std::uint32_t known = entries_.load(std::memory_order_acquire);
  if (const auto index = find(known); index != known) return index;
  const std::lock_guard lock(mutex_);
  const std::uint32_t count = entries_;
  if (const auto index = find(count); index != count) return index;
  if (count == 1U << index_bits_) return std::nullopt;
  table_[count] = rest;
  return entries_++;
}

std::optional<std::uint32_t> NarrowStamps::encode(Pair pair) const {
  const Stamp who = (pair.store != 0 ? pair.store : pair.load) & ~rest_mask_;
  if (who == 0) return 0;
  if (pair.load != 0 && (pair.load & ~rest_mask_) != who) return std::nullopt;
  const auto rest_of = [&](Stamp stamp) { return stamp != 0 ? (stamp & rest_mask_) | 1 : 0; };
  const std::optional<std::uint32_t> index = index_of({rest_of(pair.store), rest_of(pair.load)});
  if (!index) return std::nullopt;
  const Stamp thread = ((who >> group_shift_) - 1) << thread_bits_ | StampFormat::thread_of(who);
  return thread << index_bits_ | *index;
}

NarrowStamps::Pair NarrowStamps::decode(std::uint32_t code) const {
  const Pair& rest = table_[code & ((1U << index_bits_) - 1)];
  const Stamp thread = code >> index_bits_;
  const Stamp who =
      ((thread >> thread_bits_) + 1) << group_shift_ | (thread & ((1U << thread_bits_) - 1));
  const auto stamp_of = [&](Stamp part) { return part != 0 ? who | (part & rest_mask_) : 0; };
  return {stamp_of(rest.store), stamp_of(rest.load)};
}

}  // namespace ingot::sanitizer
