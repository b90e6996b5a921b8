#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "runtime/allocator.hpp"
#include "runtime/device_state.hpp"
#include "runtime/timeline.hpp"
#include "support/fail.hpp"

namespace ingot::detail {

/// What a `Buffer` names: a block, on loan from its device's allocator.
class Storage : public std::enable_shared_from_this<Storage> {
 public:
  /// `user` is as for `Allocator::allocate`.
  Storage(DeviceState& owner, std::size_t bytes, const Timeline* user)
      : device(owner), size(bytes), block_(owner.allocator().allocate(bytes, user)) {}
  /// A placeholder, which stands for memory in a trace and has none.
  Storage(DeviceState& owner, std::size_t bytes) : device(owner), size(bytes) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() {
    if (block_) device.allocator().recycle(std::move(block_));
  }

  DeviceState& device;
  const std::size_t size;

  [[nodiscard]] bool is_placeholder() const { return !block_; }
  [[nodiscard]] backend::Address address() const { return block_ ? block_->address : 0; }
  [[nodiscard]] Use use(Effect effect) const {
    check_is_real();
    return {&block_->uses, effect};
  }

  void check_is_real() const {
    if (!block_) {
      fail(ErrorKind::invalid_trace,
           "this array was made while a function was traced, so it has no elements outside that "
           "function or on another stream; return it as an output");
    }
  }

 private:
  std::unique_ptr<Block> block_;
};

}  // namespace ingot::detail
