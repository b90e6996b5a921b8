// A stand-in for NVIDIA's driver with two GPUs, whose memory is the host's. Copies and fills are
// carried out, and kernels are not. It keeps the rules that the real one has for pools and
// captures.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace cuda_mock {

/// A host program's stream, and the graph that it has captured from it.
class [[gnu::visibility("default")]] HostStream {
 public:
  HostStream();
  HostStream(const HostStream&) = delete;
  HostStream& operator=(const HostStream&) = delete;
  ~HostStream();

  [[nodiscard]] std::uintptr_t handle() const;

  void begin_capture();
  /// False if a call has spoiled the capture.
  bool end_capture();
  /// False if the graph uses memory or code that is gone.
  bool replay();
  void destroy_graph();

  /// The first float of each allocation that a kernel of the last replay was given.
  std::vector<float> replayed_values;

 private:
  struct State;
  State* state_;
};

/// What has run since this was last taken.
struct Activity {
  std::vector<float> values;  ///< As `replayed_values`.
  int graphs = 0;
};

[[gnu::visibility("default")]] Activity take_activity();
[[gnu::visibility("default")]] std::size_t loaded_modules();

}  // namespace cuda_mock
