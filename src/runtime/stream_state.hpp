#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "profiler/profiler.hpp"
#include "runtime/device_state.hpp"
#include "runtime/notifier.hpp"
#include "runtime/timeline.hpp"

namespace ingot::sanitizer {
class FindingLog;
}

namespace ingot::detail {

class Recorder;

class StreamState {
 public:
  StreamState(DeviceState& owner, std::unique_ptr<backend::Queue> queue);
  StreamState(const StreamState&) = delete;
  StreamState& operator=(const StreamState&) = delete;
  ~StreamState();

  const std::unique_ptr<Recorder> capture;  ///< For while the host captures the stream.
  DeviceState& device;
  const std::uint64_t id = ++last_id_;
  const std::shared_ptr<profiler::Track> track;  ///< Null unless the process is profiled.
  Timeline& timeline;
  std::shared_ptr<sanitizer::FindingLog> findings;  ///< Null unless the stream sanitizes.
  Notifier notifier;

 private:
  static inline std::atomic<std::uint64_t> last_id_ = 0;
};

}  // namespace ingot::detail
