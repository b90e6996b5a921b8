#include "sdk/metal/objects.hpp"

using namespace ingot;
using namespace ingot::sdk;

@implementation IngotMTLObject
- (id<MTLDevice>)device {
  return the_device();
}
@end

@implementation IngotMTLResource {
  std::atomic<NSUInteger> heap_bytes_;
  std::atomic<bool> is_aliasable_;
  std::atomic<bool> is_volatile_;
}
@synthesize resourceOptions, heap = heap_, heapOffset = heap_offset_;
@dynamic allocatedSize, label;

- (IndirectUse)asUse {
  return {};
}
- (MTLCPUCacheMode)cpuCacheMode {
  return static_cast<MTLCPUCacheMode>(resourceOptions & 15);
}
- (MTLStorageMode)storageMode {
  return storage_mode_of(resourceOptions);
}

- (MTLHazardTrackingMode)hazardTrackingMode {
  return self.asUse.resource().is_tracked ? MTLHazardTrackingModeTracked
                                          : MTLHazardTrackingModeUntracked;
}

- (void)setLabel:(NSString*)label {
  super.label = label;
  if (!validates()) return;
  const std::lock_guard lock(mirror_mutex());
  self.asUse.resource().label = text_of(label);
}

/// Nothing is ever purged.
- (MTLPurgeableState)setPurgeableState:(MTLPurgeableState)state {
  const bool was_volatile = state == MTLPurgeableStateKeepCurrent
                                ? is_volatile_.load()
                                : is_volatile_.exchange(state != MTLPurgeableStateNonVolatile);
  return was_volatile ? MTLPurgeableStateVolatile : MTLPurgeableStateNonVolatile;
}

- (void)placeIn:(id<MTLHeap>)heap at:(NSUInteger)offset bytes:(NSUInteger)bytes {
  heap_ = heap;
  heap_offset_ = offset;
  heap_bytes_ = bytes;
  self.asUse.resource().is_tracked = heap.hazardTrackingMode == MTLHazardTrackingModeTracked;
}

- (void)makeAliasable {
  if (!expect(heap_ != nil, "makeAliasable: the resource is not from a heap")) return;
  is_aliasable_ = true;
  [as<IngotMTLHeap>(heap_) takeBack:heap_bytes_.exchange(0)];
}

- (BOOL)isAliasable {
  return is_aliasable_;
}

- (void)dealloc {
  [as<IngotMTLHeap>(heap_) takeBack:heap_bytes_];
}
@end

@implementation IngotMTLBuffer

- (instancetype)initAt:(Place)place length:(NSUInteger)length options:(MTLResourceOptions)options {
  self = [super init];
  place_ = std::move(place);
  length_ = length;
  self.resourceOptions = options;
  return self;
}

- (void)dealloc {
  // The buffers of a placement heap share one memory, and so one count.
  expect(place_.memory->unretained_uses == 0 || self.heap.type == MTLHeapTypePlacement,
         "a buffer of {} bytes was released while a command buffer with unretained references "
         "still needs it",
         length_);
}

- (IndirectUse)asUse {
  return {place_.memory, nullptr};
}
- (NSUInteger)length {
  return length_;
}
- (NSUInteger)allocatedSize {
  return length_;
}

- (void*)contents {
  if (!expect(self.storageMode != MTLStorageModePrivate, "contents: the buffer is private"))
    return nullptr;
  std::byte* start = nullptr;
  try_to("map a buffer", [&] { start = place_.memory->contents() + place_.offset; });
  return start;
}

- (MTLGPUAddress)gpuAddress {
  place_.memory->note_addressed();
  MTLGPUAddress address = 0;
  try_to("give a buffer an address",
         [&] { address = place_.memory->buffer().device_address() + place_.offset; });
  return address;
}

- (void)didModifyRange:(NSRange)range {
  expect(holds(self, range.location, range.length),
         "didModifyRange: {} bytes at offset {} do not fit a buffer of {}", range.length,
         range.location, length_);
}

- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor
                                    offset:(NSUInteger)offset
                               bytesPerRow:(NSUInteger)rowBytes {
  return [[IngotMTLTexture alloc] initWithDescriptor:descriptor
                                              buffer:self
                                              offset:offset
                                         bytesPerRow:rowBytes];
}

- (void)addDebugMarker:(NSString*)marker range:(NSRange)range {
}
- (void)removeAllDebugMarkers {
}
@end

namespace ingot::sdk {

IngotMTLBuffer* make_buffer(NSUInteger length, const void* initial, MTLResourceOptions options) {
  if (!expect(length != 0, "a buffer cannot have a length of 0") ||
      length > the_device().maxBufferLength)
    return nil;
  try {
    auto memory = std::make_shared<Memory>(length, initial);
    memory->is_tracked = tracking_of(options) != MTLHazardTrackingModeUntracked;
    return [[IngotMTLBuffer alloc] initAt:{std::move(memory)} length:length options:options];
  } catch (const std::exception&) {
    // Programs take nil to mean that they should free something and try again.
    return nil;
  }
}

bool holds(IngotMTLBuffer* buffer, NSUInteger offset, NSUInteger bytes) {
  return buffer != nil && offset <= buffer->length_ && bytes <= buffer->length_ - offset;
}

Place place_in(IngotMTLBuffer* buffer, NSUInteger offset) {
  return {buffer->place_.memory, buffer->place_.offset + offset};
}

}  // namespace ingot::sdk
