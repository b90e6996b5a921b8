// Neighbouring threads nearly always touch neighbouring memory, so along an array of stamps the
// pattern of some period repeats, and rises evenly. Only the stamps that break it need to be kept.
#pragma once

#include <span>
#include <vector>

#include "sanitizer/ordering.hpp"

namespace ingot::sanitizer {

class PackedStamps {
 public:
  /// False if that would save too little. `period` is the one to try first, and then the one used.
  bool pack(std::span<const Stamp> stamps, std::size_t& period);
  void unpack(std::span<Stamp> stamps) const;

 private:
  struct Exception {
    std::uint32_t index;
    Stamp stamp;
  };

  inline bool try_period(std::span<const Stamp> stamps);

  std::size_t period_ = 1;
  std::vector<Exception> exceptions_;
};

}  // namespace ingot::sanitizer
