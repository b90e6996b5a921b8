#include "sanitizer/view_elements.hpp"

#include <algorithm>
#include <cstdlib>
#include <ranges>

namespace ingot::sanitizer {

std::optional<ViewElements> ViewElements::of(std::span<const std::int64_t> lengths,
                                             std::span<const std::int64_t> strides,
                                             std::size_t element_bytes) {
  std::vector<Axis> axes;
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    if (lengths[axis] <= 1) continue;
    axes.push_back(
        {std::abs(strides[axis]) * element_bytes, static_cast<std::uint64_t>(lengths[axis])});
  }
  std::ranges::sort(axes, {}, &Axis::stride);

  ViewElements view;
  std::uint64_t reach = view.run_ = element_bytes;
  for (const Axis& axis : axes) {
    const bool extends_run = view.axes_.empty() && axis.stride <= reach;
    if (!extends_run && axis.stride < reach) return std::nullopt;
    reach += axis.stride * (axis.length - 1);
    if (extends_run) {
      view.run_ = reach;
    } else {
      view.axes_.push_back(axis);
    }
  }
  if (view.axes_.empty()) return std::nullopt;
  return view;
}

bool ViewElements::contain(std::uint64_t offset, std::uint64_t size) const {
  // The last run along one axis can touch the first along the next.
  for (const std::uint64_t end = offset + size; offset < end;) {
    std::uint64_t within = offset;
    for (const auto& axis : std::views::reverse(axes_)) {
      within -= std::min(within / axis.stride, axis.length - 1) * axis.stride;
    }
    if (within >= run_) return false;
    offset += run_ - within;
  }
  return true;
}

}  // namespace ingot::sanitizer
