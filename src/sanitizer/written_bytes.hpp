#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "backends/backend.hpp"
#include "ingot/sanitizer.hpp"
#include "sanitizer/span.hpp"

namespace ingot::sanitizer {

/// Which bytes of fresh device memory have been written, for as long as only checked kernels write
/// it. Any thread may use it.
class WrittenBytes final : public backend::Observer,
                           public std::enable_shared_from_this<WrittenBytes> {
 public:
  WrittenBytes(std::uint64_t address, std::size_t size);

  /// Something else may write the memory, so all of it counts as written from now on.
  void abandon() noexcept { is_abandoned_ = true; }
  [[nodiscard]] bool is_abandoned() const noexcept { return is_abandoned_; }

  void set(std::uint64_t address, std::size_t bytes, bool written = true);
  void set(const Span& stores);
  /// Bytes outside the memory count as written.
  [[nodiscard]] bool has_any(std::uint64_t address, std::size_t bytes) const;
  /// The first address in that range from which `run` bytes are unwritten.
  [[nodiscard]] std::optional<std::uint64_t> find_gap(std::uint64_t address, std::size_t bytes,
                                                      std::size_t run = 1) const;

  /// `blame` is the finding if the host takes an element of that size which nothing has written.
  void note_writer(Finding blame, std::size_t element_bytes);
  /// Nothing if no kernel has written the memory at all.
  [[nodiscard]] std::optional<Finding> check_taken(std::uint64_t address, std::size_t bytes) const;

 private:
  [[nodiscard]] std::atomic_ref<std::uint64_t> word(std::size_t index) const {
    return std::atomic_ref(bits_.get()[index]);
  }

  std::uint64_t address_;
  std::size_t size_;
  std::unique_ptr<std::uint64_t, void (*)(void*)> bits_;
  std::atomic<bool> is_abandoned_ = false;

  mutable std::mutex mutex_;
  std::optional<Finding> blame_;
  std::size_t element_bytes_ = 1;
};

}  // namespace ingot::sanitizer
