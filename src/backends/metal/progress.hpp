#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "backends/metal/api.hpp"
#include "ingot/error.hpp"

namespace ingot::backend::metal {

/// The command buffers that one queue has committed, numbered from 1. Markers share it, so it may
/// outlive the queue. Any thread may use it, and provides the `Pool`.
class Progress {
 public:
  explicit Progress(Object shared_event) : event_(std::move(shared_event)) {}

  /// Other queues wait for it to reach the number of a buffer that signals it.
  [[nodiscard]] Id event() const { return event_; }

  /// The number that the next buffer gets.
  std::uint64_t next();
  void commit(Object command_buffer, bool signals);

  /// Whether that buffer and all before it have ended, well or not.
  bool has_reached(std::uint64_t number);
  void wait_until(std::uint64_t number);
  /// Throws, once, the first failure among those.
  void throw_failure();

 private:
  struct Committed {
    Object command_buffer;
    bool signals;
  };

  void note_failure(const Committed& failed);

  Object event_;
  std::mutex mutex_;
  std::deque<Committed> running_;
  std::uint64_t ended_ = 0;
  std::optional<Error> failure_;
};

}  // namespace ingot::backend::metal
