#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <span>
#include <vector>

#include "backends/cuda/kernel_call.hpp"

namespace ingot::backend::cuda {

/// Launches that a stream keeps back, to hand the driver a *run* of them at once. Programs enqueue
/// the same kernels again and again, so a run that recurs becomes a graph, in which only the
/// changed arguments are set. Any thread may call these, with the context current.
class HeldLaunches {
 public:
  explicit HeldLaunches(StreamHandle stream);
  HeldLaunches(const HeldLaunches&) = delete;
  HeldLaunches& operator=(const HeldLaunches&) = delete;
  ~HeldLaunches();

  void add(const KernelCall& call, std::span<const std::byte> arguments);
  /// Enqueues all that are held. With `continues`, more follow at once.
  void release(bool continues = false);
  [[nodiscard]] bool is_empty() const { return is_empty_.load(std::memory_order_acquire); }

 private:
  struct Run {
    std::vector<KernelCall> calls;
    std::vector<std::byte> bytes;
    std::vector<std::size_t> ends;  ///< Of each call's arguments.

    [[nodiscard]] std::span<std::byte> arguments(std::size_t index);
    [[nodiscard]] bool differs_at(std::size_t index, Run& other);
  };
  class Replay;

  void enqueue(Run& run);
  /// Null if the run is better launched as it is.
  Replay* replay_for(Run& run);

  StreamHandle stream_;
  const bool overlaps_ = graphs_can_overlap();
  std::atomic<bool> is_empty_ = true;
  std::mutex mutex_;
  Run held_;
  bool continues_ = false;
  std::list<Replay> replays_;  ///< The one that was used last comes first.
};

}  // namespace ingot::backend::cuda
