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
              [](Self self, Id buffer, NSUInteger usage) {
                require(usage >= 1 && usage <= 3, "a usage is neither reading nor writing");
                self.uses.push_back({Strong<Buffer>(buffer), usage != 1});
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
