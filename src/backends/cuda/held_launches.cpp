#include "backends/cuda/held_launches.hpp"

#include <algorithm>
#include <utility>

#include "ingot/error.hpp"

namespace ingot::backend::cuda {
namespace {

/// The GPU starts on one run while the host gathers the next.
constexpr std::size_t kLongestRun = 64;
/// After a pause the GPU is likely to be idle, so it gets a short run first.
constexpr std::size_t kFirstRun = 16;
/// Launching a graph costs about as much as this many kernels.
constexpr std::size_t kShortestGraph = 4;
constexpr std::size_t kMostReplays = 128;
/// A model's layers make equal runs on different weights, and each deserves a graph of its own.
constexpr std::size_t kMostAlike = 16;
/// Making a graph costs several launches of its run.
constexpr int kSightingsForGraph = 3;

}  // namespace

std::span<std::byte> HeldLaunches::Run::arguments(std::size_t index) {
  return std::span(bytes).first(ends[index]).subspan(index == 0 ? 0 : ends[index - 1]);
}

bool HeldLaunches::Run::differs_at(std::size_t index, Run& other) {
  return calls[index] != other.calls[index] ||
         !std::ranges::equal(arguments(index), other.arguments(index));
}

/// A run that has been seen, and its graph once it has one.
class HeldLaunches::Replay {
 public:
  explicit Replay(Run run) : run_(std::move(run)) {}
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  /// The driver frees a graph only once its launches have finished.
  ~Replay() {
    if (executable_ != nullptr) driver().executable_destroy(executable_);
    if (graph_ != nullptr) driver().graph_destroy(graph_);
  }

  [[nodiscard]] bool has_kernels_of(const Run& run) const {
    return std::ranges::equal(run_.calls, run.calls, {}, &KernelCall::module, &KernelCall::module);
  }

  /// It stops counting at `most`.
  std::size_t count_changes(Run& run, std::size_t most) {
    std::size_t changes = 0;
    for (std::size_t index = 0; index < run.calls.size() && changes < most; ++index)
      changes += run_.differs_at(index, run);
    return changes;
  }

  /// Returns whether there is then a graph that does this run.
  bool adopt(Run& run, bool overlaps) {
    for (std::size_t index = 0; executable_ != nullptr && index < run.calls.size(); ++index) {
      if (!run_.differs_at(index, run)) continue;
      const KernelCall& call = run.calls[index];
      void* arguments = run.arguments(index).data();
      const KernelNode node{call.function,     call.grid,  call.block,
                            call.shared_bytes, &arguments, nullptr};
      if (driver().executable_set_kernel(executable_, nodes_[index], &node) != Result::success) {
        driver().executable_destroy(std::exchange(executable_, nullptr));
      }
    }
    run_ = run;
    if (graph_ == nullptr && ++sightings_ == kSightingsForGraph) record(overlaps);
    return executable_ != nullptr;
  }

  void launch(StreamHandle stream) const {
    check(driver().executable_launch(executable_, stream), "launch a graph");
  }

 private:
  /// It leaves no graph if that fails, as when another thread waits for the whole device meanwhile.
  void record(bool overlaps) {
    StreamHandle stream = nullptr;
    if (driver().stream_create(&stream, kStreamNonBlocking) != Result::success) return;
    try {
      check(driver().capture_begin(stream, CaptureMode::relaxed), "record a graph");
      for (std::size_t index = 0; index < run_.calls.size(); ++index) {
        run_.calls[index].enqueue(stream, run_.arguments(index).data(), overlaps);
        CaptureStatus status = CaptureStatus::none;
        const NodeHandle* latest = nullptr;
        std::size_t count = 0;
        driver().capture_graph(stream, &status, nullptr, nullptr, &latest, &count);
        if (count == 1) nodes_.push_back(*latest);
      }
    } catch (const Error&) {
      nodes_.clear();
    }
    if (driver().capture_end(stream, &graph_) == Result::success &&
        nodes_.size() == run_.calls.size() &&
        driver().graph_instantiate(&executable_, graph_, 0) != Result::success) {
      executable_ = nullptr;
    }
    driver().stream_destroy(stream);
  }

  Run run_;
  int sightings_ = 1;
  GraphHandle graph_ = nullptr;  ///< The nodes last as long as it does.
  std::vector<NodeHandle> nodes_;
  ExecutableHandle executable_ = nullptr;
};

HeldLaunches::HeldLaunches(StreamHandle stream) : stream_(stream) {}
HeldLaunches::~HeldLaunches() = default;

void HeldLaunches::add(const KernelCall& call, std::span<const std::byte> arguments) {
  std::unique_lock lock(mutex_);
  // With this room, a failure to allocate cannot leave the three out of step.
  held_.calls.reserve(kLongestRun);
  held_.ends.reserve(kLongestRun);
  held_.bytes.insert(held_.bytes.end(), arguments.begin(), arguments.end());
  held_.calls.push_back(call);
  held_.ends.push_back(held_.bytes.size());
  is_empty_.store(false, std::memory_order_release);
  const bool is_full = held_.calls.size() == (continues_ ? kLongestRun : kFirstRun);
  lock.unlock();
  if (is_full) release(/*continues=*/true);
}

void HeldLaunches::release(bool continues) {
  const std::lock_guard lock(mutex_);
  continues_ = continues;
  const auto clear = [&] {
    held_.calls.clear();
    held_.bytes.clear();
    held_.ends.clear();
    is_empty_.store(true, std::memory_order_release);
  };
  try {
    enqueue(held_);
  } catch (...) {
    clear();
    throw;
  }
  clear();
}

void HeldLaunches::enqueue(Run& run) {
  if (const Replay* replay = replay_for(run)) return replay->launch(stream_);
  for (std::size_t index = 0; index < run.calls.size(); ++index) {
    run.calls[index].enqueue(stream_, run.arguments(index).data(), overlaps_);
  }
}

HeldLaunches::Replay* HeldLaunches::replay_for(Run& run) {
  if (run.calls.size() < kShortestGraph) return nullptr;
  auto nearest = replays_.end();
  std::size_t fewest = 0;
  std::size_t alike = 0;
  for (auto each = replays_.begin(); each != replays_.end(); ++each) {
    if (!each->has_kernels_of(run)) continue;
    const std::size_t changes = each->count_changes(run, alike == 0 ? run.calls.size() : fewest);
    if (alike++ == 0 || changes < fewest) std::tie(nearest, fewest) = std::pair(each, changes);
    if (fewest == 0) break;
  }
  if (alike == 0 || (2 * fewest > run.calls.size() && alike < kMostAlike)) {
    replays_.emplace_front(run);
    if (replays_.size() > kMostReplays) replays_.pop_back();
    return nullptr;
  }
  replays_.splice(replays_.begin(), replays_, nearest);
  return nearest->adopt(run, overlaps_) ? &*nearest : nullptr;
}

}  // namespace ingot::backend::cuda
