#include "kernels/launcher.hpp"

#include <algorithm>
#include <array>
#include <memory_resource>
#include <ranges>
#include <utility>

#include "debugger/choice.hpp"
#include "kernels/binding_hazards.hpp"
#include "kernels/bound_launch.hpp"
#include "profiler/profiler.hpp"
#include "sanitizer/environment.hpp"
#include "sanitizer/finding_log.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
namespace {

constexpr std::size_t kRoomOnStack = 4096;

/// What the lists of a launch take: its arguments, their memory, and its uses of that and the code.
std::size_t room_for(const Pipeline& pipeline, const Arguments& arguments) {
  return (BoundLaunch::capacity(pipeline, arguments) + 1) *
         (sizeof(backend::BoundArgument) + sizeof(Operand) + sizeof(Use));
}

protocol::KnownResource format_of(const TextureSlot& slot) {
  return {slot.index, slot.texture->image.layout.format};
}

protocol::KnownResource mode_of(const SamplerSlot& slot) {
  return {slot.index, static_cast<std::uint32_t>(slot.bits)};
}

bool have_resources(const Arguments& arguments, const protocol::KnownResources& known) {
  return std::ranges::equal(arguments.textures(), known.formats, {}, format_of) &&
         std::ranges::equal(arguments.samplers(), known.sampler_modes, {}, mode_of);
}

protocol::KnownResources resources_of(const Arguments& arguments) {
  protocol::KnownResources known;
  std::ranges::transform(arguments.textures(), std::back_inserter(known.formats), format_of);
  std::ranges::transform(arguments.samplers(), std::back_inserter(known.sampler_modes), mode_of);
  return known;
}

/// Uploads into one storage, which the next launch of the plan uses again.
class Uploader final : public Stager {
 public:
  Uploader(const StreamState& stream, const Storage* storage)
      : stream_(stream), storage_(storage) {}

  Operand stage(std::span<const std::byte> bytes) override {
    const std::size_t offset =
        std::exchange(end_, end_ + round_up(bytes.size(), kStagingAlignment));
    stream_.timeline.submit(std::array{storage_->use(Effect::write)}, [&](backend::Queue& queue) {
      queue.upload(storage_->address() + offset, bytes);
    });
    return {storage_, offset, Effect::read};
  }

 private:
  const StreamState& stream_;
  const Storage* storage_;
  std::size_t end_ = 0;
};

class ConstantMaker final : public Stager {
 public:
  ConstantMaker(const StreamState& stream, Recorder& recorder)
      : stream_(stream), recorder_(recorder) {}

  Operand stage(std::span<const std::byte> bytes) override {
    Storage& copy = *made_.emplace_back(recorder_.constant(stream_, bytes));
    copy.holds_arguments = true;
    return {&copy, 0, Effect::read};
  }

 private:
  const StreamState& stream_;
  Recorder& recorder_;
  std::vector<std::shared_ptr<Storage>> made_;
};

}  // namespace

Launcher::Launcher(std::shared_ptr<FunctionState> function, DeviceState& device)
    : function_(std::move(function)), device_(device) {
  // A plan is prepared before its stream is known.
  choose_tools(device.kind == DeviceKind::cpu && sanitizer::is_requested_by_environment());
}

void Launcher::choose_tools(bool sanitizes) {
  const bool is_debugged = device_.kind == DeviceKind::cpu && !function_->is_trusted() &&
                           debugger::is_requested_for(function_->name());
  if (sanitizes && is_debugged) {
    fail(ErrorKind::invalid_argument,
         "kernel '{}' cannot run under both the sanitizer and INGOT_DEBUG; choose one",
         function_->name());
  }
  sanitizes_ = sanitizes;
  key_ = {.device = nullptr,
          .shape = {},
          .checked = sanitizes,
          .insight = {.is_debugged = is_debugged}};
  key_.insight.has_lines = profiler::wants_lines() && !key_.is_hosted() &&
                           device_.architecture != protocol::Architecture::metal;
}

void Launcher::choose_pipeline(const protocol::Geometry& geometry, const Arguments& arguments) {
  const bool same_geometry = key_.device != nullptr && geometry == geometry_;
  const bool generates_code = device_.architecture != protocol::Architecture::metal;
  // Our own kernels stay in their bounds and write to no argument that overlaps another. The
  // sanitizer sees to both as it runs, and Apple's GPUs need no help.
  const bool forgives = !function_->is_trusted() && !key_.is_hosted() && generates_code;
  const protocol::Overlaps overlaps = forgives ? arguments.overlaps() : protocol::Overlaps();
  const bool same_resources = !generates_code || have_resources(arguments, key_.resources);
  if (same_geometry && same_resources && byte_slots_ == 0 && arguments.byte_slots() == 0 &&
      overlaps == key_.overlaps) {
    return;
  }
  PipelineKey key{&device_, same_geometry ? key_.shape : device_.backend().launch_shape(geometry)};
  key.checked = key_.checked;
  key.insight = key_.insight;
  key.overlaps = overlaps;
  if (forgives) key.threadgroup = geometry.threadgroup;
  if (!key.is_hosted()) choose_inline_slots(arguments, key);
  if (!same_resources || !key.is_like(key_)) {
    if (generates_code) key.resources = resources_of(arguments);
    pipeline_ = &function_->pipeline(key);
    key_ = std::move(key);
  }
  geometry_ = geometry;
  byte_slots_ = arguments.byte_slots();
}

void Launcher::prepare(const protocol::Geometry& geometry, const Arguments& arguments,
                       Unbound unbound) {
  check(geometry, arguments, unbound);
  reserve(arguments);
  last_.reserve(*pipeline_, arguments);
}

void Launcher::check(const protocol::Geometry& geometry, const Arguments& arguments,
                     Unbound unbound) {
  choose_pipeline(geometry, arguments);
  check_launch(function_->name(), device_, *pipeline_, geometry, arguments, unbound);
}

void Launcher::reserve(const Arguments& arguments) {
  if (const std::size_t room = room_for(*pipeline_, arguments); room > kRoomOnStack) {
    spare_room_.resize(std::max(room, spare_room_.size()));
  }
  ranges_.reserve(arguments.indirect_uses().size());
  const std::size_t staged = staging_bytes(*pipeline_, key_, arguments);
  if (staged > (staging_ ? staging_->size : 0)) {
    staging_ = std::make_unique<Storage>(device_, staged, nullptr);
  }
}

void Launcher::record(Recorder& recorder, const StreamState& stream,
                      const protocol::Geometry& geometry, const Arguments& arguments) const {
  std::vector<std::shared_ptr<const void>> owners = {function_};
  for (const TextureSlot& slot : arguments.textures()) owners.push_back(slot.texture);
  for (const auto& [storage, effect, texture] : arguments.indirect_uses()) {
    if (texture) owners.push_back(texture);
    if (storage->is_placeholder()) {
      fail(ErrorKind::invalid_trace,
           "kernel '{}': a compiled function's inputs and intermediates have no fixed address, so "
           "an argument buffer cannot point to them",
           function_->name());
    }
  }
  ConstantMaker constants(stream, recorder);
  const BoundLaunch bound(*pipeline_, key_, geometry, arguments, ranges_, constants,
                          *std::pmr::get_default_resource());
  recorder.record(to_command(function_->name(), *pipeline_, geometry, bound, stream.findings,
                             std::move(owners)));
}

const Pipeline& Launcher::pipeline_for_memory(const Arguments& arguments) const {
  constexpr std::size_t kHugeBytes = std::size_t{1} << 31;
  PipelineKey key = key_;
  for (const protocol::CheckedVariable& variable : pipeline_->checks->variables) {
    if (!variable.binding) continue;
    const protocol::Binding& binding = pipeline_->bindings[*variable.binding];
    if (binding.overlap_bit() == 0 || binding.is_texture_memory()) continue;
    const Slot& slot = arguments.slot(binding.argument.index);
    if (slot.kind != Slot::Kind::memory) continue;
    key.insight.has_huge_buffers |= slot.size >= kHugeBytes;
    const sanitizer::WrittenBytes* written = slot.storage->watched();
    if (written == nullptr || !variable.usage.has(AccessKind::load)) continue;
    slot.storage->uses().wait_until_finished();
    if (written->find_gap(slot.storage->address() + slot.offset - slot.below,
                          slot.below + slot.size))
      key.insight.unwritten_buffers |= binding.overlap_bit();
  }
  return key.insight == key_.insight ? *pipeline_ : function_->pipeline(key);
}

void Launcher::launch(const StreamState& stream, const protocol::Geometry& geometry,
                      const Arguments& arguments) {
  if (&stream.device != &device_) {
    fail(ErrorKind::device_mismatch, "kernel '{}' was prepared for {}, but the stream is on {}",
         function_->name(), device_.name, stream.device.name);
  }
  Recorder* recorder = recorder_of(stream);
  const bool is_plain = !stream.findings && !stream.track && recorder == nullptr;
  if (!is_plain || !last_.repeat(stream, geometry, arguments))
    launch_anew(stream, recorder, geometry, arguments);
}

void Launcher::launch_anew(const StreamState& stream, Recorder* recorder,
                           const protocol::Geometry& geometry, const Arguments& arguments) {
  last_.forget();
  if (const bool sanitizes = stream.findings != nullptr; sanitizes != sanitizes_)
    choose_tools(sanitizes);
  check(geometry, arguments, Unbound::refused);
  if (key_.checked && !function_->is_trusted())
    stream.findings->add(check_bindings(*pipeline_, geometry, arguments));
  if (pipeline_->ranges_offset != 0) list_declared_ranges(arguments, ranges_);
  if (recorder != nullptr) return record(*recorder, stream, geometry, arguments);
  reserve(arguments);

  alignas(std::max_align_t) std::array<std::byte, kRoomOnStack> stack;
  const std::span room = spare_room_.empty() ? std::span<std::byte>(stack) : spare_room_;
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
  Uploader uploader(stream, staging_.get());
  const Pipeline& pipeline = key_.checked ? pipeline_for_memory(arguments) : *pipeline_;
  BoundLaunch bound(pipeline, key_, geometry, arguments, ranges_, uploader, memory);
  std::pmr::vector<Use> uses(&memory);
  uses.reserve(bound.operands.size() + 1);
  uses.push_back({&pipeline.kernel().uses, Effect::read});
  for (const auto& [storage, offset, effect] : bound.operands) {
    if (storage != nullptr)
      uses.push_back(key_.checked ? storage->checked_use(effect) : storage->use(effect));
  }
  for (std::size_t position = 0; key_.checked && position < bound.arguments.size(); ++position) {
    if (const Storage* storage = bound.operands[position].storage)
      bound.arguments[position].writes = storage->watched();
  }
  stream.timeline.submit(uses, [&](backend::Queue& queue) {
    profiler::time(stream.track, queue, function_->name(), [&] {
      queue.launch({*pipeline.kernel().code, geometry, bound.arguments,
                    bound.block.first(pipeline.argument_block_bytes), bound.threadgroup_bytes,
                    stream.findings});
    });
  });
  last_.remember(pipeline, geometry, arguments, bound);
}

}  // namespace ingot::detail
