#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "runtime/allocator.hpp"
#include "runtime/device_state.hpp"
#include "runtime/timeline.hpp"

namespace ingot::detail {

/// What a `Buffer` names: a block, on loan from its device's allocator.
class Storage {
 public:
  /// `user` is as for `Allocator::allocate`.
  Storage(DeviceState& owner, std::size_t bytes, const Timeline* user)
      : device(owner), size(bytes), block_(owner.allocator().allocate(bytes, user)) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() { device.allocator().recycle(std::move(block_)); }

  DeviceState& device;
  const std::size_t size;

  [[nodiscard]] backend::Address address() const { return block_->address; }
  [[nodiscard]] Use use(Effect effect) const { return {&block_->uses, effect}; }

 private:
  std::unique_ptr<Block> block_;
};

}  // namespace ingot::detail
