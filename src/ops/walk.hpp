#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/list.hpp"

namespace ingot::detail {

using Strides = std::span<const std::int64_t>;

/// A row-major walk over several views of one shape, on as few axes as their strides allow: those
/// of length 1 are dropped, and neighbours that form one run in every view are merged.
class Walk {
 public:
  Walk(std::span<const std::int64_t> lengths, List<Strides> views);

  /// At least 1.
  [[nodiscard]] std::size_t rank() const { return words_.size() / row_; }
  [[nodiscard]] std::int64_t length(std::size_t axis) const { return words_[axis * row_]; }
  [[nodiscard]] std::int64_t stride(std::size_t axis, std::size_t view) const {
    return words_[axis * row_ + 1 + view];
  }
  void set_length(std::size_t axis, std::int64_t length) { words_[axis * row_] = length; }

  /// For `offsets_at` in common.h: each axis's length, then its stride in each view.
  [[nodiscard]] std::span<const std::byte> bytes() const {
    return std::as_bytes(std::span(words_));
  }

 private:
  std::size_t row_;
  std::vector<std::int64_t> words_;
};

/// Whether the first element's address is a multiple of `bytes`, which is at most 16. In a trace,
/// that holds for every later call too.
inline bool is_aligned(const Array& array, std::size_t bytes) {
  return array.device_address() % bytes == 0;
}

/// Whether every run along the last axis is made of whole, aligned chunks of 16 bytes.
inline bool has_aligned_rows(const Array& array) {
  const auto width = static_cast<std::int64_t>(16 / size_of(array.dtype()));
  const std::size_t last = array.rank() - 1;
  for (std::size_t axis = 0; axis < last; ++axis) {
    if (array.shape()[axis] > 1 && array.strides()[axis] % width != 0) return false;
  }
  return array.strides()[last] == 1 && array.shape()[last] % width == 0 && is_aligned(array, 16);
}

}  // namespace ingot::detail
