#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "sdk/metal/memory.hpp"

namespace ingot::sdk {

/// Work that is enqueued in one go, with the copies that keep its buffers' mirrors in step.
class Batch {
 public:
  explicit Batch(Stream stream);

  [[nodiscard]] const Stream& stream() const { return stream_; }
  /// Comes before each command that uses the memory.
  const Buffer& acquire(const std::shared_ptr<Memory>& memory, bool writes);
  const Texture& acquire(const Image& image, bool writes);
  void copy(const Place& destination, const Place& source, std::size_t bytes);

  /// Returns what to call once the device has finished, before the host is told. It may be empty.
  std::function<void()> end();

 private:
  Stream stream_;
  std::unique_lock<std::recursive_mutex> lock_;
  std::uint64_t number_ = 0;
  std::vector<std::shared_ptr<Memory>> written_;
};

/// Runs work for the host itself, and waits for it.
void run_now(const std::function<void(Batch&)>& work);

}  // namespace ingot::sdk
