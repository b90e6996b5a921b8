#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace ingot::sanitizer {

/// Which bytes of its range belong to a view that has gaps, such as some columns of a matrix.
class ViewElements {
 public:
  /// Nothing if the view has no gaps, or if its axes interleave, so that there is no quick answer.
  static std::optional<ViewElements> of(std::span<const std::int64_t> lengths,
                                        std::span<const std::int64_t> strides,
                                        std::size_t element_bytes);

  /// `offset` counts from the view's lowest byte.
  [[nodiscard]] bool contain(std::uint64_t offset, std::uint64_t size) const;

 private:
  struct Axis {
    std::uint64_t stride;  ///< In bytes.
    std::uint64_t length;
  };

  std::uint64_t run_ = 0;   ///< The bytes that lie together.
  std::vector<Axis> axes_;  ///< Those that repeat the run, from the shortest stride up.
};

}  // namespace ingot::sanitizer
