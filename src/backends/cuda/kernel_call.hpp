#pragma once

#include "backends/cuda/driver.hpp"
#include "protocol/launch.hpp"

namespace ingot::backend::cuda {

/// All of a launch but its argument block.
struct KernelCall {
  std::uint64_t module;  ///< Its number.
  FunctionHandle function;
  protocol::Extent grid;
  protocol::Extent block;
  unsigned shared_bytes;
  bool starts_early;

  /// The context must be current. With `overlaps`, the kernel is set up while the last one runs.
  void enqueue(StreamHandle stream, void* arguments, bool overlaps) const {
    const unsigned attributes = overlaps && starts_early ? 1 : 0;
    const LaunchConfiguration configuration{grid,   block,        shared_bytes,
                                            stream, &kStartEarly, attributes};
    // The newer call is also the faster one.
    Result result = driver().launch_configured(&configuration, function, &arguments, nullptr);
    if (result == Result::not_supported) {
      result = driver().launch(function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                               shared_bytes, stream, &arguments, nullptr);
    }
    check(result, "launch a kernel");
  }

  friend bool operator==(const KernelCall&, const KernelCall&) = default;
};

/// Graphs of earlier drivers have no edges for kernels that start early.
inline bool graphs_can_overlap() {
  constexpr int kLeastVersion = 12030;
  int version = 0;
  driver().driver_version(&version);
  return version >= kLeastVersion;
}

}  // namespace ingot::backend::cuda
