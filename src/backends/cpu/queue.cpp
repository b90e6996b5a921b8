#include "backends/cpu/queue.hpp"

#include <cstring>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

#include "backends/cpu/executor.hpp"
#include "backends/cpu/hosted_kernel.hpp"
#include "backends/cpu/memory.hpp"
#include "backends/cpu/task_ring.hpp"
#include "support/fail.hpp"

namespace ingot::backend::cpu {
namespace {

static_assert(kMaxArgumentBlockBytes <= TaskRing::kMaxPayloadBytes);

/// The standard library and oneTBB throw types of their own when they get no thread or no memory.
auto with_typed_failures(const auto& action) try { return action(); } catch (const Error&) {
  throw;
} catch (const std::exception& failure) {
  detail::fail(ErrorKind::out_of_memory, "the system has no room for the CPU's threads: {}",
               failure.what());
}

struct RingMarker final : Marker {
  [[nodiscard]] bool reached() const override { return ring->has_reached(position); }
  void wait() const override { ring->wait_until(position); }
  [[nodiscard]] bool wait_for(std::chrono::milliseconds timeout) const override {
    return ring->watch(position, timeout);
  }
  [[nodiscard]] std::chrono::duration<double> since(const Marker& start) const override {
    return time - static_cast<const RingMarker&>(start).time;
  }
  [[nodiscard]] std::optional<std::string> interrupt() const override {
    return stopper->interrupt();
  }

  std::shared_ptr<TaskRing> ring;
  std::shared_ptr<Stopper> stopper;
  TaskRing::Position position = 0;
  std::chrono::steady_clock::time_point time;
};

class CpuQueue final : public Queue {
 public:
  explicit CpuQueue(Device& device) : device_(device), worker_([this] { work(); }) {}

  ~CpuQueue() override {
    ring_->stop();
    worker_.join();
  }

  void launch(const Launch& launch) override {
    Stopper* stopper = stopper_.get();
    if (launch.kernel.is_hosted) {
      const auto& hosted = static_cast<const HostedKernel&>(launch.kernel);
      return ring_->push(
          [stopper, run = hosted.prepare(launch)](const std::byte*) { run(*stopper); });
    }
    const auto* image = static_cast<const Image*>(&launch.kernel);
    ring_->push([image, stopper, bytes = launch.argument_block.size()](
                    const std::byte* block) { execute(*image, {block, bytes}, *stopper); },
                launch.argument_block);
  }

  void upload(Address destination, std::span<const std::byte> source) override {
    std::byte* to = to_pointer(destination);
    const std::size_t bytes = source.size();
    if (is_known_idle()) {
      std::memcpy(to, source.data(), bytes);
    } else if (bytes <= TaskRing::kMaxPayloadBytes) {
      ring_->push([to, bytes](const std::byte* from) { std::memcpy(to, from, bytes); }, source);
    } else {
      ring_->push([to, held = std::vector(source.begin(), source.end())](const std::byte*) {
        std::memcpy(to, held.data(), held.size());
      });
    }
  }

  void download(std::span<std::byte> destination, Address source) override {
    const auto transfer = [=](const std::byte*) {
      std::memcpy(destination.data(), to_pointer(source), destination.size());
    };
    if (is_known_idle()) return transfer(nullptr);
    ring_->push(transfer);
  }

  void copy(Location destination, Location source, std::size_t bytes) override {
    Device* copier = source.device == &device_ ? destination.device : source.device;
    ring_->push([=](const std::byte*) { copier->copy_now(destination, source, bytes); });
  }

  void fill(Address destination, std::byte value, std::size_t bytes) override {
    ring_->push([=](const std::byte*) { fill_bytes(to_pointer(destination), value, bytes); });
  }

  void call(std::function<void()> function) {
    ring_->push([function = std::move(function)](const std::byte*) { function(); });
  }

  std::shared_ptr<Marker> signal(Timing timing) override {
    auto marker = std::make_shared<RingMarker>();
    if (timing == Timing::timed) {
      ring_->push([marker](const std::byte*) { marker->time = std::chrono::steady_clock::now(); });
    }
    marker->ring = ring_;
    marker->stopper = stopper_;
    marker->position = ring_->end();
    return marker;
  }

  void wait(std::shared_ptr<Marker> marker) override {
    if (marker->reached()) return;
    ring_->push([marker = std::move(marker)](const std::byte*) { marker->wait(); });
  }

  void synchronize() override {
    ring_->wait_until(ring_->end());
    rethrow_failure();
  }

  void rethrow_failure() override {
    with_typed_failures([&] { ring_->rethrow_failure(); });
  }

  [[nodiscard]] std::uintptr_t native_handle() const noexcept override {
    return reinterpret_cast<std::uintptr_t>(this);
  }

  [[nodiscard]] bool is_known_idle() const override { return ring_->has_reached(ring_->end()); }

 private:
  void work() {
    try {
      enlist_thread();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // A launch tries again, and can report its failure.
    }
    ring_->serve();
  }

  Device& device_;
  std::shared_ptr<TaskRing> ring_ = std::make_shared<TaskRing>();
  std::shared_ptr<Stopper> stopper_ = std::make_shared<Stopper>();
  std::thread worker_;
};

}  // namespace

std::unique_ptr<Queue> make_queue(Device& device) {
  return with_typed_failures([&] {
    // Whoever creates a stream usually waits for it too, and so runs some of its launches.
    enlist_thread();
    return std::make_unique<CpuQueue>(device);
  });
}

void enqueue_call(Queue& queue, std::function<void()> call) {
  static_cast<CpuQueue&>(queue).call(std::move(call));
}

}  // namespace ingot::backend::cpu
