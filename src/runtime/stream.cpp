#include "ingot/stream.hpp"

#include <array>

#include "runtime/array_state.hpp"
#include "runtime/capture.hpp"
#include "runtime/command.hpp"
#include "runtime/host_elements.hpp"
#include "runtime/storage.hpp"
#include "runtime/stream_state.hpp"
#include "sanitizer/finding_log.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"

namespace ingot {

struct detail::EventState {
  const DeviceState& device;
  std::shared_ptr<backend::Marker> marker;
};

detail::StreamState::StreamState(DeviceState& owner, std::unique_ptr<backend::Queue> queue)
    : capture(make_capture_recorder(*this)),
      device(owner),
      track(profiler::open_track(fmt::format("{}, stream {}", owner.name, id),
                                 owner.kind == DeviceKind::gpu)),
      timeline(owner.open_timeline(std::move(queue))),
      notifier(owner.kind == DeviceKind::gpu) {}

detail::StreamState::~StreamState() {
  // A forked child has neither the notifier's thread nor any way to get its lock.
  if (!timeline.is_inherited()) notifier.stop();
  device.close_timeline(timeline);
}

namespace {

using backend::Queue;
using detail::Addresses;
using detail::Effect;
using detail::fail;
using detail::Operand;
using detail::state_of;
using detail::Storage;
using detail::StreamState;

void check_device(std::string_view operation, const StreamState& stream, const Storage& storage) {
  if (&storage.device != &stream.device) {
    fail(ErrorKind::device_mismatch, "{}: the memory is on {}, but the stream is on {}", operation,
         storage.device.name, stream.device.name);
  }
}

void check_range(std::string_view operation, const Storage& storage, std::size_t offset,
                 std::size_t bytes) {
  if (offset > storage.size || bytes > storage.size - offset) {
    fail(ErrorKind::invalid_argument, "{}: {} bytes at offset {} do not fit a buffer of {} bytes",
         operation, bytes, offset, storage.size);
  }
}

void check_runs_now(std::string_view operation, const StreamState& stream) {
  if (const detail::Recorder* recorder = detail::recorder_of(stream)) {
    recorder->check_runs_now(operation);
  }
}

void wait_for(const StreamState& stream) {
  stream.timeline.synchronize_interruptibly();
  stream.device.settle();
  if (stream.findings) stream.findings->throw_errors();
}

/// What the host takes, it is going to use.
void check_is_written(const StreamState& stream, const Storage& source, std::size_t offset,
                      std::size_t bytes) {
  if (!stream.findings || source.watched() == nullptr || detail::recorder_of(stream) != nullptr)
    return;
  stream.timeline.synchronize_interruptibly();
  source.uses().wait_until_finished();
  if (auto finding = source.written->check_taken(source.address() + offset, bytes))
    stream.findings->add({std::move(*finding)});
}

void download(const StreamState& stream, std::span<std::byte> destination, const Storage& source,
              std::size_t offset) {
  check_runs_now("a read", stream);
  check_device("read", stream, source);
  // A download may block until earlier work is done, and must not hold the timeline meanwhile.
  wait_for(stream);
  if (destination.empty()) return;
  stream.timeline.submit(std::array{source.use(Effect::read)}, [&](Queue& queue) {
    queue.download(destination, source.address() + offset);
  });
  stream.timeline.synchronize();
}

}  // namespace

bool Event::is_complete() const { return state_->marker->reached(); }
void Event::synchronize() const { detail::await(*state_->marker); }

std::chrono::duration<double> elapsed(const Event& start, const Event& end) {
  const detail::EventState& first = state_of(start);
  const detail::EventState& last = state_of(end);
  if (&first.device != &last.device) {
    fail(ErrorKind::device_mismatch, "elapsed: one event is from {} and the other from {}",
         first.device.name, last.device.name);
  }
  start.synchronize();
  end.synchronize();
  return last.marker->since(*first.marker);
}

Device Stream::device() const noexcept { return detail::Access::wrap<Device>(&state_->device); }
std::uint64_t Stream::id() const noexcept { return state_->id; }

std::uintptr_t Stream::native_handle() const noexcept {
  state_->timeline.expose();
  return state_->timeline.native_handle();
}

void Stream::synchronize() const { wait_for(*state_); }

void Stream::dispatch_together(const std::function<void()>& work) const {
  const auto end = [&] { state_->timeline.instruct([](Queue& queue) { queue.end_run(); }); };
  state_->timeline.instruct([](Queue& queue) { queue.begin_run(); });
  try {
    work();
  } catch (...) {
    end();
    throw;
  }
  end();
}

void Stream::overlap_next_dispatch() const {
  state_->timeline.instruct([](Queue& queue) { queue.overlap_next_launch(); });
}

bool Stream::sanitizes() const noexcept { return state_->findings != nullptr; }

std::vector<Finding> Stream::take_findings() const {
  state_->timeline.synchronize_interruptibly();
  return state_->findings ? state_->findings->take() : std::vector<Finding>();
}

Event Stream::record_event() const {
  check_runs_now("an event", *state_);
  auto event = std::make_shared<detail::EventState>(detail::EventState{state_->device, nullptr});
  state_->timeline.submit(
      {}, [&](Queue& queue) { event->marker = queue.signal(backend::Timing::timed); });
  return detail::Access::wrap<Event>(std::move(event));
}

void Stream::wait(const Event& event) const {
  check_runs_now("an event", *state_);
  state_->timeline.submit({}, [&](Queue& queue) { queue.wait(state_of(event).marker); });
}

void Stream::on_completion(std::function<void(std::exception_ptr)> callback) const {
  if (!callback) fail(ErrorKind::invalid_argument, "on_completion: the callback is empty");
  check_runs_now("a callback", *state_);
  state_->timeline.check_is_not_inherited();
  state_->notifier.post([&] {
    std::shared_ptr<backend::Marker> marker;
    state_->timeline.submit({},
                            [&](Queue& queue) { marker = queue.signal(backend::Timing::untimed); });
    return [stream = state_, marker, callback = std::move(callback)] {
      std::exception_ptr failure;
      try {
        marker->wait();
        stream->timeline.rethrow_failure();
      } catch (const std::exception&) {
        failure = std::current_exception();
      }
      callback(failure);
    };
  });
}

void Stream::write(const Buffer& destination, std::span<const std::byte> bytes,
                   std::size_t offset) const {
  const Storage& storage = state_of(destination);
  check_device("write", *state_, storage);
  check_range("write", storage, offset, bytes.size());
  if (bytes.empty()) return;
  if (detail::Recorder* recorder = detail::recorder_of(*state_)) {
    const auto constant = detail::Access::wrap<Buffer>(recorder->constant(*state_, bytes));
    return copy(destination, offset, constant, 0, bytes.size());
  }
  state_->timeline.submit(std::array{storage.use(Effect::write)},
                          [&](Queue& queue) { queue.upload(storage.address() + offset, bytes); });
}

void Stream::fill(const Buffer& destination, std::byte value) const {
  const Storage& storage = state_of(destination);
  check_device("fill", *state_, storage);
  if (storage.size == 0) return;
  detail::submit(*state_, "fill", std::array{Operand{&storage, 0, Effect::write}},
                 [value, bytes = storage.size](Queue& queue, Addresses at) {
                   queue.fill(at[0], value, bytes);
                 });
}

void Stream::copy(const Buffer& destination, std::size_t destination_offset, const Buffer& source,
                  std::size_t source_offset, std::size_t bytes) const {
  const Storage& to = state_of(destination);
  const Storage& from = state_of(source);
  if (&from.device != &state_->device) check_device("copy", *state_, to);
  check_range("copy", to, destination_offset, bytes);
  check_range("copy", from, source_offset, bytes);
  if (bytes == 0) return;
  if (&to == &from && destination_offset < source_offset + bytes &&
      source_offset < destination_offset + bytes) {
    fail(ErrorKind::invalid_argument, "copy: the {} bytes at offsets {} and {} overlap", bytes,
         source_offset, destination_offset);
  }
  const std::array operands = {Operand{&to, destination_offset, Effect::write},
                               Operand{&from, source_offset, Effect::read}};
  const std::array devices = {&to.device.backend(), &from.device.backend()};
  detail::submit(*state_, "copy", operands, [devices, bytes](Queue& queue, Addresses at) {
    queue.copy({devices[0], at[0]}, {devices[1], at[1]}, bytes);
  });
}

void Stream::read_into(std::span<std::byte> destination, const Array& source, DType dtype) const {
  const detail::ArrayState& view = state_of(source);
  const std::size_t element_bytes = size_of(dtype);
  if (destination.size() % element_bytes != 0 ||
      destination.size() / element_bytes != source.size()) {
    fail(ErrorKind::invalid_argument, "read: {} bytes are not the size of {} elements of {}",
         destination.size(), source.size(), to_string(dtype));
  }
  if (view.contiguous)
    check_is_written(*state_, state_of(view.buffer), view.offset, view.end - view.begin);
  if (view.contiguous && view.dtype == dtype) {
    return download(*state_, destination, state_of(view.buffer), view.offset);
  }
  std::vector<std::byte> extent(view.end - view.begin);
  download(*state_, extent, state_of(view.buffer), view.begin);
  detail::gather_elements(destination, dtype, view, extent);
}

std::vector<std::byte> Stream::read_bytes(const Array& source) const {
  std::vector<std::byte> bytes(source.size() * size_of(source.dtype()));
  read_into(bytes, source, source.dtype());
  return bytes;
}

std::vector<std::byte> Stream::read_bytes(const Buffer& source) const {
  std::vector<std::byte> bytes(source.size());
  download(*state_, bytes, state_of(source), 0);
  return bytes;
}

}  // namespace ingot
