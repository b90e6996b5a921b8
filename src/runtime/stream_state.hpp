#pragma once

#include <atomic>
#include <cstdint>

#include "runtime/device_state.hpp"
#include "runtime/timeline.hpp"

namespace ingot::detail {

class StreamState {
 public:
  explicit StreamState(DeviceState& owner) : device(owner), timeline(owner.open_timeline()) {}
  StreamState(const StreamState&) = delete;
  StreamState& operator=(const StreamState&) = delete;
  ~StreamState() { device.close_timeline(timeline); }

  DeviceState& device;
  Timeline& timeline;
  const std::uint64_t id = ++last_id_;

 private:
  static inline std::atomic<std::uint64_t> last_id_ = 0;
};

}  // namespace ingot::detail
