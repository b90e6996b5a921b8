// Where a kernel updates single bytes in no regular order, two stamps for each would take sixteen
// times their room. But one thread has nearly always made both, at one of a few places and times.
#pragma once

#include <array>
#include <mutex>
#include <optional>

#include "sanitizer/ordering.hpp"

namespace ingot::sanitizer {

/// Codes a granule's last store and last load in 32 bits: the thread, and an index into a table of
/// all the rest. The code 0 stands for no access. Any thread may use it.
class NarrowStamps {
 public:
  struct Pair {
    Stamp store = 0;
    Stamp load = 0;

    friend bool operator==(const Pair&, const Pair&) = default;
  };

  NarrowStamps(const StampFormat& format, std::uint64_t threadgroups,
               std::uint32_t threads_in_each);

  /// Nothing if two threads made them, or if the table is full.
  [[nodiscard]] std::optional<std::uint32_t> encode(Pair pair) const;
  [[nodiscard]] Pair decode(std::uint32_t code) const;

 private:
  [[nodiscard]] std::optional<std::uint32_t> index_of(Pair rest) const;

  unsigned group_shift_;
  Stamp rest_mask_;
  unsigned thread_bits_;
  unsigned index_bits_;

  mutable std::mutex mutex_;
  /// The lowest bit of each stamp says whether there is one. An entry never changes.
  mutable std::array<Pair, 64> table_;
  mutable std::atomic<std::uint32_t> entries_ = 1;
};

}  // namespace ingot::sanitizer
