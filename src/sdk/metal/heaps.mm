// Heaps and residency sets, which both make many resources reachable at once.
#include <unordered_map>

#include "sdk/metal/objects.hpp"

using namespace ingot;
using namespace ingot::sdk;

namespace {

void list_if_addressed(IndirectUse use, IndirectUses& uses) {
  if (use.resource().is_addressed) uses.push_back(std::move(use));
}

}  // namespace

@implementation MTLHeapDescriptor
- (instancetype)init {
  self = [super init];
  _resourceOptions = MTLResourceStorageModePrivate;
  return self;
}
INGOT_RESOURCE_OPTION_FIELDS
@end

/// Only the buffers of a placement heap lie in one memory. Every other resource has its own, and
/// the heap keeps the accounts.
@implementation IngotMTLHeap {
  std::shared_ptr<Memory> placed_;
  std::mutex mutex_;
  NSUInteger used_;
  std::vector<std::pair<std::weak_ptr<Memory>, std::weak_ptr<const Image>>> members_;
}
@synthesize type, resourceOptions, size;

- (instancetype)initWithDescriptor:(MTLHeapDescriptor*)descriptor {
  self = [super init];
  type = descriptor.type;
  resourceOptions = descriptor.resourceOptions;
  size = descriptor.size;
  if (!expect(size != 0, "a heap cannot have a size of 0") || size > the_device().maxBufferLength)
    return nil;
  if (type == MTLHeapTypePlacement) {
    IngotMTLBuffer* whole = make_buffer(size, nullptr, resourceOptions);
    if (whole == nil) return nil;
    placed_ = whole->place_.memory;
  }
  return self;
}

- (MTLCPUCacheMode)cpuCacheMode {
  return static_cast<MTLCPUCacheMode>(resourceOptions & 15);
}
- (MTLStorageMode)storageMode {
  return storage_mode_of(resourceOptions);
}

- (MTLHazardTrackingMode)hazardTrackingMode {
  return tracking_of(resourceOptions) == MTLHazardTrackingModeTracked
             ? MTLHazardTrackingModeTracked
             : MTLHazardTrackingModeUntracked;
}

- (NSUInteger)allocatedSize {
  return size;
}
- (NSUInteger)currentAllocatedSize {
  return size;
}

- (NSUInteger)usedSize {
  const std::lock_guard lock(mutex_);
  return used_;
}

- (NSUInteger)maxAvailableSizeWithAlignment:(NSUInteger)alignment {
  return size - self.usedSize;
}
- (MTLPurgeableState)setPurgeableState:(MTLPurgeableState)state {
  return MTLPurgeableStateNonVolatile;
}

- (void)takeBack:(NSUInteger)bytes {
  const std::lock_guard lock(mutex_);
  used_ -= bytes;
}

/// Returns nil if it does not fit.
- (id)admit:(IngotMTLResource*)resource
      bytes:(NSUInteger)bytes
         at:(std::optional<NSUInteger>)offset {
  if (resource == nil) return nil;
  expect(resource.storageMode == self.storageMode, "a resource must have its heap's storage mode");
  if (!expect(offset.has_value() == (type == MTLHeapTypePlacement),
              "a resource takes an offset in a placement heap, and in no other") ||
      !expect(!offset || (*offset <= size && bytes <= size - *offset),
              "{} bytes at offset {} do not fit a heap of {}", bytes, offset.value_or(0), size)) {
    return nil;
  }
  const IndirectUse use = resource.asUse;
  {
    const std::lock_guard lock(mutex_);
    if (!offset && bytes > size - used_) return nil;
    if (!offset) used_ += bytes;
    if (members_.size() == members_.capacity()) {
      std::erase_if(members_,
                    [](const auto& each) { return each.first.expired() && each.second.expired(); });
      members_.reserve(2 * members_.size());
    }
    if (use.memory != placed_ || use.image) members_.emplace_back(use.memory, use.image);
  }
  [resource placeIn:self at:offset.value_or(0) bytes:offset ? 0 : bytes];
  return resource;
}

- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length options:(MTLResourceOptions)options {
  const NSUInteger bytes =
      [the_device() heapBufferSizeAndAlignWithLength:length options:options].size;
  if (bytes > [self maxAvailableSizeWithAlignment:1]) return nil;
  return [self admit:make_buffer(length, nullptr, options) bytes:bytes at:std::nullopt];
}

- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length
                             options:(MTLResourceOptions)options
                              offset:(NSUInteger)offset {
  IngotMTLBuffer* buffer = placed_ ? [[IngotMTLBuffer alloc] initAt:{placed_, offset}
                                                             length:length
                                                            options:options]
                                   : make_buffer(length, nullptr, options);
  return [self admit:buffer bytes:length at:offset];
}

- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor {
  return [self admit:as<IngotMTLTexture>([the_device() newTextureWithDescriptor:descriptor])
               bytes:[the_device() heapTextureSizeAndAlignWithDescriptor:descriptor].size
                  at:std::nullopt];
}

- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor
                                    offset:(NSUInteger)offset {
  return [self admit:as<IngotMTLTexture>([the_device() newTextureWithDescriptor:descriptor])
               bytes:[the_device() heapTextureSizeAndAlignWithDescriptor:descriptor].size
                  at:offset];
}

- (void)listUses:(IndirectUses&)uses {
  if (!Resource::is_any_addressed) return;
  if (placed_) list_if_addressed({placed_, nullptr}, uses);
  const std::lock_guard lock(mutex_);
  for (const auto& [memory, image] : members_) {
    IndirectUse use{memory.lock(), image.lock()};
    if (use.memory || use.image) list_if_addressed(std::move(use), uses);
  }
}
@end

@implementation MTLResidencySetDescriptor
@end

@implementation IngotMTLResidencySet {
  std::mutex mutex_;
  std::unordered_map<void*, id<MTLAllocation>> members_;
  /// Additions and removals take effect together, when they are committed. A removal is nil.
  std::unordered_map<void*, id<MTLAllocation>> changes_;
}

- (void)addAllocation:(id<MTLAllocation>)allocation {
  if (!expect(allocation != nil, "addAllocation: the allocation is nil")) return;
  const std::lock_guard lock(mutex_);
  changes_[(__bridge void*)allocation] = allocation;
}

- (void)removeAllocation:(id<MTLAllocation>)allocation {
  const std::lock_guard lock(mutex_);
  changes_[(__bridge void*)allocation] = nil;
}

- (void)addAllocations:(const id<MTLAllocation>[])allocations count:(NSUInteger)count {
  for (NSUInteger each = 0; each < count; ++each) [self addAllocation:allocations[each]];
}

- (void)removeAllocations:(const id<MTLAllocation>[])allocations count:(NSUInteger)count {
  for (NSUInteger each = 0; each < count; ++each) [self removeAllocation:allocations[each]];
}

- (void)removeAllAllocations {
  for (id<MTLAllocation> allocation in self.allAllocations) [self removeAllocation:allocation];
}

- (void)commit {
  // A resource that goes may call the program's deallocator, which must not happen under the lock.
  std::vector<id> removed;
  const std::lock_guard lock(mutex_);
  for (const auto& [key, allocation] : changes_) {
    if (allocation != nil) {
      members_[key] = allocation;
    } else if (const auto member = members_.extract(key)) {
      removed.push_back(member.mapped());
    }
  }
  changes_.clear();
}

- (BOOL)containsAllocation:(id<MTLAllocation>)allocation {
  const std::lock_guard lock(mutex_);
  const auto change = changes_.find((__bridge void*)allocation);
  return change != changes_.end() ? change->second != nil
                                  : members_.contains((__bridge void*)allocation);
}

- (NSArray<id<MTLAllocation>>*)allAllocations {
  NSMutableArray* all = [NSMutableArray array];
  const std::lock_guard lock(mutex_);
  for (const auto& [key, allocation] : members_) {
    if (!changes_.contains(key)) [all addObject:allocation];
  }
  for (const auto& [key, allocation] : changes_) {
    if (allocation != nil) [all addObject:allocation];
  }
  return all;
}

- (NSUInteger)allocationCount {
  @autoreleasepool {
    return self.allAllocations.count;
  }
}

- (uint64_t)allocatedSize {
  const std::lock_guard lock(mutex_);
  uint64_t bytes = 0;
  for (const auto& [key, allocation] : members_) bytes += allocation.allocatedSize;
  return bytes;
}

/// Nothing is ever paged out.
- (void)requestResidency {
}
- (void)endResidency {
}

- (void)listUses:(IndirectUses&)uses {
  if (!Resource::is_any_addressed) return;
  const std::lock_guard lock(mutex_);
  for (const auto& [key, allocation] : members_) {
    if ([allocation isKindOfClass:IngotMTLHeap.class]) {
      [as<IngotMTLHeap>(allocation) listUses:uses];
    } else {
      list_if_addressed(as<IngotMTLResource>(allocation).asUse, uses);
    }
  }
}
@end
