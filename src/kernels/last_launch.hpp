#pragma once

#include <vector>

#include "kernels/bound_launch.hpp"
#include "runtime/stream_state.hpp"

namespace ingot::detail {

/// A plan's latest launch, as it was checked and bound. Plans mostly run again on the same memory
/// with other constants, and then only those have to be put in. It never allocates after `reserve`.
class LastLaunch {
 public:
  void reserve(const Pipeline& pipeline, const Arguments& arguments);
  void forget() { pipeline_ = nullptr; }

  /// It forgets instead if the launch has anything but buffers and bytes in its block.
  void remember(const Pipeline& pipeline, const protocol::Geometry& geometry,
                const Arguments& arguments, const BoundLaunch& bound);

  /// Returns false, and enqueues nothing, if anything but the values of bytes has changed.
  bool repeat(const StreamState& stream, const protocol::Geometry& geometry,
              const Arguments& arguments);

 private:
  /// All that checking and binding see of a slot. A storage may have been replaced by another at
  /// the same place, so its pointer is not enough.
  struct Seen {
    static Seen of(const Slot& slot);

    Slot::Kind kind;
    bool broadcast;
    const Storage* storage;
    std::size_t offset, size, below;
    const DeviceState* device = nullptr;
    backend::Address address = 0;
    std::size_t storage_size = 0;

    friend bool operator==(const Seen&, const Seen&) = default;
  };

  const Pipeline* pipeline_ = nullptr;
  protocol::Geometry geometry_ = {};
  std::vector<backend::BoundArgument> arguments_;
  std::vector<Seen> slots_;  ///< One for each argument.
  std::vector<std::byte> block_;
  std::vector<Use> uses_;
};

}  // namespace ingot::detail
