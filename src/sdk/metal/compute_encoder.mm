#include "sdk/metal/dispatch_checks.hpp"
#include "sdk/metal/objects.hpp"

using namespace ingot;
using namespace ingot::sdk;

namespace {

Size size_from(MTLSize size) { return {size.width, size.height, size.depth}; }

}  // namespace

@implementation IngotMTLComputeCommandEncoder {
  IngotMTLComputePipelineState* pipeline_;
  std::array<Binding, 31> buffers_;
  std::array<std::size_t, 31> buffer_starts_;  ///< Where each offset counts from.
  std::array<Binding, 31> threadgroup_memory_;
  std::vector<Binding> textures_;
  std::vector<Binding> samplers_;
  /// Dispatches share the list until it changes.
  std::shared_ptr<IndirectUses> uses_;
  bool hasUnorderedDispatch_;
}

- (void)setComputePipelineState:(id<MTLComputePipelineState>)pipeline {
  expect(pipeline != nil, "setComputePipelineState: the pipeline is nil");
  pipeline_ = as<IngotMTLComputePipelineState>(pipeline);
}

- (bool)hasIndex:(NSUInteger)index below:(NSUInteger)count for:(SEL)selector {
  [self commands];
  if (index >= count)
    [owner_ failWith:fmt::format("{} the index is {}, but must be below {}", sel_getName(selector),
                                 index, count)];
  return index < count;
}

- (void)setBytes:(const void*)bytes length:(NSUInteger)length atIndex:(NSUInteger)index {
  if (![self hasIndex:index below:buffers_.size() for:_cmd]) return;
  expect(length <= 4096, "setBytes: {} bytes are above the limit of 4096; bind a buffer", length);
  std::vector<std::byte>& all = self.commands.bytes;
  if (!expect(bytes != nullptr || length == 0, "setBytes: the pointer is null")) length = 0;
  buffers_[index] = InlineBytes{all.size(), length};
  buffer_starts_[index] = all.size();
  all.insert(all.end(), static_cast<const std::byte*>(bytes),
             static_cast<const std::byte*>(bytes) + length);
}

- (void)setBuffer:(id<MTLBuffer>)given offset:(NSUInteger)offset atIndex:(NSUInteger)index {
  if (![self hasIndex:index below:buffers_.size() for:_cmd]) return;
  IngotMTLBuffer* buffer = as<IngotMTLBuffer>(given);
  if (buffer == nil) {
    buffers_[index] = {};
    return;
  }
  expect(offset < buffer->length_,
         "setBuffer: offset {} at index {} is beyond the buffer's {} bytes", offset, index,
         buffer->length_);
  buffers_[index] = place_in(buffer, offset);
  buffer_starts_[index] = buffer->place_.offset;
}

- (void)setBufferOffset:(NSUInteger)offset atIndex:(NSUInteger)index {
  if (![self hasIndex:index below:buffers_.size() for:_cmd]) return;
  const std::size_t start = buffer_starts_[index] + offset;
  auto* bytes = std::get_if<InlineBytes>(&buffers_[index]);
  if (auto* place = std::get_if<Place>(&buffers_[index])) {
    place->offset = start;
  } else if (bytes != nullptr && start >= offset && start <= bytes->offset + bytes->size) {
    *bytes = {start, bytes->offset + bytes->size - start};
  } else {
    [owner_ failWith:fmt::format("setBufferOffset: nothing at index {} has an offset {}", index,
                                 offset)];
  }
}

- (void)setTexture:(id<MTLTexture>)texture atIndex:(NSUInteger)index {
  if (![self hasIndex:index below:128 for:_cmd]) return;
  textures_.resize(std::max(textures_.size(), index + 1));
  textures_[index] = texture != nil ? Binding(as<IngotMTLTexture>(texture)->image_) : Binding();
}

- (void)setSamplerState:(id<MTLSamplerState>)sampler atIndex:(NSUInteger)index {
  if (![self hasIndex:index below:16 for:_cmd]) return;
  samplers_.resize(std::max(samplers_.size(), index + 1));
  samplers_[index] =
      sampler != nil ? Binding(as<IngotMTLSamplerState>(sampler)->sampler_) : Binding();
}

INGOT_RANGE_SETTERS

- (void)setThreadgroupMemoryLength:(NSUInteger)length atIndex:(NSUInteger)index {
  if (![self hasIndex:index below:threadgroup_memory_.size() for:_cmd]) return;
  expect(length % 16 == 0, "setThreadgroupMemoryLength: {} is not a multiple of 16", length);
  threadgroup_memory_[index] = ThreadgroupLength{length};
}

- (IndirectUses&)changeUses {
  if (uses_.use_count() != 1)
    uses_ = std::make_shared<IndirectUses>(uses_ ? *uses_ : IndirectUses());
  return *uses_;
}

- (void)addUse:(IndirectUse)use {
  const auto is_same = [&](const IndirectUse& each) {
    return each.memory == use.memory && each.image == use.image && each.writes >= use.writes;
  };
  if (!uses_ || std::ranges::none_of(*uses_, is_same)) [self changeUses].push_back(std::move(use));
}

- (void)useResource:(id<MTLResource>)resource usage:(MTLResourceUsage)usage {
  if (!expect(resource != nil, "useResource: the resource is nil")) return;
  IndirectUse use = as<IngotMTLResource>(resource).asUse;
  use.writes = (usage & MTLResourceUsageWrite) != 0;
  if (validates()) {
    // It holds for the whole encoder, and says nothing of which dispatch does what.
    Access access = use.memory ? access_to(as<IngotMTLBuffer>(resource)->place_, use.writes,
                                           "an argument buffer")
                               : access_to(*use.image, use.writes, "an argument buffer");
    self.commands.passes.back().declare(std::move(access), self.commands.steps.size());
  }
  [self addUse:std::move(use)];
}

- (void)useResources:(const id<MTLResource>[])resources
               count:(NSUInteger)count
               usage:(MTLResourceUsage)usage {
  for (NSUInteger each = 0; each < count; ++each) [self useResource:resources[each] usage:usage];
}

- (void)useHeap:(id<MTLHeap>)heap {
  IndirectUses members;
  [as<IngotMTLHeap>(heap) listUses:members];
  for (IndirectUse& use : members) [self addUse:std::move(use)];
}

- (void)useHeaps:(const id<MTLHeap>[])heaps count:(NSUInteger)count {
  for (NSUInteger each = 0; each < count; ++each) [self useHeap:heaps[each]];
}

- (const Binding&)bindingFor:(const ArgumentInfo&)argument {
  static const Binding unbound;
  const std::uint32_t index = argument.index.value_or(0);
  switch (argument.kind) {
    case ArgumentKind::threadgroup: return threadgroup_memory_[index];
    case ArgumentKind::texture: return index < textures_.size() ? textures_[index] : unbound;
    case ArgumentKind::sampler: return index < samplers_.size() ? samplers_[index] : unbound;
    default: return buffers_[index];
  }
}

- (void)dispatch:(DispatchStep::Grid)grid isEmpty:(bool)isEmpty threadgroup:(MTLSize)threadgroup {
  Commands& commands = self.commands;
  if (pipeline_ == nil) return [owner_ failWith:"a dispatch has no pipeline state"];
  const Function& function = *pipeline_->function_;
  const auto [width, height, depth] = threadgroup;
  if (std::max({width, height, depth}) > pipeline_->most_threads_ ||
      width * height * depth > pipeline_->most_threads_) {
    return [owner_
        failWith:fmt::format("kernel '{}' allows {} threads per threadgroup, not {}x{}x{}",
                             function.name(), pipeline_->most_threads_, width, height, depth)];
  }
  if (!expect(!isEmpty && width * height * depth != 0,
              "kernel '{}': the grid or the threadgroup is empty", function.name()))
    return;
  DispatchStep step{
      function, std::move(grid),      size_from(threadgroup), commands.bindings.size(),
      uses_,    hasUnorderedDispatch_};
  hasUnorderedDispatch_ = self.dispatchType == MTLDispatchTypeConcurrent;
  for (const ArgumentUsage& usage : pipeline_->usage_->arguments)
    commands.bindings.push_back([self bindingFor:usage.argument]);
  if (validates()) {
    const std::span bindings = std::span(commands.bindings).subspan(step.first_binding);
    commands.passes.back().add(check_dispatch(step, bindings), commands.steps.size());
    for (const Binding& binding : bindings) {
      if (const auto* place = std::get_if<Place>(&binding)) [owner_ noteUseOf:place->memory];
    }
  }
  commands.steps.emplace_back(std::move(step));
}

- (void)dispatchThreadgroups:(MTLSize)grid threadsPerThreadgroup:(MTLSize)threadgroup {
  [self dispatch:Threadgroups(size_from(grid))
          isEmpty:std::min({grid.width, grid.height, grid.depth}) == 0
      threadgroup:threadgroup];
}

- (void)dispatchThreads:(MTLSize)grid threadsPerThreadgroup:(MTLSize)threadgroup {
  [self dispatch:Threads(size_from(grid))
          isEmpty:std::min({grid.width, grid.height, grid.depth}) == 0
      threadgroup:threadgroup];
}

- (void)dispatchThreadgroupsWithIndirectBuffer:(id<MTLBuffer>)buffer
                          indirectBufferOffset:(NSUInteger)offset
                         threadsPerThreadgroup:(MTLSize)threadgroup {
  IngotMTLBuffer* counts = as<IngotMTLBuffer>(buffer);
  if (offset % 4 != 0 || !holds(counts, offset, sizeof(MTLDispatchThreadgroupsIndirectArguments))) {
    return [owner_
        failWith:fmt::format("an indirect buffer of {} bytes has no aligned counts at offset {}",
                             counts.length, offset)];
  }
  [self dispatch:place_in(counts, offset) isEmpty:false threadgroup:threadgroup];
}

// A barrier orders all memory. Only validation asks which it names.

- (void)memoryBarrierWithScope:(MTLBarrierScope)scope {
  hasUnorderedDispatch_ = false;
  if (!validates()) return;
  self.commands.passes.back().add_barrier([&](const Access& access) {
    return (scope &
            (access.memory != nullptr ? MTLBarrierScopeBuffers : MTLBarrierScopeTextures)) != 0;
  });
}

- (void)memoryBarrierWithResources:(const id<MTLResource>[])resources count:(NSUInteger)count {
  hasUnorderedDispatch_ = false;
  for (NSUInteger each = 0; validates() && each < count; ++each) {
    const std::uint64_t number = as<IngotMTLResource>(resources[each]).asUse.resource().number;
    self.commands.passes.back().add_barrier(
        [&](const Access& access) { return access.resource == number; });
  }
}

- (void)endEncoding {
  [super endEncoding];
  // A pool may hold the encoder for long, and must not hold its buffers too.
  pipeline_ = nil;
  buffers_ = {};
  textures_.clear();
  uses_.reset();
}
@end
