#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include "runtime/allocator.hpp"
#include "runtime/device_state.hpp"
#include "runtime/timeline.hpp"
#include "sanitizer/written_bytes.hpp"
#include "support/fail.hpp"

namespace ingot::detail {

struct ForeignMemory {
  backend::Address address;  ///< It need not be aligned as the allocator's blocks are.
  bool read_only;
  std::shared_ptr<void> owner;  ///< Null if the host keeps the memory alive by other means.
};

/// Stands for memory in a trace, and has none.
struct Placeholder {
  std::size_t number;
  /// It stands for an input, which may be any array of the caller's, and only for its elements.
  std::optional<std::size_t> first_input_byte = {};
};

/// What a `Buffer` names: a block, on loan from its device's allocator or from another library.
class Storage : public std::enable_shared_from_this<Storage> {
 public:
  /// `user` is as for `Allocator::allocate`.
  Storage(DeviceState& owner, std::size_t bytes, const Timeline* user)
      : device(owner), size(bytes), block_(owner.allocator().allocate(bytes, user)) {}
  Storage(std::unique_ptr<Block> allocated, DeviceState& owner, std::size_t bytes)
      : device(owner), size(bytes), block_(std::move(allocated)) {}
  Storage(DeviceState& owner, std::size_t bytes, Placeholder placeholder)
      : device(owner),
        size(bytes),
        number(placeholder.number),
        first_input_byte(placeholder.first_input_byte) {}
  Storage(DeviceState& owner, std::size_t bytes, ForeignMemory memory)
      : device(owner), size(bytes), block_(std::make_unique<Block>()), foreign_(std::move(memory)) {
    block_->address = foreign_->address;
  }
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() {
    if (foreign_) {
      device.loans().end(std::move(block_), std::move(foreign_->owner));
    } else if (block_) {
      device.allocator().recycle(std::move(block_));
    }
  }

  DeviceState& device;
  const std::size_t size;
  const std::size_t number = 0;  ///< A placeholder's, in the trace that made it.
  const std::optional<std::size_t> first_input_byte;  ///< Likewise.
  bool holds_arguments = false;  ///< It is a copy of what a launch was given by value.
  /// For fresh memory of a stream that sanitizes. It is set before the storage is shared.
  std::shared_ptr<sanitizer::WrittenBytes> written;

  [[nodiscard]] bool is_placeholder() const { return !block_; }
  [[nodiscard]] std::size_t allocated_size() const { return block_ ? block_->bytes : 0; }
  [[nodiscard]] backend::Address address() const { return block_ ? block_->address : 0; }
  [[nodiscard]] std::uintptr_t native_handle(std::size_t offset) const {
    if (written) written->abandon();
    return device.backend().native_buffer(address(), offset);
  }
  [[nodiscard]] Use use(Effect effect) const {
    if (written && effect == Effect::write) written->abandon();
    return checked_use(effect);
  }
  /// For a launch that tells `written` of its writes.
  [[nodiscard]] Use checked_use(Effect effect) const {
    if (effect == Effect::write && is_read_only()) {
      fail(ErrorKind::read_only, "the destination is another library's read-only memory");
    }
    return {&uses(), effect};
  }
  /// Null if every byte counts as written.
  [[nodiscard]] sanitizer::WrittenBytes* watched() const {
    return written && !written->is_abandoned() ? written.get() : nullptr;
  }
  [[nodiscard]] Uses& uses() const {
    check_is_real();
    return block_->uses;
  }
  [[nodiscard]] bool is_read_only() const { return foreign_ && foreign_->read_only; }

  /// Two imports of one tensor are different storage at the same addresses.
  [[nodiscard]] bool overlaps(const Storage& other) const {
    return this == &other || (block_ && other.block_ && address() < other.address() + other.size &&
                              other.address() < address() + size);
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
  std::optional<ForeignMemory> foreign_;
};

}  // namespace ingot::detail
