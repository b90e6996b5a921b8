// Launches for the `Team` of team.h.
#pragma once

#include <cstddef>

#include "ops/builtin.hpp"
#include "support/arithmetic.hpp"

namespace ingot::detail {

inline constexpr std::size_t kLanes = 32;
inline constexpr std::size_t kLargestTeam = 1024;
/// Enough threads to fill a large GPU.
inline constexpr std::size_t kGpuThreads = 1 << 18;

struct TeamGrid {
  std::size_t groups;
  std::size_t threads;  ///< In each threadgroup.
};

inline TeamGrid team_grid(const Stream& stream, std::size_t teams, std::size_t size) {
  constexpr std::size_t kSharedThreadgroup = 128;
  const std::size_t threads =
      !strengths_of(stream).many_threads || size > kLanes ? size : kSharedThreadgroup;
  return {divide_rounding_up(teams, threads / size), threads};
}

}  // namespace ingot::detail
