#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "backends/backend.hpp"
#include "ingot/device.hpp"
#include "runtime/uses.hpp"
#include "support/fork.hpp"

namespace ingot::detail {

struct Block {
  backend::Address address = 0;
  std::size_t bytes = 0;
  Uses uses;
};

/// Caches one device's memory by size. A block comes back as soon as its last handle is dropped,
/// and keeps its uses: work in flight holds nothing, and the next owner's work is ordered after it.
class Allocator {
 public:
  Allocator(backend::Device& device, std::string device_name);

  /// `user` is the timeline that will use the block first, if that is known. Without one, the block
  /// has no work in flight. Throws `out_of_memory`.
  std::unique_ptr<Block> allocate(std::size_t bytes, const Timeline* user);
  /// For while the host captures a stream, which asking the device about other work would spoil.
  std::unique_ptr<Block> allocate_without_polling(std::size_t bytes);
  void recycle(std::unique_ptr<Block> block) noexcept;

  MemoryStats stats();
  void set_limit(std::size_t bytes);
  void reset_peak();
  void clear_cache();

 private:
  /// Oldest first.
  using Bin = std::deque<std::unique_ptr<Block>>;
  using Bins = std::map<std::size_t, Bin>;

  static void wait_until_idle(const Bins& bins);
  /// Tries `take(rounded_bytes)`, and then fresh memory once the whole cache is released.
  std::unique_ptr<Block> allocate_with(std::size_t bytes, const auto& take);

  // The caller of each of these holds the lock.
  std::unique_ptr<Block> take_cached(std::size_t bytes, const Timeline* user);
  std::unique_ptr<Block> take_from(Bin& bin, const Bin::iterator& choice);
  std::unique_ptr<Block> take_fresh(std::size_t bytes);
  void trim_cache();
  void release(const Block& block);
  void release(const Bins& bins);

  backend::Device& device_;
  std::string device_name_;
  RenewedMutex clearing_mutex_;  ///< Held while cached blocks are outside the bins. Taken first.
  ForkSafeMutex mutex_;
  Bins bins_;
  MemoryStats stats_;
};

}  // namespace ingot::detail
