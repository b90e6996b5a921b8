#include "backends/cuda/queue.hpp"

#include <optional>
#include <thread>

#include "backends/cuda/capture.hpp"
#include "backends/cuda/device.hpp"
#include "backends/cuda/graph_writes.hpp"
#include "backends/cuda/held_launches.hpp"
#include "backends/cuda/module.hpp"
#include "backends/cuda/overflow_words.hpp"
#include "backends/recursion.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace ingot::backend::cuda {
namespace {

using detail::divide_rounding_up;

/// A grid within CUDA's limits that has at least `blocks` blocks, and few more.
protocol::Extent folded_grid(std::uint64_t blocks) {
  constexpr std::uint64_t kMaxX = (std::uint64_t{1} << 31) - 1;
  constexpr std::uint64_t kMaxY = 65535;
  const std::uint64_t rows = divide_rounding_up(blocks, kMaxX);
  const std::uint64_t z = divide_rounding_up(rows, kMaxY);
  const std::uint64_t y = divide_rounding_up(rows, z);
  const std::uint64_t x = divide_rounding_up(blocks, y * z);
  return {static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y),
          static_cast<std::uint32_t>(z)};
}

/// The driver copies ordinary host memory before it returns, but reads memory that was registered
/// with it only when the stream gets there.
bool is_registered(DevicePointer host_address) {
  PointerAttribute attribute = PointerAttribute::memory_type;
  unsigned memory_type = 0;
  void* value = &memory_type;
  driver().pointer_attributes(1, &attribute, &value, host_address);
  return memory_type != 0;
}

class EventMarker final : public Marker {
 public:
  EventMarker(Context context, Timing timing) : context_(context) {
    const ContextScope scope(context_);
    check(driver().event_create(&event_, timing == Timing::timed ? 0 : kEventDisableTiming),
          "create an event");
  }

  ~EventMarker() override {
    const ContextScope scope(context_);
    driver().event_destroy(event_);
  }

  [[nodiscard]] EventHandle handle() const { return event_; }

  [[nodiscard]] bool reached() const override {
    const RelaxedScope scope(context_);
    const Result result = driver().event_query(event_);
    if (result == Result::not_ready) return false;
    check(result, "finish earlier work");
    return true;
  }

  void wait() const override {
    const RelaxedScope scope(context_);
    check(driver().event_synchronize(event_), "finish earlier work");
  }

  /// It spins, as the driver's own waits do.
  [[nodiscard]] bool wait_for(std::chrono::milliseconds timeout) const override {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    while (!reached()) {
      if (std::chrono::steady_clock::now() > deadline) return false;
      std::this_thread::yield();
    }
    return true;
  }

  [[nodiscard]] std::chrono::duration<double> since(const Marker& start) const override {
    const RelaxedScope scope(context_);
    float milliseconds = 0;
    check(driver().event_milliseconds(&milliseconds, static_cast<const EventMarker&>(start).event_,
                                      event_),
          "time two events");
    return std::chrono::duration<double, std::milli>(milliseconds);
  }

 private:
  Context context_;
  EventHandle event_ = nullptr;
};

class CudaQueue : public Queue {
 public:
  explicit CudaQueue(Context context) : context_(context), owns_stream_(true) {
    const RelaxedScope scope(context_);
    check(driver().stream_create(&stream_, kStreamNonBlocking), "create a stream");
    held_.emplace(stream_);
  }

  CudaQueue(Context context, StreamHandle borrowed) : context_(context), stream_(borrowed) {}

  ~CudaQueue() override {
    if (!owns_stream_) return;
    const RelaxedScope scope(context_);
    held_.reset();
    driver().stream_destroy(stream_);
  }

  void launch(const Launch& launch) override {
    const auto& module = static_cast<const Module&>(launch.kernel);
    const std::uint32_t batch = module.needs().threadgroups_per_block;
    protocol::Extent grid = launch.geometry.threadgroups;
    protocol::Extent block = launch.geometry.threadgroup;
    if (protocol::exceeds_cuda_sizes(launch.geometry)) {
      grid = folded_grid(threadgroup_count(launch.geometry));
      block = {threads_per_threadgroup(launch.geometry), 1, 1};
    } else if (batch > 1 && grid[0] >= batch && !protocol::is_brief(launch.geometry)) {
      grid[0] = divide_rounding_up(grid[0], batch);
    }
    const KernelCall call{module.number(),
                          module.function(),
                          grid,
                          block,
                          module.needs().workspace_bytes + launch.dynamic_threadgroup_bytes,
                          may_start_early(launch, module.needs())};
    if (graph_writes_) graph_writes_->add(launch);
    alignas(protocol::kArgumentBlockAlignment) std::array<std::byte, kMaxArgumentBlockBytes> room;
    const std::span arguments = std::span(room).first(launch.argument_block.size());
    std::ranges::copy(launch.argument_block, room.begin());
    const std::uint32_t is_beside_last = std::exchange(is_next_beside_last_, false) ? 1 : 0;
    if (call.starts_early)
      std::memcpy(&room[protocol::kBesideLastOffset], &is_beside_last, sizeof is_beside_last);
    if (module.overflow_offset() != 0) {
      set_overflow_word(room, module.overflow_offset(), overflow_words_->word_for(module.name()));
    }
    if (holds_ > 0) {
      const RelaxedScope scope(context_);
      held_->add(call, arguments);
    } else {
      const ContextScope scope(context_);
      call.enqueue(stream_, room.data(), graph_writes_.has_value());
    }
    recent_.note(module.name());
  }

  /// Others may enqueue on a borrowed stream, or capture it, at any time.
  void begin_run() override { holds_ += static_cast<int>(owns_stream_); }
  void end_run() override {
    holds_ -= static_cast<int>(owns_stream_);
    is_next_beside_last_ = false;
    if (holds_ == 0) stream_for_work();
  }
  void overlap_next_launch() override { is_next_beside_last_ = holds_ > 0; }

  /// All other work has to follow the launches that are held.
  StreamHandle stream_for_work() {
    if (graph_writes_) graph_writes_->add_unknown();
    if (held_ && !held_->is_empty()) {
      const RelaxedScope scope(context_);
      held_->release();
    }
    return stream_;
  }

  void upload(Address destination, std::span<const std::byte> source) override {
    const auto host = reinterpret_cast<Address>(source.data());
    const ContextScope scope(context_);
    refuse_in_capture("load an array");
    transfer(destination, host, source.size());
    if (is_registered(host)) finish();
  }

  void download(std::span<std::byte> destination, Address source) override {
    transfer(reinterpret_cast<Address>(destination.data()), source, destination.size());
  }

  void copy(Location destination, Location source, std::size_t bytes) override {
    Context to = context_of(*destination.device);
    Context from = context_of(*source.device);
    if (to == from || to == nullptr || from == nullptr) {
      return transfer(destination.address, source.address, bytes);
    }
    // A pool's memory is mapped on its own GPU alone, so a plain copy cannot reach both sides.
    const RelaxedScope scope(context_);
    check(driver().copy_between(destination.address, to, source.address, from, bytes,
                                stream_for_work()),
          "copy memory from another GPU");
  }

  void fill(Address destination, std::byte value, std::size_t bytes) override {
    const ContextScope scope(context_);
    check(
        driver().fill(destination, std::to_integer<unsigned char>(value), bytes, stream_for_work()),
        "fill memory");
  }

  std::shared_ptr<Marker> signal(Timing timing) override {
    auto marker = std::make_shared<EventMarker>(context_, timing);
    const ContextScope scope(context_);
    refuse_in_capture("wait for earlier work");
    check(driver().event_record(marker->handle(), stream_for_work()), "record an event");
    return marker;
  }

  void wait(std::shared_ptr<Marker> marker) override {
    const auto* event = dynamic_cast<const EventMarker*>(marker.get());
    // Holding a CUDA stream back for a host thread that may itself call CUDA can deadlock, so the
    // caller waits instead. So it does for a captured graph, which cannot follow work outside it.
    if (event == nullptr || is_captured()) return marker->wait();
    const ContextScope scope(context_);
    check(driver().stream_wait(stream_for_work(), event->handle(), 0), "wait for an event");
  }

  void synchronize() override {
    finish();
    rethrow_failure();
  }

  void rethrow_failure() override { overflow_words_->check_all(); }

  [[nodiscard]] bool is_captured() const override {
    const ContextScope scope(context_);
    return is_capturing(stream_);
  }

  void attach_to_graph(const std::shared_ptr<const void>& held) override {
    const RelaxedScope scope(context_);
    using Both = std::pair<std::shared_ptr<const void>, std::shared_ptr<OverflowWords>>;
    attach_to_captured_graph(stream_, std::make_shared<Both>(held, overflow_words_));
  }

  RecentKernels& recent_kernels() { return recent_; }
  void overlap_launches() { graph_writes_.emplace(); }
  void report_to(const CudaQueue& other) { overflow_words_ = other.overflow_words_; }

  [[nodiscard]] std::uintptr_t native_handle() const noexcept override {
    return reinterpret_cast<std::uintptr_t>(stream_);
  }

 protected:
  [[nodiscard]] Context context() const { return context_; }

 private:
  [[nodiscard]] bool may_start_early(const Launch& launch,
                                     const protocol::CudaProgram& needs) const {
    return needs.starts_early &&
           (needs.early_buffers == 0 ||
            (graph_writes_ && !graph_writes_->may_reach(launch, needs.early_buffers)));
  }

  /// The driver would fail too, but spoil the capture, or record what cannot be replayed.
  void refuse_in_capture(std::string_view action) const {
    if (!is_capturing(stream_)) return;
    detail::fail(ErrorKind::invalid_operation,
                 "cannot {} on a stream while a CUDA graph is captured from it; do that before "
                 "the capture",
                 action);
  }

  void finish() {
    const RelaxedScope scope(context_);
    refuse_in_capture("wait for earlier work");
    check(driver().stream_synchronize(stream_for_work()), "finish earlier work");
    recent_.clear();
  }

  /// With unified addressing, the driver tells from each address whose memory it is.
  void transfer(Address destination, Address source, std::size_t bytes) {
    const RelaxedScope scope(context_);
    check(driver().copy(destination, source, bytes, stream_for_work()), "copy memory");
  }

  Context context_;
  RecentKernels recent_;
  std::shared_ptr<OverflowWords> overflow_words_ = std::make_shared<OverflowWords>(context_);
  StreamHandle stream_ = nullptr;
  bool owns_stream_ = false;
  std::optional<GraphWrites> graph_writes_;  ///< Only for a graph whose kernels overlap.
  std::optional<HeldLaunches> held_;         ///< Only for a stream of its own.
  int holds_ = 0;
  bool is_next_beside_last_ = false;
};

class OutsideQueue final : public CudaQueue {
 public:
  explicit OutsideQueue(Context context) : CudaQueue(context, per_thread_stream()) {}

  std::shared_ptr<Marker> signal(Timing timing) override {
    auto marker = std::make_shared<EventMarker>(context(), timing);
    const RelaxedScope scope(context());
    Result result = driver().context_record(context(), marker->handle());
    // An event that was never recorded counts as reached.
    if (result == Result::not_supported) result = driver().context_synchronize();
    check(result, "follow other libraries' work");
    return marker;
  }
};

}  // namespace

std::unique_ptr<Queue> make_queue(Context context) { return std::make_unique<CudaQueue>(context); }

std::unique_ptr<Queue> make_graph_queue(Context context, const Queue& player) {
  auto queue = std::make_unique<CudaQueue>(context);
  queue->report_to(static_cast<const CudaQueue&>(player));
  if (graphs_can_overlap()) queue->overlap_launches();
  return queue;
}

std::unique_ptr<Queue> borrow_queue(Context context, StreamHandle stream) {
  return std::make_unique<CudaQueue>(context, stream == nullptr ? legacy_stream() : stream);
}

std::unique_ptr<Queue> make_outside_queue(Context context) {
  return std::make_unique<OutsideQueue>(context);
}

StreamHandle stream_for_work(Queue& queue) {
  return static_cast<CudaQueue&>(queue).stream_for_work();
}

RecentKernels& recent_kernels(Queue& queue) {
  return static_cast<CudaQueue&>(queue).recent_kernels();
}

}  // namespace ingot::backend::cuda
