#include "kernels/launcher.hpp"

#include <array>
#include <utility>

#include "kernels/argument_block.hpp"
#include "kernels/checked_launch.hpp"
#include "sanitizer/environment.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
namespace {

/// One for each buffer, the code and the table of ranges.
constexpr std::size_t kMaxDirectUses = protocol::kBufferSlots + 2;

constexpr std::size_t kStagedSlotBytes = protocol::kMaxInlineBytes;

/// A launch that lacks only its addresses.
struct RecordedLaunch {
  std::shared_ptr<FunctionState> owner_of_code;
  const backend::Kernel* code;
  protocol::Geometry geometry;
  std::uint32_t threadgroup_bytes = 0;
  std::vector<std::byte> bytes = {};
  std::vector<BufferFields> buffers = {};  ///< For the first operands.

  void operator()(backend::Queue& queue, Addresses addresses) const {
    ArgumentBlock block;
    block.put_bytes(0, bytes);
    for (std::size_t i = 0; i < buffers.size(); ++i) block.put_buffer(buffers[i], addresses[i]);
    queue.launch({*code, geometry, block.first(bytes.size()), threadgroup_bytes,
                  addresses.subspan(buffers.size())});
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
  // Our own kernels stay in their bounds and write to no argument that overlaps another. The
  // sanitizer sees to both as it runs, and Apple's GPUs need no help.
  const bool forgives = !function_->is_trusted() && !key_.checked &&
                        device_.architecture != protocol::Architecture::metal;
  const protocol::Overlaps overlaps = forgives ? arguments.overlaps() : protocol::Overlaps();
  if (same_geometry && byte_slots_ == 0 && arguments.byte_slots() == 0 &&
      overlaps == key_.overlaps) {
    return;
  }
  PipelineKey key{&device_, same_geometry ? key_.shape : device_.backend().launch_shape(geometry)};
  key.checked = key_.checked;
  key.overlaps = overlaps;
  if (forgives) key.threadgroup = geometry.threadgroup;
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
  check(geometry, arguments, unbound);
  reserve(arguments);
}

void Launcher::check(const protocol::Geometry& geometry, const Arguments& arguments,
                     Unbound unbound) {
  choose_pipeline(geometry, arguments);
  check_launch(function_->name(), device_, *pipeline_, geometry, arguments, unbound);
}

void Launcher::reserve(const Arguments& arguments) {
  if (byte_slots_ != 0 && !key_.checked) reserve_staging(arguments);
  if (const std::size_t indirect = arguments.indirect_uses().size(); indirect != 0) {
    all_uses_.reserve(kMaxDirectUses + indirect);
    indirect_addresses_.reserve(indirect);
    if (pipeline_->ranges_offset != 0) reserve_ranges(indirect);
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

void Launcher::reserve_ranges(std::size_t count) {
  ranges_.reserve(count);
  const std::size_t bytes = count * sizeof(protocol::DeclaredRange);
  if (bytes > (range_table_ ? range_table_->size : 0)) {
    range_table_ = std::make_unique<Storage>(device_, bytes, nullptr);
  }
}

void Launcher::record(Recorder& recorder, const StreamState& stream,
                      const protocol::Geometry& geometry, const Arguments& arguments) const {
  RecordedLaunch launch{function_, pipeline_->kernel().code.get(), geometry};
  std::vector<Operand> operands;
  std::vector<std::shared_ptr<Storage>> constants;
  const auto add_constant = [&](std::span<const std::byte> bytes) {
    constants.push_back(recorder.constant(stream, bytes));
    operands.push_back({constants.back().get(), 0, Effect::read});
    return constants.back()->address();
  };
  ArgumentBlock block{};
  for (const protocol::Binding& binding : pipeline_->buffers) {
    const Slot& slot = arguments.slot(binding.argument.index);
    if (slot.kind == Slot::Kind::memory) {
      operands.push_back(
          {slot.storage, slot.offset, binding.written ? Effect::write : Effect::read});
      launch.buffers.emplace_back(binding, slot);
    } else if (slot.kind == Slot::Kind::null) {
      block.put_buffer({binding, 0, 0}, 0);
    } else if (is_staged(slot, binding.argument.index)) {
      add_constant(slot.data);
      launch.buffers.emplace_back(binding, 0, slot.data.size());
    } else {
      block.put_bytes(binding.offset, slot.data);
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
  if (pipeline_->ranges_offset != 0 && !ranges_.empty()) {
    block.put(
        pipeline_->ranges_offset,
        protocol::RangeTable{add_constant(std::as_bytes(std::span(ranges_))), ranges_.size()});
  }
  launch.threadgroup_bytes = block.put_layout(*pipeline_, geometry, arguments);
  const std::span bytes = block.first(pipeline_->argument_block_bytes);
  launch.bytes.assign(bytes.begin(), bytes.end());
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
  check(geometry, arguments, Unbound::refused);
  if (checked) return launch_checked(stream, function_, *pipeline_, geometry, arguments);
  if (pipeline_->ranges_offset != 0) list_declared_ranges(arguments, ranges_);
  if (Recorder* recorder = recorder_of(stream))
    return record(*recorder, stream, geometry, arguments);
  reserve(arguments);

  ArgumentBlock block;
  std::array<Use, kMaxDirectUses> uses;
  std::size_t use_count = 0;
  uses[use_count++] = {&pipeline_->kernel().uses, Effect::read};
  const auto upload = [&](const Storage& to, std::size_t offset, std::span<const std::byte> bytes) {
    const backend::Address address = to.address() + offset;
    stream.timeline.submit(std::array{to.use(Effect::write)},
                           [&](backend::Queue& queue) { queue.upload(address, bytes); });
    uses[use_count++] = to.use(Effect::read);
    return address;
  };
  std::size_t staged_bytes = 0;
  for (const protocol::Binding& binding : pipeline_->buffers) {
    const Slot& slot = arguments.slot(binding.argument.index);
    if (slot.kind == Slot::Kind::memory) {
      block.put_buffer({binding, slot}, slot.storage->address() + slot.offset);
      uses[use_count++] = slot.storage->use(binding.written ? Effect::write : Effect::read);
    } else if (slot.kind == Slot::Kind::null) {
      block.put_buffer({binding, 0, 0}, 0);
    } else if (is_staged(slot, binding.argument.index)) {
      block.put_buffer({binding, 0, slot.data.size()}, upload(*staging_, staged_bytes, slot.data));
      staged_bytes += kStagedSlotBytes;
    } else {
      block.put_bytes(binding.offset, slot.data);
    }
  }
  if (pipeline_->ranges_offset != 0) {
    const std::span table = std::as_bytes(std::span(ranges_));
    block.put(
        pipeline_->ranges_offset,
        protocol::RangeTable{table.empty() ? 0 : upload(*range_table_, 0, table), ranges_.size()});
  }
  const std::uint32_t threadgroup_bytes = block.put_layout(*pipeline_, geometry, arguments);

  stream.timeline.submit(with_indirect_uses(std::span(uses).first(use_count), arguments),
                         [&](backend::Queue& queue) {
                           queue.launch({*pipeline_->kernel().code, geometry,
                                         block.first(pipeline_->argument_block_bytes),
                                         threadgroup_bytes, indirect_addresses_});
                         });
}

}  // namespace ingot::detail
