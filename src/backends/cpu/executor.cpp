#include "backends/cpu/executor.hpp"

#include <oneapi/tbb/info.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstring>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "backends/cpu/pool.hpp"
#include "backends/cpu/slack.hpp"
#include "backends/recursion.hpp"
#include "support/fail.hpp"
#include "support/lazy.hpp"

namespace ingot::backend::cpu {
namespace {

/// Work shorter than this finishes before the pool could help with it.
constexpr float kSerialSeconds = 20e-6F;
/// A launch that is expected to be short first runs one part in this many, to check that it is.
constexpr std::uint64_t kProbeParts = 8;

/// `exit` would destroy a `thread_local` object before the host's static ones, whose destructors
/// may still run kernels. A key's value goes only when its thread ends.
thread_local Pages* scratch = nullptr;
/// The launch that last ran in it.
thread_local std::uint64_t scratch_user = 0;

void create_scratch() {
  const pthread_key_t key = detail::process_wide([] {
    pthread_key_t created{};
    const auto destroy = [](void* /*value*/) { delete std::exchange(scratch, nullptr); };
    if (pthread_key_create(&created, destroy) != 0) {
      detail::fail(ErrorKind::out_of_memory, "the process has no thread-specific key left");
    }
    return created;
  });
  scratch = new Pages;
  pthread_setspecific(key, scratch);
}

std::byte* thread_scratch(std::size_t bytes) {
  constexpr std::size_t kLeastBytes = std::size_t{1} << 20;
  if (scratch == nullptr) create_scratch();
  if (const std::size_t needed = bytes + kSlackBytes; scratch->size() < needed) {
    *scratch = Pages(std::max(std::bit_ceil(needed), kLeastBytes));
    // Idle lanes aim their masked stores here, which takes 200 ns in a page that was never written.
    *scratch->data() = std::byte{0};
  }
  return scratch->data();
}

/// oneTBB's threads start each other, and end the process if they cannot. So this finds out first
/// whether that many can run, and throws `std::system_error` if not.
bool try_pool_threads() {
  std::mutex gate;
  std::vector<std::jthread> threads;
  const std::lock_guard closed(gate);
  for (int count = 1; count < thread_count(); ++count) {
    threads.emplace_back([&] { const std::lock_guard passed(gate); });
  }
  return true;
}

/// Calls `work(offset, bytes)` on parts that are each worth waking a thread for.
void in_parts(std::size_t bytes, const auto& work) {
  constexpr std::size_t kLeastPart = std::size_t{1} << 20;
  if (bytes <= kLeastPart) return work(0, bytes);
  share_range(0, bytes, kLeastPart,
              [&](std::uint64_t first, std::uint64_t end) { work(first, end - first); });
}

class Execution {
 public:
  Execution(const Image& image, const std::byte* arguments, const Stopper& stopper)
      : image_(image), arguments_(arguments), stopper_(stopper) {
    protocol::Geometry geometry;
    std::memcpy(&geometry, arguments, sizeof geometry);
    threadgroups_ = threadgroup_count(geometry);
    threadgroup_threads_ = static_cast<float>(threads_per_threadgroup(geometry));
  }

  void run() {
    if (threadgroups_ == 1 || thread_count() == 1) return run_range(0, threadgroups_);
    static constinit std::atomic<std::uint64_t> launches = 0;
    launch_ = launches.fetch_add(1, std::memory_order_relaxed) + 1;
    if (!looks_short(threadgroups_)) return run_on_pool(0);
    // A kernel's cost depends on its arguments, so the last launch is only a hint.
    const std::uint64_t probed = std::max<std::uint64_t>(threadgroups_ / kProbeParts, 1);
    run_measured(0, probed);
    if (looks_short(threadgroups_ - probed)) return run_range(probed, threadgroups_);
    run_on_pool(probed);
  }

 private:
  [[nodiscard]] bool looks_short(std::uint64_t threadgroups) const {
    const float cost = image_.thread_cost();
    return cost >= 0 &&
           cost * threadgroup_threads_ * static_cast<float>(threadgroups) < kSerialSeconds;
  }

  void run_range(std::uint64_t first, std::uint64_t end) const {
    std::byte* memory = thread_scratch(image_.scratch_bytes());
    const bool continues = std::exchange(scratch_user, launch_) == launch_ && launch_ != 0;
    stopper_.run(image_, [&] { image_.run(arguments_, first, end, memory, continues); });
  }

  void run_measured(std::uint64_t first, std::uint64_t end) const {
    const auto start = std::chrono::steady_clock::now();
    run_range(first, end);
    const std::chrono::duration<float> taken = std::chrono::steady_clock::now() - start;
    image_.note_thread_cost(taken.count() / threadgroup_threads_ / static_cast<float>(end - first));
  }

  void run_on_pool(std::uint64_t first) const {
    share_range(first, threadgroups_, 1, [&](std::uint64_t begin, std::uint64_t end) {
      if (begin == first) {
        run_measured(begin, end);
      } else {
        run_range(begin, end);
      }
    });
  }

  const Image& image_;
  const std::byte* arguments_;
  const Stopper& stopper_;
  std::uint64_t threadgroups_;
  float threadgroup_threads_;
  std::uint64_t launch_ = 0;  ///< Unique, if it runs in several ranges.
};

}  // namespace

int thread_count() {
  return detail::process_wide([] {
    const detail::ForkDelay delay;
    return tbb::info::default_concurrency();
  });
}

void enlist_thread() {
  thread_local bool enlisted = false;
  if (enlisted) return;
  detail::process_wide([] { return try_pool_threads(); });
  thread_scratch(0);
  share_range(0, thread_count(), 1, [](auto... /*part*/) { thread_scratch(0); });
  enlisted = true;
}

void execute(const Image& image, std::span<const std::byte> argument_block, Stopper& stopper) {
  const auto run = [&](const std::byte* block) {
    stopper.watch(image.name(), [&] { Execution(image, block, stopper).run(); });
  };
  if (image.overflow_offset() == 0) return run(argument_block.data());
  std::uint32_t overflow = 0;
  run(WatchedBlock(argument_block, image.overflow_offset(), &overflow).bytes.data());
  if (overflow != 0) refuse_deep_recursion(image.name());
}

void copy_bytes(std::byte* destination, const std::byte* source, std::size_t bytes) {
  in_parts(bytes, [&](std::size_t offset, std::size_t count) {
    std::memcpy(destination + offset, source + offset, count);
  });
}

void fill_bytes(std::byte* destination, std::byte value, std::size_t bytes) {
  in_parts(bytes, [&](std::size_t offset, std::size_t count) {
    std::memset(destination + offset, std::to_integer<int>(value), count);
  });
}

}  // namespace ingot::backend::cpu
