#include "ingot/buffer.hpp"

#include "runtime/storage.hpp"
#include "support/access.hpp"

namespace ingot {

Buffer::Buffer(const Device& device, std::size_t bytes)
    : state_(std::make_shared<detail::Storage>(detail::state_of(device), bytes, nullptr)) {}

Buffer Buffer::adopt(std::span<std::byte> memory, std::shared_ptr<void> owner) {
  detail::DeviceState& device = detail::state_of(Device::cpu());
  device.settle();
  const auto address = reinterpret_cast<backend::Address>(memory.data());
  return Buffer(std::make_shared<detail::Storage>(
      device, memory.size(), detail::ForeignMemory{address, false, std::move(owner)}));
}

Device Buffer::device() const noexcept { return detail::Access::wrap<Device>(&state_->device); }
std::size_t Buffer::size() const noexcept { return state_->size; }
std::size_t Buffer::allocated_size() const noexcept { return state_->allocated_size(); }
bool Buffer::is_read_only() const noexcept { return state_->is_read_only(); }
std::uintptr_t Buffer::native_handle() const noexcept { return state_->native_handle(0); }
std::uint64_t Buffer::device_address() const noexcept { return state_->address(); }

}  // namespace ingot
