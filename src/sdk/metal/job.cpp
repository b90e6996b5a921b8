#include "sdk/metal/job.hpp"

#include <algorithm>
#include <unordered_map>

#include "ingot/array.hpp"

namespace ingot::sdk {
namespace {

constexpr std::size_t kMostInlineBytes = 4096;

/// Binds an argument as Metal does, which forgives more than Ingot's own API.
class Binder {
 public:
  Binder(Batch& batch, const Commands& commands, Dispatch& dispatch, const ArgumentUsage& usage)
      : batch_(batch),
        commands_(commands),
        dispatch_(dispatch),
        usage_(usage),
        index_(usage.argument.index.value_or(0)) {}

  void operator()(const Place& place) const {
    const Buffer& buffer =
        usage_.used ? batch_.acquire(place.memory, usage_.written) : place.memory->buffer();
    const std::size_t offset = std::min(place.offset, place.memory->size());
    if (batch_.stream().sanitizes()) {
      // A kernel may touch the padding, but should be told that it has left the buffer. The first
      // axis leads back to the buffer's start, as negative strides do.
      dispatch_.buffer(
          index_, Array::strided(buffer, DType::uint8, {offset + 1, place.memory->size() - offset},
                                 {-1, 1}, offset));
    } else {
      dispatch_.buffer(index_, buffer, offset);
    }
  }

  void operator()(const InlineBytes& bytes) const {
    bind_bytes(std::span(commands_.bytes).subspan(bytes.offset, bytes.size));
  }

  void operator()(const ThreadgroupLength& length) const {
    dispatch_.threadgroup_memory(index_, std::max(length.bytes, least_bytes()));
  }

  void operator()(const std::shared_ptr<const Image>& image) const {
    dispatch_.texture(index_, batch_.acquire(*image, usage_.written));
  }

  void operator()(const Sampler& sampler) const { dispatch_.sampler(index_, sampler); }

  /// Kernels often leave an argument alone under a condition that only the host knows.
  void operator()(std::monostate /*unbound*/) const {
    switch (usage_.argument.kind) {
      case ArgumentKind::threadgroup: return (*this)(ThreadgroupLength{0});
      case ArgumentKind::sampler: return (*this)(Sampler());
      case ArgumentKind::texture: return bind_blank_texture();
      default:
        if (usage_.argument.reference) return bind_bytes({});
        dispatch_.null_buffer(index_);
    }
  }

 private:
  [[nodiscard]] std::size_t least_bytes() const {
    return usage_.argument.reference ? usage_.argument.element_bytes : 0;
  }

  void bind_bytes(std::span<const std::byte> bytes) const {
    std::vector<std::byte> padded;
    if (bytes.size() < least_bytes()) {
      padded.assign(bytes.begin(), bytes.end());
      padded.resize(least_bytes());
      bytes = padded;
    }
    if (usage_.written || bytes.size() > kMostInlineBytes) {
      dispatch_.buffer(index_,
                       array_from_bytes(batch_.stream(), bytes, {bytes.size()}, DType::uint8));
    } else {
      dispatch_.bytes(index_, bytes);
    }
  }

  void bind_blank_texture() const {
    const ArgumentInfo& argument = usage_.argument;
    TextureDescriptor blank{.type = argument.texture_type.value_or(TextureType::texture2d),
                            .format = PixelFormat::rgba32float};
    if (argument.scalar == DType::int32 || argument.scalar == DType::int16) {
      blank.format = PixelFormat::rgba32sint;
    } else if (argument.scalar == DType::uint32 || argument.scalar == DType::uint16) {
      blank.format = PixelFormat::rgba32uint;
    } else if (argument.type.find("depth") != std::string::npos) {
      blank.format = PixelFormat::depth32float;
    }
    dispatch_.texture(index_, Texture(batch_.stream(), blank));
  }

  Batch& batch_;
  const Commands& commands_;
  Dispatch& dispatch_;
  const ArgumentUsage& usage_;
  std::uint32_t index_;
};

class Player {
 public:
  Player(Batch& batch, const Commands& commands) : batch_(batch), commands_(commands) {}

  void play(const DispatchStep& step) {
    const auto prepared = plans_.find(step.function.native_handle());
    std::optional<Dispatch> first;
    Dispatch& dispatch =
        prepared != plans_.end() ? prepared->second.bindings() : first.emplace(Threads(1), 1);
    bind(dispatch, step);
    if (const auto* counts = std::get_if<Place>(&step.grid)) {
      step.function.dispatch_indirect(
          batch_.stream(), dispatch.rebind(Threadgroups(1), step.threadgroup),
          Array(batch_.acquire(counts->memory, false), DType::uint32, {3}, counts->offset));
      return;
    }
    if (const auto* threads = std::get_if<Threads>(&step.grid)) {
      dispatch.rebind(*threads, step.threadgroup);
    } else {
      dispatch.rebind(std::get<Threadgroups>(step.grid), step.threadgroup);
    }
    if (step.is_beside_last) batch_.stream().overlap_next_dispatch();
    if (!first) return prepared->second.dispatch(batch_.stream());
    plans_
        .emplace(step.function.native_handle(),
                 step.function.prepare(batch_.stream().device(), std::move(*first)))
        .first->second.dispatch(batch_.stream());
  }

 private:
  void bind(Dispatch& dispatch, const DispatchStep& step) {
    std::size_t position = step.first_binding;
    for (const ArgumentUsage& usage : step.function.usage().arguments) {
      std::visit(Binder(batch_, commands_, dispatch, usage), commands_.bindings[position++]);
    }
    dispatch.clear_uses();
    if (step.uses) declare(dispatch, *step.uses);
    declare(dispatch, commands_.resident);
  }

  void declare(Dispatch& dispatch, const IndirectUses& uses) {
    for (const auto& [memory, image, writes] : uses) {
      const Usage usage = writes ? Usage::write : Usage::read;
      if (memory) {
        dispatch.use(batch_.acquire(memory, writes), usage);
      } else {
        dispatch.use(batch_.acquire(*image, writes), usage);
      }
    }
  }

  Batch& batch_;
  const Commands& commands_;
  /// A plan keeps its buffers alive, so none lasts beyond the batch.
  std::unordered_map<std::uintptr_t, PreparedDispatch> plans_;
};

}  // namespace

void enqueue_steps(Batch& batch, const Commands& commands, std::size_t first, std::size_t end) {
  Player player(batch, commands);
  batch.stream().dispatch_together([&] {
    for (const Step& step : std::span(commands.steps).subspan(first, end - first)) {
      if (const auto* dispatch = std::get_if<DispatchStep>(&step)) {
        player.play(*dispatch);
      } else {
        std::get<WorkStep>(step)(batch);
      }
    }
  });
}

}  // namespace ingot::sdk
