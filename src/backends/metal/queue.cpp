#include "backends/metal/queue.hpp"

#include <cstring>
#include <list>
#include <thread>
#include <vector>

#include "backends/metal/logging.hpp"
#include "backends/metal/pipeline.hpp"
#include "backends/metal/progress.hpp"
#include "support/fail.hpp"

namespace ingot::backend::metal {
namespace {

/// A command buffer costs as much as many dispatches, but none of them starts before it is
/// committed.
constexpr int kMostBatched = 32;

Object or_full(Object created, std::string_view what) {
  if (created == nullptr) detail::fail(ErrorKind::out_of_memory, "Metal has no room for {}", what);
  return created;
}

struct BufferMarker final : Marker {
  [[nodiscard]] bool reached() const override {
    const Pool pool;
    // The signal is the buffer's last command, and other queues may act on it and even finish
    // before the buffer's status changes. That change is then only a moment away.
    if (commands::signaled_value(progress->event()) >= number) progress->wait_until(number);
    return progress->has_reached(number);
  }

  void wait() const override {
    const Pool pool;
    progress->wait_until(number);
  }

  [[nodiscard]] bool wait_for(std::chrono::milliseconds timeout) const override {
    const auto start = std::chrono::steady_clock::now();
    while (!reached()) {
      const auto waited = std::chrono::steady_clock::now() - start;
      if (waited > timeout) return false;
      // It oversleeps by a small share of the wait, and leaves the core and its power to the GPU.
      std::this_thread::sleep_for(waited / 16);
    }
    return true;
  }

  [[nodiscard]] std::chrono::duration<double> since(const Marker& start) const override {
    const Pool pool;
    return std::chrono::duration<double>(
        commands::end_time(command_buffer) -
        commands::end_time(static_cast<const BufferMarker&>(start).command_buffer));
  }

  std::shared_ptr<Progress> progress;
  std::uint64_t number = 0;
  Object command_buffer;  ///< Only if timed, since it holds on to what its work used.
};

/// Buffers track their hazards and dispatches are serial, so work runs in the order it is encoded.
class MetalQueue final : public Queue {
 public:
  explicit MetalQueue(const Resources& resources)
      : resources_(resources),
        queue_(or_full(new_logging_queue(resources.device), "a command queue")),
        progress_(
            std::make_shared<Progress>(or_full(device::new_event(resources.device), "an event"))) {
    residency::attach(queue_, resources.residency_set);
  }

  ~MetalQueue() override {
    const Pool pool;
    end_encoder();
    // Another thread may have asked for a marker while the stream was synchronized for the last
    // time.
    progress_->wait_until(progress_->next() - 1);
  }

  void launch(const Launch& launch) override {
    enqueue([&] {
      // A texture over a compiled function's intermediate has no address until now.
      std::list<MetalTexture> passing;
      std::vector<const MetalTexture*> textures;
      std::vector<const MetalTexture*> written_mirrors;
      for (const BoundArgument& argument : launch.arguments) {
        if (argument.texture == nullptr) continue;
        const auto* texture = static_cast<const MetalTexture*>(argument.texture->native.get());
        if (texture == nullptr) {
          texture = &passing.emplace_back(resources_.device, *argument.texture,
                                          memory().find(argument.address));
        }
        textures.push_back(texture);
        if (!texture->is_mirror()) continue;
        texture->fill_mirror(open(Encoding::blit));
        if (argument.is_written) written_mirrors.push_back(texture);
      }
      static_cast<const Pipeline&>(launch.kernel)
          .encode(open(Encoding::compute), launch, memory(), *resources_.samplers, textures);
      for (const MetalTexture* texture : written_mirrors) texture->copy_back(open(Encoding::blit));
    });
  }

  void upload(Address destination, std::span<const std::byte> source) override {
    const Place to = memory().find(destination);
    enqueue([&] {
      if (is_idle()) {
        std::memcpy(to.contents, source.data(), source.size());
        return;
      }
      // The command buffer keeps it alive.
      const Object staging =
          or_full(device::new_buffer_from(resources_.device, source.data(), source.size(),
                                          ResourceOptions::shared),
                  "an upload");
      encode_copy(to, {staging}, source.size());
    });
  }

  void download(std::span<std::byte> destination, Address source) override {
    synchronize();
    std::memcpy(destination.data(), memory().find(source).contents, destination.size());
  }

  void copy(Location destination, Location source, std::size_t bytes) override {
    // A Mac with Apple's GPU has no other, so what is not on it is on the host.
    if (source.device != resources_.owner) {
      upload(destination.address, {reinterpret_cast<const std::byte*>(source.address), bytes});
    } else if (destination.device != resources_.owner) {
      download({reinterpret_cast<std::byte*>(destination.address), bytes}, source.address);
    } else {
      enqueue([&] {
        encode_copy(memory().find(destination.address), memory().find(source.address), bytes);
      });
    }
  }

  void fill(Address destination, std::byte value, std::size_t bytes) override {
    const Place to = memory().find(destination);
    enqueue([&] {
      if (can_blit(to.offset | bytes)) {
        encoder::fill(open(Encoding::blit), to.buffer, {to.offset, bytes},
                      std::to_integer<std::uint8_t>(value));
      } else {
        resources_.transfers->fill(open(Encoding::compute), to, value, bytes);
      }
    });
  }

  void encode_with(const std::function<void(Id)>& encode) {
    enqueue([&] { encode(between_encoders()); });
  }

  std::shared_ptr<Marker> signal(Timing timing) override {
    const Pool pool;
    auto marker = std::make_shared<BufferMarker>();
    const std::lock_guard lock(mutex_);
    marker->progress = progress_;
    marker->number = progress_->next();
    commands::signal(between_encoders(), progress_->event(), marker->number);
    if (timing == Timing::timed) marker->command_buffer = command_buffer_;
    commit(/*signals=*/true);
    return marker;
  }

  void wait(std::shared_ptr<Marker> marker) override {
    const auto* other = dynamic_cast<const BufferMarker*>(marker.get());
    // The system ends a command buffer that waits for seconds, as it might for the CPU's work.
    if (other == nullptr) return marker->wait();
    if (other->reached()) return;
    enqueue(
        [&] { commands::wait_for(between_encoders(), other->progress->event(), other->number); });
  }

  void synchronize() override {
    const Pool pool;
    std::unique_lock lock(mutex_);
    commit(/*signals=*/false);
    const std::uint64_t last = progress_->next() - 1;
    lock.unlock();
    progress_->wait_until(last);
    rethrow_failure();
  }

  void rethrow_failure() override { progress_->throw_failure(); }

  [[nodiscard]] std::uintptr_t native_handle() const noexcept override {
    return reinterpret_cast<std::uintptr_t>(static_cast<Id>(queue_));
  }

 private:
  enum class Encoding : std::uint8_t { compute, blit };

  /// On macOS, blits move whole words.
  static bool can_blit(std::size_t offsets_and_size) { return offsets_and_size % 4 == 0; }

  [[nodiscard]] const Memory& memory() const { return *resources_.memory; }

  void enqueue(const auto& encode) {
    const Pool pool;
    const std::lock_guard lock(mutex_);
    encode();
    // Batching pays only while the GPU has something else to do.
    if (++batched_ >= kMostBatched || has_finished_committed()) commit(/*signals=*/false);
  }

  // The caller of each of the rest holds the lock.

  bool has_finished_committed() { return progress_->has_reached(progress_->next() - 1); }
  bool is_idle() { return command_buffer_ == nullptr && has_finished_committed(); }

  Id between_encoders() {
    end_encoder();
    if (command_buffer_ == nullptr)
      command_buffer_ = or_full(commands::begin(queue_), "a command buffer");
    return command_buffer_;
  }

  Id open(Encoding encoding) {
    if (encoder_ == nullptr || encoding != encoding_) {
      const auto& begin =
          encoding == Encoding::compute ? commands::compute_encoder : commands::blit_encoder;
      encoder_ = or_full(begin(between_encoders()), "an encoder");
      encoding_ = encoding;
    }
    return encoder_;
  }

  void end_encoder() {
    if (encoder_ != nullptr) encoder::end(std::exchange(encoder_, {}));
  }

  void commit(bool signals) {
    batched_ = 0;
    if (command_buffer_ == nullptr) return;
    end_encoder();
    progress_->commit(std::exchange(command_buffer_, {}), signals);
  }

  void encode_copy(Place to, Place from, std::size_t bytes) {
    if (can_blit(to.offset | from.offset | bytes)) {
      encoder::copy(open(Encoding::blit), from.buffer, from.offset, to.buffer, to.offset, bytes);
    } else {
      resources_.transfers->copy(open(Encoding::compute), to, from, bytes);
    }
  }

  const Resources resources_;
  const Object queue_;
  const std::shared_ptr<Progress> progress_;

  /// A thread that synchronizes commits what another is adding to.
  std::mutex mutex_;
  Object command_buffer_;
  Object encoder_;
  Encoding encoding_ = Encoding::compute;
  int batched_ = 0;
};

}  // namespace

std::unique_ptr<Queue> make_queue(const Resources& resources) {
  return std::make_unique<MetalQueue>(resources);
}

void encode_into(Queue& queue, const std::function<void(Id)>& encode) {
  static_cast<MetalQueue&>(queue).encode_with(encode);
}

}  // namespace ingot::backend::metal
