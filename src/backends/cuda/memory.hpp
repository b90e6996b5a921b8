#pragma once

#include <cstddef>

#include "backends/backend.hpp"
#include "backends/cuda/driver.hpp"
#include "support/lazy.hpp"

namespace ingot::backend::cuda {

/// One device's memory. Its context must be current for each call.
///
/// A plain allocation takes whole 2 MiB pages, which wastes a third of a small model's layers. So
/// blocks of that order come from a pool, where the driver packs them.
class Memory {
 public:
  /// `has_pools` is the device's attribute.
  Memory(int device_index, bool has_pools) : device_index_(device_index), has_pools_(has_pools) {}

  /// As those of `Device`.
  Address allocate(std::size_t bytes);
  void release(Address address, std::size_t bytes) noexcept;

 private:
  [[nodiscard]] bool is_pooled(std::size_t bytes) const;

  int device_index_;
  bool has_pools_;
  detail::Lazy<PoolHandle> pool_;
};

}  // namespace ingot::backend::cuda
