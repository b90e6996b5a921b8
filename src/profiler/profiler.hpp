// `INGOT_PROFILE` and `INGOT_LINES`.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "backends/backend.hpp"

namespace ingot::profiler {

using Clock = std::chrono::steady_clock;

/// Whether code is to keep its source lines, for `perf` and Nsight.
bool wants_lines();

/// One stream's row of the trace.
class Track;

/// Null unless the process is profiled. Throws if the trace cannot be written.
std::shared_ptr<Track> open_track(std::string name, bool is_on_gpu);

void add_span(Track& track, backend::Queue& queue, std::string_view name,
              const std::function<void()>& enqueue);

/// Calls `enqueue`, and has the device time what that enqueues. The caller holds the queue.
void time(const std::shared_ptr<Track>& track, backend::Queue& queue, std::string_view name,
          const auto& enqueue) {
  if (!track) [[likely]] {
    return enqueue();
  }
  add_span(*track, queue, name, std::cref(enqueue));
}

/// The compiler has run for that kernel or source from `start` until now.
void note_compilation(std::string_view name, Clock::time_point start);

}  // namespace ingot::profiler
