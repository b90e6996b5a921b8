#include "kernels/launcher.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "kernels/checked_launch.hpp"
#include "sanitizer/environment.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
namespace {

using protocol::kArgumentBlockAlignment;
using protocol::kBufferSlots;

/// What remains of the argument block after the geometry, an address for every buffer, an offset
/// for every threadgroup argument, and the padding after each of those three parts.
constexpr std::size_t kInlineBudget =
    backend::kMaxArgumentBlockBytes - sizeof(protocol::Geometry) -
    kBufferSlots * (sizeof(std::uint64_t) + sizeof(std::uint32_t)) - 3 * kArgumentBlockAlignment;

/// One for each buffer, and the code.
constexpr std::size_t kMaxDirectUses = kBufferSlots + 1;

constexpr std::size_t kStagedSlotBytes = protocol::kMaxInlineBytes;

void choose_inline_slots(const Arguments& arguments, PipelineKey& key) {
  std::size_t budget = kInlineBudget;
  for (std::uint32_t rest = arguments.byte_slots(); rest != 0; rest &= rest - 1) {
    const int index = std::countr_zero(rest);
    const std::uint32_t capacity = capacity_for(arguments.slot(index).size);
    const std::size_t padded = capacity + kArgumentBlockAlignment;
    if (padded > budget) continue;
    budget -= padded;
    key.inline_capacity[index] = static_cast<std::uint16_t>(capacity);
  }
}

/// The argument block of one launch, and the resources that the launch uses.
class Packet {
 public:
  template <class T>
  void put(std::uint32_t offset, const T& value) {
    std::memcpy(&block_[offset], &value, sizeof value);
  }

  void put_bytes(std::uint32_t offset, std::span<const std::byte> bytes) {
    std::memcpy(&block_[offset], bytes.data(), bytes.size());
  }

  void add(Use use) { uses_[use_count_++] = use; }

  [[nodiscard]] std::span<const std::byte> block(std::size_t bytes) const {
    return std::span(block_).first(bytes);
  }
  [[nodiscard]] std::span<const Use> uses() const { return std::span(uses_).first(use_count_); }

 private:
  // Left uninitialized: a launch touches only the start of each.
  alignas(kArgumentBlockAlignment) std::array<std::byte, backend::kMaxArgumentBlockBytes> block_;
  std::array<Use, kMaxDirectUses> uses_;
  std::size_t use_count_ = 0;
};

/// Puts in what is not a buffer, and returns the bytes of dynamic threadgroup memory.
std::uint32_t put_layout(Packet& packet, const Pipeline& pipeline,
                         const protocol::Geometry& geometry, const Arguments& arguments) {
  packet.put(0, geometry);
  return lay_out_threadgroup_memory(pipeline, arguments,
                                    [&](const protocol::Binding& binding, std::uint32_t offset) {
                                      if (binding.used) packet.put(binding.offset, offset);
                                    });
}

/// A launch that lacks only its addresses.
struct RecordedLaunch {
  std::shared_ptr<FunctionState> owner_of_code;
  const backend::Kernel* code;
  protocol::Geometry geometry;
  std::uint32_t threadgroup_bytes = 0;
  std::vector<std::byte> block = {};
  std::vector<std::uint32_t> address_fields = {};  ///< For the first operands.

  void operator()(backend::Queue& queue, Addresses addresses) const {
    Packet packet;
    packet.put_bytes(0, block);
    for (std::size_t i = 0; i < address_fields.size(); ++i) {
      packet.put<std::uint64_t>(address_fields[i], addresses[i]);
    }
    queue.launch({*code, geometry, packet.block(block.size()), threadgroup_bytes,
                  addresses.subspan(address_fields.size())});
  }
};

}  // namespace

Launcher::Launcher(std::shared_ptr<FunctionState> function, DeviceState& device)
    : function_(std::move(function)), device_(device) {
  // A plan is prepared before its stream is known.
  key_.checked = device.kind == DeviceKind::cpu && sanitizer::is_requested_by_environment();
}

void Launcher::choose_pipeline(const protocol::Geometry& geometry, const Arguments& arguments) {
  const bool same_geometry = key_.device != nullptr && geometry == geometry_;
  if (same_geometry && byte_slots_ == 0 && arguments.byte_slots() == 0) return;
  PipelineKey key{&device_, same_geometry ? key_.shape : device_.backend().launch_shape(geometry)};
  key.checked = key_.checked;
  if (!key.checked) choose_inline_slots(arguments, key);
  if (key != key_) {
    pipeline_ = &function_->pipeline(key);
    key_ = key;
  }
  geometry_ = geometry;
  byte_slots_ = arguments.byte_slots();
}

void Launcher::prepare(const protocol::Geometry& geometry, const Arguments& arguments,
                       Unbound unbound) {
  choose_pipeline(geometry, arguments);
  check_launch(function_->name(), device_, *pipeline_, geometry, arguments, unbound);
  if (byte_slots_ != 0 && !key_.checked) reserve_staging(arguments);
  if (const std::size_t indirect = arguments.indirect_uses().size(); indirect != 0) {
    all_uses_.reserve(kMaxDirectUses + indirect);
    indirect_addresses_.reserve(indirect);
  }
}

std::span<const Use> Launcher::with_indirect_uses(std::span<const Use> direct,
                                                  const Arguments& arguments) {
  indirect_addresses_.clear();
  if (arguments.indirect_uses().empty()) return direct;
  all_uses_.assign(direct.begin(), direct.end());
  for (const auto& [storage, effect] : arguments.indirect_uses()) {
    all_uses_.push_back(storage->use(effect));
    indirect_addresses_.push_back(storage->address());
  }
  return all_uses_;
}

bool Launcher::is_staged(const Slot& slot, std::uint32_t index) const {
  return slot.kind == Slot::Kind::bytes &&
         (key_.inline_capacity[index] == 0 || !pipeline_->has_inline_slots);
}

void Launcher::reserve_staging(const Arguments& arguments) {
  std::size_t bytes = 0;
  for (const protocol::Binding& binding : pipeline_->buffers) {
    const std::uint32_t index = binding.argument.index;
    if (is_staged(arguments.slot(index), index)) bytes += kStagedSlotBytes;
  }
  if (bytes > (staging_ ? staging_->size : 0)) {
    staging_ = std::make_unique<Storage>(device_, bytes, nullptr);
  }
}

void Launcher::record(Recorder& recorder, const StreamState& stream,
                      const protocol::Geometry& geometry, const Arguments& arguments) const {
  RecordedLaunch launch{function_, pipeline_->kernel().code.get(), geometry};
  std::vector<Operand> operands;
  std::vector<std::shared_ptr<Storage>> constants;
  Packet packet{};
  for (const protocol::Binding& binding : pipeline_->buffers) {
    const Slot& slot = arguments.slot(binding.argument.index);
    if (slot.kind == Slot::Kind::memory) {
      operands.push_back(
          {slot.storage, slot.offset, binding.written ? Effect::write : Effect::read});
      launch.address_fields.push_back(binding.offset);
    } else if (is_staged(slot, binding.argument.index)) {
      constants.push_back(upload_constant(stream, slot.data));
      operands.push_back({constants.back().get(), 0, Effect::read});
      launch.address_fields.push_back(binding.offset);
    } else if (slot.kind == Slot::Kind::bytes) {
      packet.put_bytes(binding.offset, slot.data);
    }
  }
  for (const auto& [storage, effect] : arguments.indirect_uses()) {
    if (storage->is_placeholder()) {
      fail(ErrorKind::invalid_trace,
           "kernel '{}': a compiled function's inputs and intermediates have no fixed address, so "
           "an argument buffer cannot point to them",
           function_->name());
    }
    operands.push_back({storage, 0, effect});
  }
  launch.threadgroup_bytes = put_layout(packet, *pipeline_, geometry, arguments);
  const std::span block = packet.block(pipeline_->argument_block_bytes);
  launch.block.assign(block.begin(), block.end());
  recorder.record({function_->name(), std::move(operands), std::move(launch)});
}

void Launcher::launch(const StreamState& stream, const protocol::Geometry& geometry,
                      const Arguments& arguments) {
  if (&stream.device != &device_) {
    fail(ErrorKind::device_mismatch, "kernel '{}' was prepared for {}, but the stream is on {}",
         function_->name(), device_.name, stream.device.name);
  }
  const bool checked = stream.findings != nullptr;
  if (checked != key_.checked) key_ = {.device = nullptr, .shape = {}, .checked = checked};
  prepare(geometry, arguments, Unbound::refused);
  if (checked) return launch_checked(stream, function_, *pipeline_, geometry, arguments);
  if (Recorder* recorder = recorder_of(stream))
    return record(*recorder, stream, geometry, arguments);

  Packet packet;
  packet.add({&pipeline_->kernel().uses, Effect::read});
  std::size_t staged_bytes = 0;
  for (const protocol::Binding& binding : pipeline_->buffers) {
    const Slot& slot = arguments.slot(binding.argument.index);
    if (slot.kind == Slot::Kind::memory) {
      packet.put<std::uint64_t>(binding.offset, slot.storage->address() + slot.offset);
      packet.add(slot.storage->use(binding.written ? Effect::write : Effect::read));
    } else if (slot.kind == Slot::Kind::null) {
      packet.put<std::uint64_t>(binding.offset, 0);
    } else if (is_staged(slot, binding.argument.index)) {
      const backend::Address address = staging_->address() + staged_bytes;
      staged_bytes += kStagedSlotBytes;
      stream.timeline.submit(std::array{staging_->use(Effect::write)},
                             [&](backend::Queue& queue) { queue.upload(address, slot.data); });
      packet.put<std::uint64_t>(binding.offset, address);
      packet.add(staging_->use(Effect::read));
    } else {
      packet.put_bytes(binding.offset, slot.data);
    }
  }
  const std::uint32_t threadgroup_bytes = put_layout(packet, *pipeline_, geometry, arguments);

  stream.timeline.submit(with_indirect_uses(packet.uses(), arguments), [&](backend::Queue& queue) {
    queue.launch({*pipeline_->kernel().code, geometry,
                  packet.block(pipeline_->argument_block_bytes), threadgroup_bytes,
                  indirect_addresses_});
  });
}

}  // namespace ingot::detail
