#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>

#include "ingot/device.hpp"
#include "ingot/export.hpp"

namespace ingot {

namespace detail {
class Storage;
}  // namespace detail

/// Untyped memory on one device. Copies of a buffer share that memory, and any thread may use them.
///
/// Reads and writes happen in the order of the calls that enqueue them, even on different streams.
/// The last handle may be dropped while such work is in flight.
class INGOT_API Buffer {
 public:
  /// The contents start undefined. Throws `out_of_memory`.
  Buffer(const Device& device, std::size_t bytes);

  /// The host's own memory as a buffer on the CPU, with no copy. `owner` is released once the last
  /// handle is gone and work on it has finished. Without one, the memory has to last until then.
  static Buffer adopt(std::span<std::byte> memory, std::shared_ptr<void> owner = {});

  [[nodiscard]] Device device() const noexcept;
  [[nodiscard]] std::size_t size() const noexcept;
  /// What it counts for in `MemoryStats::active`: its size rounded up, or 0 for imported memory.
  [[nodiscard]] std::size_t allocated_size() const noexcept;
  /// True only of memory that `from_dlpack` got for reading. Writing it throws `read_only`.
  [[nodiscard]] bool is_read_only() const noexcept;

  /// The memory's address on its device, or on an Apple GPU its `MTLBuffer`. Ingot cannot order
  /// what is done through it.
  [[nodiscard]] std::uintptr_t native_handle() const noexcept;
  /// What a kernel's pointer to the first byte holds, as Metal's `gpuAddress`. See `Dispatch::use`.
  [[nodiscard]] std::uint64_t device_address() const noexcept;

  /// Whether two handles name the same memory.
  friend bool operator==(const Buffer&, const Buffer&) = default;

 private:
  friend struct detail::Access;
  friend struct std::hash<Buffer>;
  explicit Buffer(std::shared_ptr<detail::Storage> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<detail::Storage> state_;
};

}  // namespace ingot

template <>
struct std::hash<ingot::Buffer> {
  std::size_t operator()(const ingot::Buffer& buffer) const noexcept {
    return std::hash<const void*>()(buffer.state_.get());
  }
};
