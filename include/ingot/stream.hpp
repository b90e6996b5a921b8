#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <functional>
#include <memory>
#include <new>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/buffer.hpp"
#include "ingot/device.hpp"
#include "ingot/dtype.hpp"
#include "ingot/error.hpp"
#include "ingot/export.hpp"

namespace ingot {

struct Finding;

namespace detail {
struct EventState;
class StreamState;
}  // namespace detail

/// A point in a stream, which the device reaches once all earlier work there has finished. Any
/// thread may use an event, and it may outlive its stream.
class INGOT_API Event {
 public:
  [[nodiscard]] bool is_complete() const;
  /// Blocks until the device has reached the event.
  void synchronize() const;

 private:
  friend struct detail::Access;
  explicit Event(std::shared_ptr<detail::EventState> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<detail::EventState> state_;
};

/// Waits for both events and returns the device's time between them. Throws `device_mismatch` if
/// they come from different devices.
INGOT_API std::chrono::duration<double> elapsed(const Event& start, const Event& end);

struct StreamOptions {
  /// Checks every kernel that the stream runs; CPU only. After an error, `synchronize` and the
  /// reads throw `SanitizerError`, unless `take_findings` came first.
  bool sanitize = false;
  /// A file that lists findings to leave out.
  std::filesystem::path suppressions = {};
  /// If false, only `take_findings` reports errors, so that no code on the way can catch them.
  bool throws_findings = true;
};

/// An in-order queue of work on one device. Copies of a stream name the same queue.
///
/// Only `synchronize` and the reads wait for the device. Bad arguments throw at the call and leave
/// the stream usable; a kernel that faults throws `device_failure` from a later call. Threads may
/// share a stream. Dropping the last handle waits for the work that remains.
class INGOT_API Stream {
 public:
  [[nodiscard]] Device device() const noexcept;
  /// Unique in the process, counting from 1.
  [[nodiscard]] std::uint64_t id() const noexcept;
  /// The `CUstream` or the `MTLCommandQueue`; on the CPU, a nonzero value that identifies the
  /// stream.
  [[nodiscard]] std::uintptr_t native_handle() const noexcept;

  /// Blocks until everything enqueued so far has finished.
  void synchronize() const;

  [[nodiscard]] bool sanitizes() const noexcept;
  /// Waits, and hands over the errors and warnings that have not been thrown or taken yet.
  [[nodiscard]] std::vector<Finding> take_findings() const;

  [[nodiscard]] Event record_event() const;
  /// Makes later work on this stream wait for `event`, which may come from any device.
  void wait(const Event& event) const;
  /// Calls back once the work so far has finished, in order and on a thread of the stream's own.
  /// The argument is null, or what `synchronize` would have thrown for a kernel that failed. The
  /// callback may use the stream, and must not throw.
  void on_completion(std::function<void(std::exception_ptr)> callback) const;

  /// Calls `work`, and may hold back the kernels that it dispatches here until it returns or
  /// enqueues something else. On an NVIDIA GPU a sequence that recurs is then replayed as a graph,
  /// whatever its arguments. `work` must not use `native_handle`.
  void dispatch_together(const std::function<void()>& work) const;
  /// Within that, lets the next dispatch run beside the last, and beside those that the last may
  /// run beside. None of them may write what another uses, and no other thread may use the stream.
  void overlap_next_dispatch() const;

  /// Copies from the host; `bytes` may be freed when the call returns.
  void write(const Buffer& destination, std::span<const std::byte> bytes,
             std::size_t offset = 0) const;
  /// Sets every byte of `destination`.
  void fill(const Buffer& destination, std::byte value) const;
  /// Copies between ranges that do not overlap. One buffer may be on another device.
  void copy(const Buffer& destination, std::size_t destination_offset, const Buffer& source,
            std::size_t source_offset, std::size_t bytes) const;

  /// Waits, and returns the elements in row-major order, converted to `T`. Floats become integers
  /// by truncating and saturating, and NaN becomes 0.
  template <Element T>
  [[nodiscard]] std::vector<T> read(const Array& source) const try {
    // std::vector<bool> has no array of elements to read into.
    using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
    std::vector<Stored> values(source.size());
    read_into(std::as_writable_bytes(std::span(values)), source, dtype_of<T>);
    if constexpr (std::is_same_v<T, bool>) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  } catch (const std::bad_alloc&) {
    throw Error(ErrorKind::out_of_memory, "read: the host has no room for the elements");
  } catch (const std::length_error&) {
    throw Error(ErrorKind::out_of_memory, "read: no host has room for the elements");
  }

  /// The same into the caller's memory, which must hold exactly `source.size()` of `dtype`.
  void read_into(std::span<std::byte> destination, const Array& source, DType dtype) const;

  /// Waits, and returns the elements' bytes in row-major order.
  [[nodiscard]] std::vector<std::byte> read_bytes(const Array& source) const;
  [[nodiscard]] std::vector<std::byte> read_bytes(const Buffer& source) const;

  friend bool operator==(const Stream&, const Stream&) = default;

 private:
  friend struct detail::Access;
  explicit Stream(std::shared_ptr<detail::StreamState> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<detail::StreamState> state_;
};

}  // namespace ingot
