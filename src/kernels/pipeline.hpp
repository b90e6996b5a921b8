#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "protocol/checks.hpp"
#include "protocol/messages.hpp"
#include "runtime/device_state.hpp"

namespace ingot::detail {

/// What one function's code is specialized on.
struct PipelineKey {
  DeviceState* device = nullptr;
  protocol::LaunchShape shape;
  /// The room in the argument block for each slot's bytes; 0 where the slot is an address.
  std::array<std::uint16_t, protocol::kBufferSlots> inline_capacity{};
  bool checked = false;  ///< For the sanitizer.
  protocol::Insight insight = {};
  protocol::Overlaps overlaps = {};
  protocol::Extent threadgroup = protocol::kLargestThreadgroup;
  protocol::KnownResources resources = {};

  [[nodiscard]] bool is_hosted() const { return checked || insight.is_debugged; }
  /// Whether all but the resources is equal.
  [[nodiscard]] bool is_like(const PipelineKey& other) const {
    return device == other.device && shape == other.shape &&
           inline_capacity == other.inline_capacity && checked == other.checked &&
           insight == other.insight && overlaps == other.overlaps &&
           threadgroup == other.threadgroup;
  }

  friend bool operator==(const PipelineKey&, const PipelineKey&) = default;
};

/// A function's code on one device, and how to pass it arguments.
class Pipeline {
 public:
  Pipeline(DeviceState& device, const protocol::Program& program,
           const protocol::Commentary& commentary, const protocol::Insight& insight,
           bool with_inline_slots);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  const std::vector<protocol::Binding> bindings;
  /// Code for the sanitizer or a debugger keeps accesses that the optimizer removes. So it is
  /// passed all that is bound, and this says for each binding whether it may write that.
  std::vector<bool> hosted_writes;
  const bool is_hosted;
  const protocol::Checks* checks = nullptr;  ///< Null unless it is checked.
  const std::uint32_t argument_block_bytes;
  const std::uint32_t ranges_offset;
  const std::uint32_t writable_buffers;
  const std::uint32_t static_threadgroup_bytes;
  std::uint32_t max_threads;
  const protocol::Extent largest_threadgroup;
  /// Precompiled code takes an address in every slot, whatever its key asks for.
  const bool has_inline_slots;

  [[nodiscard]] LoadedKernel& kernel() const { return *kernel_; }

 private:
  DeviceState& device_;
  std::unique_ptr<LoadedKernel> kernel_;
};

}  // namespace ingot::detail
