#include "kernels/last_launch.hpp"

#include <algorithm>

namespace ingot::detail {

using Kind = backend::BoundArgument::Kind;

LastLaunch::Seen LastLaunch::Seen::of(const Slot& slot) {
  Seen seen{slot.kind, slot.broadcast, slot.storage, slot.offset, slot.size, slot.below};
  if (slot.storage != nullptr) {
    seen.device = &slot.storage->device;
    seen.address = slot.storage->address();
    seen.storage_size = slot.storage->size;
  }
  return seen;
}

void LastLaunch::reserve(const Pipeline& pipeline, const Arguments& arguments) {
  const std::size_t count = BoundLaunch::capacity(pipeline, arguments);
  arguments_.reserve(count);
  slots_.reserve(count);
  uses_.reserve(count);
  block_.reserve(pipeline.argument_block_bytes);
}

void LastLaunch::remember(const Pipeline& pipeline, const protocol::Geometry& geometry,
                          const Arguments& arguments, const BoundLaunch& bound) {
  forget();
  if (pipeline.is_hosted || pipeline.ranges_offset != 0 || !arguments.textures().empty() ||
      bound.arguments.size() >= uses_.capacity() ||
      pipeline.argument_block_bytes > block_.capacity()) {
    return;
  }
  slots_.clear();
  for (const backend::BoundArgument& argument : bound.arguments) {
    if (argument.kind != Kind::buffer && argument.kind != Kind::bytes) return;
    const Slot& slot = arguments.slot(argument.binding->argument.index);
    // Bytes that are bound as a buffer were staged.
    if ((slot.kind == Slot::Kind::bytes) != (argument.kind == Kind::bytes)) return;
    slots_.push_back(Seen::of(slot));
  }
  const std::span block = bound.block.first(pipeline.argument_block_bytes);
  arguments_.assign(bound.arguments.begin(), bound.arguments.end());
  block_.assign(block.begin(), block.end());
  geometry_ = geometry;
  if (bound.threadgroup_bytes == 0) pipeline_ = &pipeline;
}

bool LastLaunch::repeat(const StreamState& stream, const protocol::Geometry& geometry,
                        const Arguments& arguments) {
  if (pipeline_ == nullptr || geometry != geometry_ || !arguments.indirect_uses().empty())
    return false;
  uses_.assign(1, {&pipeline_->kernel().uses, Effect::read});
  for (std::size_t position = 0; position < arguments_.size(); ++position) {
    const protocol::Binding& binding = *arguments_[position].binding;
    const Slot& slot = arguments.slot(binding.argument.index);
    if (Seen::of(slot) != slots_[position]) return false;
    if (slot.kind == Slot::Kind::bytes) {
      std::ranges::copy(slot.data, &block_[binding.offset]);
    } else if (slot.storage != nullptr) {
      if (binding.written && slot.storage->is_read_only()) return false;
      uses_.push_back(slot.storage->use(binding.written ? Effect::write : Effect::read));
    }
  }
  stream.timeline.submit(uses_, [&](backend::Queue& queue) {
    queue.launch({*pipeline_->kernel().code, geometry, arguments_, block_, 0});
  });
  return true;
}

}  // namespace ingot::detail
