#include "kernels/geometry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
namespace {

constexpr std::uint32_t kMaxLength = std::numeric_limits<std::uint32_t>::max();
/// More would take centuries, and would not fit the back ends' counters.
constexpr double kMaxThreadgroups = 0x1p61;

std::string to_text(Size size) { return fmt::format("{}x{}x{}", size.x, size.y, size.z); }

double volume(const protocol::Extent& extent) {
  return static_cast<double>(extent[0]) * extent[1] * extent[2];
}

protocol::Extent checked_extent(std::string_view what, Size size) {
  if (std::min({size.x, size.y, size.z}) < 1) {
    fail(ErrorKind::invalid_dispatch, "the {} is {}, but each of its sizes must be at least 1",
         what, to_text(size));
  }
  if (std::max({size.x, size.y, size.z}) > kMaxLength) {
    fail(ErrorKind::integer_overflow, "the {} is {}, but each of its sizes must be at most {}",
         what, to_text(size), kMaxLength);
  }
  return {static_cast<std::uint32_t>(size.x), static_cast<std::uint32_t>(size.y),
          static_cast<std::uint32_t>(size.z)};
}

protocol::Extent checked_threadgroup(Size size) {
  const protocol::Extent extent = checked_extent("threadgroup", size);
  if (volume(extent) > protocol::kMaxThreadsPerThreadgroup) {
    fail(ErrorKind::limit_exceeded,
         "a threadgroup of {} has {:.0f} threads, above Metal's limit of {}", to_text(size),
         volume(extent), protocol::kMaxThreadsPerThreadgroup);
  }
  return extent;
}

}  // namespace

protocol::Geometry make_geometry(Threads grid, Size threadgroup) {
  protocol::Geometry geometry{
      checked_extent("grid", grid.size), checked_threadgroup(threadgroup), {}};
  for (std::size_t axis = 0; axis < geometry.threads.size(); ++axis) {
    geometry.threadgroups[axis] =
        divide_rounding_up(geometry.threads[axis], geometry.threadgroup[axis]);
  }
  if (volume(geometry.threadgroups) > kMaxThreadgroups) {
    fail(ErrorKind::limit_exceeded, "a grid of {} threads has more than 2^61 threadgroups",
         to_text(grid.size));
  }
  return geometry;
}

protocol::Geometry make_geometry(Threadgroups grid, Size threadgroup) {
  const protocol::Extent count = checked_extent("grid", grid.size);
  checked_threadgroup(threadgroup);
  const Size threads(count[0] * threadgroup.x, count[1] * threadgroup.y, count[2] * threadgroup.z);
  checked_extent("grid, counted in threads,", threads);
  return make_geometry(Threads(threads), threadgroup);
}

Threadgroups linear_grid(std::size_t elements) {
  constexpr std::size_t kLongestRow = std::size_t{1} << 20;
  const std::size_t groups = divide_rounding_up(elements, kLinearThreadgroup);
  const std::size_t rows = divide_rounding_up(groups, kLongestRow);
  return Threadgroups(divide_rounding_up(groups, rows), rows);
}

}  // namespace ingot::detail
