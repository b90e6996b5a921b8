#include "kernels/bound_launch.hpp"

#include <array>
#include <utility>

#include "kernels/argument_checks.hpp"
#include "kernels/resource_checks.hpp"
#include "support/access.hpp"

namespace ingot::detail {

namespace {

using backend::BoundArgument;
using protocol::Binding;
using Kind = BoundArgument::Kind;

bool travels_inline(const Pipeline& pipeline, const PipelineKey& key, const Binding& binding) {
  if (binding.is_descriptor()) return !pipeline.is_hosted;
  return pipeline.has_inline_slots && key.inline_capacity[binding.argument.index] != 0;
}

class Binder {
 public:
  Binder(BoundLaunch& launch, const Pipeline& pipeline, const PipelineKey& key,
         const Arguments& given, Stager& stager)
      : launch_(launch), pipeline_(pipeline), key_(key), given_(given), stager_(stager) {}

  void bind(const Binding& binding) {
    const protocol::Argument& argument = binding.argument;
    if (argument.kind == protocol::ArgumentKind::sampler) return bind_sampler(binding);
    if (argument.kind == protocol::ArgumentKind::texture) return bind_texture(binding);
    const Slot& slot = given_.slot(argument.index);
    if (binding.is_descriptor()) return describe_tensor(binding, slot);
    if (slot.kind == Slot::Kind::memory) return bind_buffer(binding, slot);
    if (slot.kind == Slot::Kind::bytes) return bind_bytes(binding, slot.data, slot.size);
    if (slot.kind == Slot::Kind::null && !pipeline_.is_hosted) {
      launch_.block.put_memory(add({.kind = Kind::buffer, .binding = &binding}, {}));
    }
  }

  void bind_threadgroup_memory(const Binding& binding, std::uint32_t offset) {
    const std::uint32_t length = given_.threadgroup_memory(binding.argument.index).value_or(0);
    if (binding.bounds_offset != 0) launch_.block.put(binding.bounds_offset, length);
    if (binding.used) launch_.block.put(binding.offset, offset);
    if (!binding.used && !pipeline_.is_hosted) return;
    add({.kind = Kind::threadgroup_memory, .binding = &binding, .size = length}, {});
  }

  void bind_indirect(const IndirectUse& use) {
    const std::size_t offset = use.texture ? use.texture->offset : 0;
    add({.kind = Kind::indirect,
         .size = use.texture ? use.texture->size : use.storage->size,
         .texture = use.texture ? &use.texture->image : nullptr},
        {use.storage, offset, use.effect});
  }

 private:
  [[nodiscard]] std::uint32_t position_of(const Binding& binding) const {
    return &binding - pipeline_.bindings.data();
  }

  BoundArgument& add(const BoundArgument& argument, const Operand& memory) {
    launch_.operands.push_back(memory);
    BoundArgument& added = launch_.arguments.emplace_back(argument);
    if (argument.binding != nullptr) added.position = position_of(*argument.binding);
    if (const Storage* storage = memory.storage) {
      added.is_written = memory.effect == Effect::write;
      added.address = storage->address() + memory.offset;
      added.storage_below = memory.offset - storage->first_input_byte.value_or(0);
      added.storage_above = storage->size - memory.offset;
    }
    return added;
  }

  /// Null if the memory is on another device, which only an unused argument's may be.
  BoundArgument* add_memory(const BoundArgument& argument, const Storage& storage,
                            std::size_t offset) {
    const Binding& binding = *argument.binding;
    if (&storage.device != key_.device) return nullptr;
    const bool writes =
        pipeline_.is_hosted ? pipeline_.hosted_writes[position_of(binding)] : binding.written;
    BoundArgument& added = add(argument, {&storage, offset, writes ? Effect::write : Effect::read});
    if (binding.used) launch_.block.put_memory(added);
    return &added;
  }

  void bind_buffer(const Binding& binding, const Slot& slot) {
    BoundArgument* added =
        add_memory({.kind = binding.argument.tensor ? Kind::tensor : Kind::buffer,
                    .binding = &binding,
                    .size = slot.size,
                    .below = slot.below},
                   *slot.storage, slot.offset);
    if (added == nullptr || !pipeline_.is_hosted) return;
    if (const auto array = slot.strided_view.lock()) {
      const std::span lengths = array->shape.lengths();
      const auto view = std::make_shared<backend::StridedView>(backend::StridedView{
          {lengths.begin(), lengths.end()}, array->strides, size_of(array->dtype)});
      added->view = view.get();
      launch_.held.push_back(view);
    }
  }

  /// `bytes` may be padded beyond the `size` that was given.
  void bind_bytes(const Binding& binding, std::span<const std::byte> bytes, std::size_t size) {
    if (travels_inline(pipeline_, key_, binding)) {
      launch_.block.put_bytes(binding.offset, bytes);
      if (binding.is_descriptor()) return;
      add({.kind = Kind::bytes, .binding = &binding, .size = bytes.size()}, {});
      return;
    }
    BoundArgument& added =
        add({.kind = Kind::buffer, .binding = &binding, .size = size}, stager_.stage(bytes));
    added.storage_below = 0;
    added.storage_above = bytes.size();
    if (!pipeline_.is_hosted) launch_.block.put_memory(added);
  }

  void bind_descriptor(const Binding& binding, const void* descriptor) {
    bind_bytes(binding, {static_cast<const std::byte*>(descriptor), binding.descriptor_bytes},
               binding.descriptor_bytes);
  }

  void bind_texture(const Binding& binding) {
    const TextureSlot* slot = given_.texture(binding.argument.index);
    if (slot == nullptr) return;
    const TextureState& texture = *slot->texture;
    if (binding.is_descriptor()) return bind_descriptor(binding, &texture.image.layout);
    add_memory({.kind = Kind::texture,
                .binding = &binding,
                .size = texture.size,
                .texture = &texture.image},
               state_of(texture.buffer), texture.offset);
  }

  void bind_sampler(const Binding& binding) {
    const SamplerSlot* slot = given_.sampler(binding.argument.index);
    if (slot == nullptr) return;
    bind_descriptor(binding, &slot->bits);
    // Checked code takes the descriptor alone, as a buffer.
    if (!pipeline_.is_hosted)
      add({.kind = Kind::sampler, .binding = &binding, .address = slot->bits}, {});
  }

  void describe_tensor(const Binding& binding, const Slot& slot) {
    const protocol::TensorSignature& tensor = binding.argument.tensor.value();
    const std::size_t rank = tensor.extents.size();
    if (slot.shaped == nullptr || slot.shaped->shape.rank() != rank) return;
    std::array<std::int64_t, 2 * protocol::kMaxTensorRank> words{};
    for (std::size_t dimension = 0; dimension < rank; ++dimension) {
      const auto [extent, stride] = tensor_axis(tensor, *slot.shaped, dimension);
      words[dimension] = extent;
      words[rank + dimension] = stride;
    }
    bind_descriptor(binding, words.data());
  }

  BoundLaunch& launch_;
  const Pipeline& pipeline_;
  const PipelineKey& key_;
  const Arguments& given_;
  Stager& stager_;
};

struct RecordedLaunch {
  const Pipeline* pipeline;
  protocol::Geometry geometry;
  std::vector<BoundArgument> arguments;
  std::vector<std::size_t> addressed;  ///< The argument of each operand, as far as they have one.
  std::vector<std::byte> bytes;
  std::uint32_t threadgroup_bytes;
  std::shared_ptr<backend::Observer> observer;
  std::vector<std::shared_ptr<const void>> owners;

  void operator()(backend::Queue& queue, Addresses addresses) const {
    // A graph is replayed launch by launch on the CPU, where that should allocate nothing.
    std::array<std::byte, 32 * sizeof(BoundArgument)> room;
    std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
    std::pmr::vector<BoundArgument> placed(arguments.begin(), arguments.end(), &memory);
    ArgumentBlock block;
    block.put_bytes(0, bytes);
    for (std::size_t operand = 0; operand < addressed.size(); ++operand) {
      BoundArgument& argument = placed[addressed[operand]];
      argument.address = addresses[operand];
      if (argument.binding != nullptr && !pipeline->is_hosted) block.put_memory(argument);
    }
    queue.launch({*pipeline->kernel().code, geometry, placed, block.first(bytes.size()),
                  threadgroup_bytes, observer});
  }
};

}  // namespace

BoundLaunch::BoundLaunch(const Pipeline& pipeline, const PipelineKey& key,
                         const protocol::Geometry& geometry, const Arguments& given,
                         std::span<const protocol::DeclaredRange> ranges, Stager& stager,
                         std::pmr::memory_resource& memory)
    : arguments(&memory), operands(&memory) {
  arguments.reserve(capacity(pipeline, given));
  operands.reserve(capacity(pipeline, given));
  Binder binder(*this, pipeline, key, given, stager);
  block.clear(pipeline.argument_block_bytes);
  block.put(0, geometry);
  for (const Binding& binding : pipeline.bindings) {
    if (binding.argument.kind == protocol::ArgumentKind::threadgroup) continue;
    if (binding.used || pipeline.is_hosted) binder.bind(binding);
  }
  threadgroup_bytes = lay_out_threadgroup_memory(pipeline, given,
                                                 [&](const Binding& binding, std::uint32_t offset) {
                                                   binder.bind_threadgroup_memory(binding, offset);
                                                 });
  for (const IndirectUse& use : given.indirect_uses()) binder.bind_indirect(use);
  if (pipeline.ranges_offset == 0) return;
  protocol::RangeTable table{0, ranges.size()};
  if (!ranges.empty()) {
    const Operand& staged = operands.emplace_back(stager.stage(std::as_bytes(ranges)));
    table.address = staged.storage->address() + staged.offset;
  }
  block.put(pipeline.ranges_offset, table);
}

Command to_command(std::string name, const Pipeline& pipeline, const protocol::Geometry& geometry,
                   const BoundLaunch& launch, std::shared_ptr<backend::Observer> observer,
                   std::vector<std::shared_ptr<const void>> owners) {
  const std::span bytes = launch.block.first(pipeline.argument_block_bytes);
  owners.insert(owners.end(), launch.held.begin(), launch.held.end());
  RecordedLaunch recorded{.pipeline = &pipeline,
                          .geometry = geometry,
                          .arguments = {launch.arguments.begin(), launch.arguments.end()},
                          .addressed = {},
                          .bytes = {bytes.begin(), bytes.end()},
                          .threadgroup_bytes = launch.threadgroup_bytes,
                          .observer = std::move(observer),
                          .owners = std::move(owners)};
  std::vector<Operand> operands;
  for (std::size_t position = 0; position < launch.operands.size(); ++position) {
    if (launch.operands[position].storage == nullptr) continue;
    operands.push_back(launch.operands[position]);
    if (position < launch.arguments.size()) recorded.addressed.push_back(position);
  }
  return {std::move(name), std::move(operands), std::move(recorded)};
}

std::size_t staging_bytes(const Pipeline& pipeline, const PipelineKey& key,
                          const Arguments& arguments) {
  const std::size_t ranges = pipeline.ranges_offset != 0 ? arguments.indirect_uses().size() : 0;
  std::size_t bytes = round_up(ranges * sizeof(protocol::DeclaredRange), kStagingAlignment);
  if (arguments.byte_slots() == 0 && !pipeline.is_hosted) return bytes;
  for (const Binding& binding : pipeline.bindings) {
    const bool is_bytes = (binding.overlap_bit() & arguments.byte_slots()) != 0;
    if ((!is_bytes && !binding.is_descriptor()) || travels_inline(pipeline, key, binding)) continue;
    // Bytes may grow to the limit without a new pipeline, and a plan must not allocate then.
    if (binding.used || pipeline.is_hosted) {
      bytes += is_bytes ? protocol::kMaxInlineBytes : kStagingAlignment;
    }
  }
  return bytes;
}

}  // namespace ingot::detail
