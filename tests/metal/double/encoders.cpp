#include <algorithm>
#include <cstring>

#include "classes.hpp"

namespace metal_double {
namespace {

struct Encoder : Body {
  explicit Encoder(Id owner) : command_buffer(owner) {
    command_buffer->require_open_to_encoders();
    command_buffer->has_encoder = true;
  }
  ~Encoder() override { require(has_ended, "an encoder was left open"); }

  void require_open() const { require(!has_ended, "an encoder was used after its end"); }
  void end() {
    require_open();
    has_ended = true;
    command_buffer->has_encoder = false;
  }

  Strong<CommandBuffer> command_buffer;
  bool has_ended = false;
};

struct BlitEncoder : Encoder {
  static constexpr const char* kClass = "MTLBlitCommandEncoder";
  using Encoder::Encoder;

  Strong<Buffer> checked(Id id, NSUInteger offset, NSUInteger length) const {
    require_open();
    const Strong<Buffer> buffer(id);
    require(length > 0 && offset + length <= buffer->length,
            "a blit is empty, or leaves its buffer");
    require(offset % 4 == 0 && length % 4 == 0, "on macOS, a blit moves whole words");
    return buffer;
  }

  struct Rows {
    Id buffer;
    NSUInteger offset, row_bytes, image_bytes;
  };

  void transfer(bool to_texture, Rows rows, Id id, NSUInteger slice, NSUInteger level,
                MTLSize size) const {
    require_open();
    const Strong<Buffer> buffer(rows.buffer);
    const Strong<Texture> texture(id);
    const ingot::Array texels = texture->on_cpu.texels(level);
    const std::span lengths = texels.shape().lengths();
    const std::size_t row = lengths.back() * size_of(texels.dtype()) * size.width;
    require(std::cmp_equal(lengths[lengths.size() - 2], size.width) && rows.row_bytes >= row,
            "a blit does not move whole rows of its texture");
    command_buffer->add({{buffer, !to_texture}}, [=] {
      auto* own = reinterpret_cast<std::byte*>(texels.native_handle()) + slice * size.height * row;
      for (NSUInteger line = 0; line < size.depth * size.height; ++line, own += row) {
        std::byte* other = buffer->gpu_view + rows.offset + line / size.height * rows.image_bytes +
                           line % size.height * rows.row_bytes;
        std::memcpy(to_texture ? own : other, to_texture ? other : own, row);
      }
    });
  }
};

/// Unlike Metal's, it forgets its bindings at each dispatch, so nothing can work by a stale one.
struct ComputeEncoder : Encoder {
  static constexpr const char* kClass = "MTLComputeCommandEncoder";
  using Encoder::Encoder;

  ingot::Dispatch& at(NSUInteger index) {
    require_open();
    require(index < 31, "an index is beyond Metal's slots");
    return bindings;
  }

  void dispatch(auto grid, MTLSize group) {
    require_open();
    require(pipeline.id() != nullptr, "a dispatch has no pipeline");
    require(group.width * group.height * group.depth <= pipeline->most_threads,
            "a threadgroup is above its pipeline's limit");
    bindings.rebind(grid, {group.width, group.height, group.depth});
    for (const auto& [index, buffer] : std::exchange(slots, {})) {
      uses.push_back({buffer, may_write(index)});
    }
    command_buffer->add(std::exchange(uses, {}), [held = std::exchange(pipeline, {}),
                                                  launch = std::exchange(bindings, unbound())] {
      held->function.dispatch(cpu_stream(), launch);
      cpu_stream().synchronize();
    });
  }

  [[nodiscard]] bool may_write(NSUInteger index) const {
    return std::ranges::any_of(
        pipeline->function.info().arguments, [&](const ingot::ArgumentInfo& argument) {
          return argument.kind == ingot::ArgumentKind::device && argument.writable &&
                 argument.index.value_or(index) == index;
        });
  }

  static ingot::Dispatch unbound() { return {ingot::Threads(1), 1}; }

  Strong<Pipeline> pipeline;
  ingot::Dispatch bindings = unbound();
  std::map<NSUInteger, Strong<Buffer>> slots;
  std::vector<Use> uses;
};

void define_blits() {
  Define<BlitEncoder>()
      .method("endEncoding", [](BlitEncoder& self) { self.end(); })
      .method(
          "copyFromBuffer:sourceOffset:sourceBytesPerRow:sourceBytesPerImage:sourceSize:"
          "toTexture:destinationSlice:destinationLevel:destinationOrigin:",
          [](BlitEncoder& self, Id buffer, NSUInteger offset, NSUInteger row_bytes,
             NSUInteger image_bytes, MTLSize size, Id texture, NSUInteger slice, NSUInteger level,
             MTLSize /*origin*/) {
            self.transfer(true, {buffer, offset, row_bytes, image_bytes}, texture, slice, level,
                          size);
          })
      .method(
          "copyFromTexture:sourceSlice:sourceLevel:sourceOrigin:sourceSize:toBuffer:"
          "destinationOffset:destinationBytesPerRow:destinationBytesPerImage:",
          [](BlitEncoder& self, Id texture, NSUInteger slice, NSUInteger level, MTLSize /*origin*/,
             MTLSize size, Id buffer, NSUInteger offset, NSUInteger row_bytes,
             NSUInteger image_bytes) {
            self.transfer(false, {buffer, offset, row_bytes, image_bytes}, texture, slice, level,
                          size);
          })
      .method("fillBuffer:range:value:",
              [](BlitEncoder& self, Id id, NSRange range, unsigned char value) {
                const Strong<Buffer> to = self.checked(id, range.location, range.length);
                self.command_buffer->add({{to, true}}, [=] {
                  std::memset(to->gpu_view + range.location, value, range.length);
                });
              })
      .method("copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:",
              [](BlitEncoder& self, Id source, NSUInteger source_offset, Id destination,
                 NSUInteger offset, NSUInteger size) {
                const Strong<Buffer> from = self.checked(source, source_offset, size);
                const Strong<Buffer> to = self.checked(destination, offset, size);
                self.command_buffer->add({{from}, {to, true}}, [=] {
                  std::memcpy(to->gpu_view + offset, from->gpu_view + source_offset, size);
                });
              });
}

void define_dispatches() {
  using Self = ComputeEncoder&;
  Define<ComputeEncoder>()
      .method("endEncoding", [](Self self) { self.end(); })
      .method("setComputePipelineState:",
              [](Self self, Id pipeline) { self.pipeline = Strong<Pipeline>(pipeline); })
      .method("setBuffer:offset:atIndex:",
              [](Self self, Id id, NSUInteger offset, NSUInteger index) {
                if (id == nullptr) {
                  self.at(index).null_buffer(index);
                  return;
                }
                const Strong<Buffer>& buffer = self.slots[index] = Strong<Buffer>(id);
                require(offset < buffer->length, "an offset is outside its buffer");
                self.at(index).buffer(index, *buffer->on_cpu, offset);
              })
      .method("setBytes:length:atIndex:",
              [](Self self, const void* bytes, NSUInteger length, NSUInteger index) {
                require(length > 0 && length <= 4096, "setBytes takes 1 to 4096 bytes");
                self.at(index).bytes(index, {static_cast<const std::byte*>(bytes), length});
              })
      .method("setThreadgroupMemoryLength:atIndex:",
              [](Self self, NSUInteger length, NSUInteger index) {
                require(length % 16 == 0, "a length of threadgroup memory is not a multiple of 16");
                self.at(index).threadgroup_memory(index, length);
              })
      .method("useResource:usage:",
              [](Self self, Id resource, NSUInteger usage) {
                require(usage >= 1 && usage <= 3, "a usage is neither reading nor writing");
                if (!is_a<Texture>(resource)) {
                  return self.uses.push_back({Strong<Buffer>(resource), usage != 1});
                }
                const Texture& texture = body_of<Texture>(resource);
                self.bindings.use(texture.on_cpu,
                                  usage == 1 ? ingot::Usage::read : ingot::Usage::write);
                if (texture.buffer.id() != nullptr)
                  self.uses.push_back({texture.buffer, usage != 1});
              })
      .method("setTexture:atIndex:",
              [](Self self, Id id, NSUInteger index) {
                const Texture& texture = body_of<Texture>(id);
                self.bindings.texture(index, texture.on_cpu);
                const bool writes =
                    texture.on_cpu.descriptor().access != ingot::TextureAccess::read;
                if (texture.buffer.id() != nullptr) self.uses.push_back({texture.buffer, writes});
              })
      .method("setSamplerState:atIndex:",
              [](Self self, Id id, NSUInteger index) {
                self.bindings.sampler(index, body_of<SamplerState>(id).sampler);
              })
      .method("dispatchThreads:threadsPerThreadgroup:",
              [](Self self, MTLSize grid, MTLSize group) {
                self.dispatch(ingot::Threads(grid.width, grid.height, grid.depth), group);
              })
      .method("dispatchThreadgroups:threadsPerThreadgroup:",
              [](Self self, MTLSize grid, MTLSize group) {
                self.dispatch(ingot::Threadgroups(grid.width, grid.height, grid.depth), group);
              });
}

}  // namespace

Id make_compute_encoder(Id command_buffer) { return make<ComputeEncoder>(command_buffer); }
Id make_blit_encoder(Id command_buffer) { return make<BlitEncoder>(command_buffer); }

void define_encoders() {
  define_blits();
  define_dispatches();
}

}  // namespace metal_double
