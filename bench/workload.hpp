// One launch of one kernel, described so that Ingot and its peers can each run it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "values.hpp"

namespace bench {

/// What a buffer must hold after the checked launches.
struct Expectation {
  std::size_t buffer = 0;
  std::function<double(std::size_t)> value;  ///< Of one element, computed in double precision.
  double relative_tolerance = 0;
  double absolute_tolerance = 0;
  /// How many elements to compare; fewer where one costs a long loop.
  std::size_t samples = 1 << 16;
  /// The share of them that may differ, where rounding decides the result.
  double outliers = 0;
};

/// Launches that are timed together: few enough that none waits for room in the CUDA driver's
/// queue.
constexpr int kOverheadBatch = 256;

struct ImageSize {
  std::uint32_t width;
  std::uint32_t height;
};

struct Workload {
  std::vector<Values> buffers;              ///< The first arguments, as they start.
  std::vector<std::uint32_t> scalars = {};  ///< The bits of the remaining arguments.
  std::array<std::uint32_t, 2> groups = {1, 1};
  std::array<std::uint32_t, 2> group_size = {256, 1};
  std::vector<Expectation> expectations;
  int checked_launches = 1;
  /// The first buffers are textures of these sizes, in 8-bit RGBA. The kernel samples the first
  /// with clamping, and writes the second.
  std::vector<ImageSize> images = {};
  /// The sampler filters, at normalized coordinates; otherwise it takes a pixel.
  bool filters = false;
};

/// A problem size that suits the device.
enum class Scale : std::uint8_t { cpu, gpu };

struct Kernel {
  const char* name;
  Workload (*make_workload)(Scale);
  /// If it does little but move memory: how many times its first buffer's size it reads and writes.
  std::size_t streams = 0;
};

/// The kernels whose speed is compared.
std::span<const Kernel> timed_kernels();

/// Those that update single bytes in place, which gives the sanitizer the most to remember.
std::span<const Kernel> byte_kernels();

/// Those that work on textures.
std::span<const Kernel> image_kernels();

/// A kernel that does next to nothing, to measure the cost of a launch.
Kernel trivial_kernel();

}  // namespace bench
