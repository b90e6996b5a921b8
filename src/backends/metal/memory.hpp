#pragma once

#include <map>
#include <shared_mutex>

#include "backends/backend.hpp"
#include "backends/metal/api.hpp"

namespace ingot::backend::metal {

/// A byte of a shared-storage buffer, as an encoder and the host name it.
struct Place {
  Id buffer = nullptr;
  Count offset = 0;
  std::byte* contents = nullptr;
};

/// A device's buffers, by the addresses that kernels see. Callers provide the `Pool`.
class Memory {
 public:
  explicit Memory(Id device) : device_(device) {}

  /// 0 if the device is full.
  Address allocate(std::size_t bytes);
  void release(Address address) noexcept;
  /// Address 0 gives no buffer.
  [[nodiscard]] Place find(Address address) const;

  /// Holds the wired buffers. Each queue attaches it, so that its commands find them resident.
  Id residency_set();
  /// Keeps buffers resident, as far as they fit this many bytes.
  void set_wired_limit(std::size_t bytes);

 private:
  struct Allocation {
    Object buffer;
    std::byte* contents;
    std::size_t bytes;
    bool is_wired = false;
  };

  /// Returns whether that changed the set, which the caller then commits.
  bool set_wired(Allocation& allocation, bool wanted);

  Id device_;
  mutable std::shared_mutex mutex_;
  std::map<Address, Allocation> allocations_;
  Object residency_set_;
  std::size_t wired_limit_ = 0;
  std::size_t wired_ = 0;
};

}  // namespace ingot::backend::metal
