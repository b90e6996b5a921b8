#include "backends/metal/memory.hpp"

#include <mutex>

#include "support/fail.hpp"

namespace ingot::backend::metal {
namespace {

using detail::fail;

/// An empty view may lie at a block's very end, while Metal needs an offset inside the buffer.
constexpr std::size_t kSpareBytes = 16;

}  // namespace

Address Memory::allocate(std::size_t bytes) {
  bytes += kSpareBytes;
  if (bytes > device::largest_buffer(device_)) return 0;
  Object created = device::new_buffer(device_, bytes, ResourceOptions::shared);
  if (created == nullptr) return 0;
  const Address address = buffer::address(created);
  auto* contents = static_cast<std::byte*>(buffer::contents(created));

  const std::lock_guard lock(mutex_);
  const auto entry = allocations_.emplace(address, Allocation{std::move(created), contents, bytes});
  if (set_wired(entry.first->second, wired_ + bytes <= wired_limit_))
    residency::commit(residency_set_);
  return address;
}

void Memory::release(Address address) noexcept {
  const std::lock_guard lock(mutex_);
  auto entry = allocations_.extract(address);
  if (set_wired(entry.mapped(), false)) residency::commit(residency_set_);
}

Place Memory::find(Address address) const {
  if (address == 0) return {};
  const std::shared_lock lock(mutex_);
  if (auto next = allocations_.upper_bound(address); next != allocations_.begin()) {
    const auto& [start, allocation] = *--next;
    const Count offset = address - start;
    if (offset < allocation.bytes) return {allocation.buffer, offset, allocation.contents + offset};
  }
  fail(ErrorKind::internal, "address {:#x} is in none of the GPU's buffers", address);
}

Id Memory::residency_set() {
  const std::lock_guard lock(mutex_);
  if (residency_set_ == nullptr) {
    Id error = nullptr;
    residency_set_ =
        device::new_residency_set(device_, create("MTLResidencySetDescriptor"), &error);
    if (residency_set_ == nullptr) {
      fail(ErrorKind::device_failure, "cannot wire memory on the GPU: {}", describe_error(error));
    }
    residency::request(residency_set_);
  }
  return residency_set_;
}

void Memory::set_wired_limit(std::size_t bytes) {
  residency_set();
  const std::lock_guard lock(mutex_);
  wired_limit_ = bytes;
  for (auto& [address, allocation] : allocations_) {
    set_wired(allocation, wired_ + (allocation.is_wired ? 0 : allocation.bytes) <= wired_limit_);
  }
  residency::commit(residency_set_);
}

bool Memory::set_wired(Allocation& allocation, bool wanted) {
  if (std::exchange(allocation.is_wired, wanted) == wanted) return false;
  (wanted ? residency::add : residency::remove)(residency_set_, allocation.buffer);
  wired_ = wanted ? wired_ + allocation.bytes : wired_ - allocation.bytes;
  return true;
}

}  // namespace ingot::backend::metal
