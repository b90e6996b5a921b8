#include "runtime/allocator.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "runtime/timeline.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
namespace {

constexpr std::size_t kMebibyte = std::size_t{1} << 20;
/// Beyond any device, and far enough from overflow that sizes can be added freely.
constexpr std::size_t kLargestBlock = std::size_t{1} << 56;
/// With this many busy blocks of one size, making streams wait is better than taking more memory.
constexpr std::size_t kMostBusyBlocks = 8;
/// The cache may hold this much, or as much as was ever active.
constexpr std::size_t kLeastCacheBytes = 256 * kMebibyte;

/// Wastes at most a sixteenth, so that similar sizes share blocks.
std::size_t block_bytes(std::size_t bytes) {
  const std::size_t step = std::clamp<std::size_t>(std::bit_floor(bytes) / 16, 256, 2 * kMebibyte);
  return round_up(std::max<std::size_t>(bytes, 1), step);
}

}  // namespace

Allocator::Allocator(backend::Device& device, std::string device_name)
    : device_(device), device_name_(std::move(device_name)) {
  stats_.recommended = device.memory_bytes();
  stats_.limit =
      stats_.recommended != 0 ? stats_.recommended : std::numeric_limits<std::size_t>::max();
}

std::unique_ptr<Block> Allocator::allocate_with(std::size_t bytes, const auto& take) {
  const std::size_t rounded = block_bytes(std::min(bytes, kLargestBlock));
  std::unique_lock lock(mutex_);
  std::unique_ptr<Block> block;
  if (bytes <= kLargestBlock && stats_.active + rounded <= stats_.limit) {
    block = take(rounded);
    if (!block) {
      // No other thread may hold part of the cache, or refill it, before the last try.
      lock.unlock();
      const std::lock_guard clearing(clearing_mutex_);
      lock.lock();
      wait_until_idle(bins_);
      release(std::exchange(bins_, {}));
      block = take_fresh(rounded);
    }
  }
  if (!block) {
    fail(ErrorKind::out_of_memory,
         "cannot allocate {} bytes on {}: {} are in use, and the memory limit is {}", bytes,
         device_name_, stats_.active, stats_.limit);
  }
  stats_.active += block->bytes;
  stats_.peak = std::max(stats_.peak, stats_.active);
  return block;
}

std::unique_ptr<Block> Allocator::allocate(std::size_t bytes, const Timeline* user) {
  return allocate_with(bytes, [&](std::size_t rounded) {
    if (auto block = take_cached(rounded, user)) return block;
    trim_cache();
    return take_fresh(rounded);
  });
}

std::unique_ptr<Block> Allocator::allocate_without_polling(std::size_t bytes) {
  return allocate_with(bytes, [&](std::size_t rounded) {
    Bin& bin = bins_[rounded];
    const auto idle = std::ranges::find_if(bin, [](const auto& block) {
      return block->uses.all_of([](Timeline& timeline, const Uses::Entry& entry) {
        return timeline.has_finished(entry.last_use.load());
      });
    });
    return idle != bin.end() ? take_from(bin, idle) : take_fresh(rounded);
  });
}

std::unique_ptr<Block> Allocator::take_cached(std::size_t bytes, const Timeline* user) {
  const auto found = bins_.find(bytes);
  if (found == bins_.end() || found->second.empty()) return nullptr;
  Bin& bin = found->second;

  // The newest blocks are the likeliest to be in a cache still, and the oldest to be idle.
  const auto is_ready = [&](const auto& block) { return block->uses.finished(user); };
  const auto newest_end = bin.rbegin() + std::min(bin.size(), kMostBusyBlocks);
  auto choice = bin.begin();
  if (const auto ready = std::find_if(bin.rbegin(), newest_end, is_ready); ready != newest_end) {
    choice = std::prev(ready.base());
  } else if (bin.size() < kMostBusyBlocks ||
             !(user == nullptr ? is_ready(*choice) : (*choice)->uses.can_be_followed(*user))) {
    return nullptr;
  }
  return take_from(bin, choice);
}

std::unique_ptr<Block> Allocator::take_from(Bin& bin, const Bin::iterator& choice) {
  std::unique_ptr<Block> block = std::move(*choice);
  bin.erase(choice);
  stats_.cached -= block->bytes;
  return block;
}

std::unique_ptr<Block> Allocator::take_fresh(std::size_t bytes) {
  if (stats_.active + stats_.cached + bytes > stats_.limit) return nullptr;
  auto block = std::make_unique<Block>();
  block->bytes = bytes;
  block->address = device_.allocate(bytes);
  return block->address != 0 ? std::move(block) : nullptr;
}

void Allocator::trim_cache() {
  const std::size_t allowed = std::max(stats_.peak, kLeastCacheBytes);
  for (auto entry = bins_.begin(); entry != bins_.end() && stats_.cached > allowed;) {
    Bin& bin = entry->second;
    while (!bin.empty() && stats_.cached > allowed && bin.front()->uses.finished()) {
      release(*bin.front());
      bin.pop_front();
    }
    entry = bin.empty() ? bins_.erase(entry) : std::next(entry);
  }
}

void Allocator::release(const Block& block) {
  device_.release(block.address, block.bytes);
  stats_.cached -= block.bytes;
}

void Allocator::release(const Bins& bins) {
  for (const auto& [bytes, bin] : bins) {
    for (const auto& block : bin) release(*block);
  }
}

void Allocator::wait_until_idle(const Bins& bins) {
  for (const auto& [bytes, bin] : bins) {
    for (const auto& block : bin) block->uses.wait_until_finished();
  }
}

void Allocator::recycle(std::unique_ptr<Block> block) noexcept {
  const std::size_t bytes = block->bytes;
  const std::lock_guard lock(mutex_);
  stats_.active -= bytes;
  stats_.cached += bytes;
  try {
    bins_[bytes].emplace_back().swap(block);
  } catch (const std::exception&) {
    // The host has no memory in which to list the block, so one that is still in use is lost.
    stats_.cached -= bytes;
    if (block->uses.finished()) device_.release(block->address, bytes);
  }
}

void Allocator::clear_cache() {
  const std::lock_guard clearing(clearing_mutex_);
  std::unique_lock lock(mutex_);
  const Bins taken = std::exchange(bins_, {});
  // Other threads may allocate while this one waits for the device.
  lock.unlock();
  wait_until_idle(taken);
  lock.lock();
  release(taken);
}

MemoryStats Allocator::stats() {
  const std::lock_guard lock(mutex_);
  return stats_;
}

void Allocator::set_limit(std::size_t bytes) {
  std::unique_lock lock(mutex_);
  stats_.limit = bytes;
  if (stats_.active + stats_.cached <= bytes) return;
  lock.unlock();
  clear_cache();
}

void Allocator::reset_peak() {
  const std::lock_guard lock(mutex_);
  stats_.peak = stats_.active;
}

}  // namespace ingot::detail
