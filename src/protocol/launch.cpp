#include "protocol/launch.hpp"

#include <algorithm>
#include <bit>

namespace ingot::protocol {
namespace {

std::uint32_t volume(const Extent& size) { return size[0] * size[1] * size[2]; }

LaunchShape common_shape(const Geometry& geometry) {
  const auto& [threads, threadgroup, threadgroups] = geometry;
  LaunchShape shape;
  shape.one_row = threadgroup[1] == 1 && threadgroup[2] == 1;
  const std::uint32_t edge_width = threads[0] % threadgroup[0];
  shape.row_lanes =
      shape.one_row ? kSimdWidth : 1U << std::countr_zero(threadgroup[0] | edge_width | kSimdWidth);
  shape.width_alignment = 1U << std::countr_zero(threadgroup[0] | kSimdWidth);
  shape.whole = volume(threadgroup) % kSimdWidth == 0 && edge_width == 0 &&
                threads[1] % threadgroup[1] == 0 && threads[2] % threadgroup[2] == 0;
  return shape;
}

}  // namespace

LaunchShape cpu_launch_shape(const Geometry& geometry) {
  LaunchShape shape = common_shape(geometry);
  shape.cpu.row_width = std::min(std::bit_ceil(geometry.threadgroup[0]), kSimdWidth);
  return shape;
}

LaunchShape cuda_launch_shape(const Geometry& geometry) {
  // Up to this many threads, each can have all the registers that an instruction can name.
  constexpr std::uint32_t kUnconstrainedThreads = 256;

  LaunchShape shape = common_shape(geometry);
  shape.cuda.max_threads =
      std::max(std::bit_ceil(volume(geometry.threadgroup)), kUnconstrainedThreads);
  shape.cuda.folded = exceeds_cuda_sizes(geometry);
  shape.cuda.brief = !shape.cuda.folded && is_brief(geometry);
  return shape;
}

}  // namespace ingot::protocol
