// The classes behind Metal's protocols, as far as more than one file knows them.
#pragma once

#include <Metal/Metal.h>

#include "ingot/library.hpp"
#include "sdk/foundation/support.hpp"
#include "sdk/metal/job.hpp"
#include "sdk/metal/platform.hpp"

@interface IngotMTLObject : NSObject <IngotDeviceObject>
@property(copy) NSString* label;
@end

@interface IngotMTLResource : IngotMTLObject <MTLResource>
@property(readwrite) MTLResourceOptions resourceOptions;
/// Gives `bytes` back to the heap when the resource goes, or becomes aliasable.
- (void)placeIn:(id<MTLHeap>)heap at:(NSUInteger)offset bytes:(NSUInteger)bytes;
// Each subclass has these two.
- (ingot::sdk::IndirectUse)asUse;
@property(readonly) NSUInteger allocatedSize;
@end

@interface IngotMTLBuffer : IngotMTLResource <MTLBuffer> {
 @public
  ingot::sdk::Place place_;
  NSUInteger length_;
}
- (instancetype)initAt:(ingot::sdk::Place)place
                length:(NSUInteger)length
               options:(MTLResourceOptions)options;
@end

@interface IngotMTLTexture : IngotMTLResource <MTLTexture> {
 @public
  std::shared_ptr<const ingot::sdk::Image> image_;
}
/// Nil, after saying why, if there can be no such texture. `buffer` may be nil.
- (instancetype)initWithDescriptor:(MTLTextureDescriptor*)descriptor
                            buffer:(IngotMTLBuffer*)buffer
                            offset:(NSUInteger)offset
                       bytesPerRow:(NSUInteger)rowBytes;
@end

@interface IngotMTLSamplerState : IngotMTLObject <MTLSamplerState> {
 @public
  ingot::Sampler sampler_;
}
- (instancetype)initWithDescriptor:(MTLSamplerDescriptor*)descriptor;
@end

@interface IngotMTLHeap : IngotMTLObject <MTLHeap>
- (instancetype)initWithDescriptor:(MTLHeapDescriptor*)descriptor;
- (void)takeBack:(NSUInteger)bytes;
/// Adds those of its resources that a kernel can reach.
- (void)listUses:(ingot::sdk::IndirectUses&)uses;
@end

@interface IngotMTLResidencySet : IngotMTLObject <MTLResidencySet>
- (void)listUses:(ingot::sdk::IndirectUses&)uses;
@end

@interface IngotMTLArgumentEncoder : IngotMTLObject <MTLArgumentEncoder>
- (instancetype)initWithArguments:(NSArray<MTLArgumentDescriptor*>*)arguments;
- (instancetype)initWithArgument:(const ingot::ArgumentInfo&)argument;
@end

@interface IngotMTLLibrary : IngotMTLObject <MTLLibrary>
- (instancetype)initWithSource:(NSString*)source
                       options:(MTLCompileOptions*)options
                         error:(NSError**)error;
- (instancetype)initWithBytes:(std::string_view)bytes
                         name:(std::string_view)name
                        error:(NSError**)error;
@end

@interface IngotMTLFunction : IngotMTLObject <MTLFunction>
/// Throws if no pipeline can be made of it.
- (ingot::Function)compiled;
@end

@interface IngotMTLComputePipelineState : IngotMTLObject <MTLComputePipelineState> {
 @public
  std::optional<ingot::Function> function_;
  const ingot::KernelUsage* usage_;
  NSUInteger most_threads_;
}
- (instancetype)initWithDescriptor:(MTLComputePipelineDescriptor*)descriptor error:(NSError**)error;
- (MTLComputePipelineReflection*)reflection;
@end

@interface IngotMTLFence : IngotMTLObject <MTLFence> {
 @public
  std::uint64_t number_;
}
@end

@interface IngotMTLEvent : IngotMTLObject <MTLSharedEvent> {
 @public
  std::shared_ptr<ingot::sdk::Counter> counter_;
}
@end

@interface IngotMTLCommandQueue : IngotMTLObject <MTLCommandQueue>
- (instancetype)initWithLimit:(NSUInteger)mostRunning;
@end

@interface IngotMTLCommandBuffer : IngotMTLObject <MTLCommandBuffer>
/// Starts an encoder's pass, and returns where its commands go.
- (ingot::sdk::Commands*)beginPass:(MTLDispatchType)type;
- (void)endPass;
/// A pass with one command, for MPS. The accesses are for validation.
- (void)encodeWork:(ingot::sdk::WorkStep)work accesses:(std::vector<ingot::sdk::Access>)accesses;
/// Under validation, for each resource that a command uses.
- (void)noteUseOf:(const std::shared_ptr<ingot::sdk::Resource>&)resource;
/// Makes the command buffer fail when it gets here, as the GPU would, unless validation ends the
/// process first.
- (void)failWith:(const std::string&)problem;
@end

@interface IngotMTLCommandEncoder : IngotMTLObject <MTLCommandEncoder> {
 @protected
  IngotMTLCommandBuffer* owner_;
}
- (instancetype)initIn:(IngotMTLCommandBuffer*)owner type:(MTLDispatchType)type;
@property(readonly) MTLDispatchType dispatchType;
/// Ends the process if the encoder has ended.
- (ingot::sdk::Commands&)commands;
@end

@interface IngotMTLComputeCommandEncoder : IngotMTLCommandEncoder <MTLComputeCommandEncoder>
@end

@interface IngotMTLBlitCommandEncoder : IngotMTLCommandEncoder <MTLBlitCommandEncoder>
@end

namespace ingot::sdk {

constexpr NSUInteger kUsualCommandBufferCount = 64;

/// Nil if the environment names one that cannot be used.
id<MTLDevice> the_device();
void in_background(dispatch_block_t work);
/// Returns false, with an error of the library's domain, if the work throws.
bool try_to_compile(NSError** error, const std::function<void()>& work);

/// An object of ours that the program has passed back, or nil.
template <class Object>
Object* as(id object) {
  if (validates() && object != nil && ![object isKindOfClass:[Object class]]) {
    refuse_misuse(fmt::format("expected {}, but got {}", class_getName([Object class]),
                              object_getClassName(object)));
  }
  return object;
}

/// Runs what may throw in a method that cannot. Returns false, after saying why, if it did.
bool try_to(std::string_view action, const auto& work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    const std::string message = fmt::format("cannot {}: {}", action, error.what());
    if (validates()) {
      report_misuse(message);
    } else {
      print_problem(message);
    }
    return false;
  }
}

constexpr MTLStorageMode storage_mode_of(MTLResourceOptions options) {
  return static_cast<MTLStorageMode>(options >> 4 & 15);
}

constexpr MTLHazardTrackingMode tracking_of(MTLResourceOptions options) {
  return static_cast<MTLHazardTrackingMode>(options >> 8 & 3);
}

/// Nil if there is no room.
IngotMTLBuffer* make_buffer(NSUInteger length, const void* initial, MTLResourceOptions options);
/// Whether that many bytes from the offset lie in it.
bool holds(IngotMTLBuffer* buffer, NSUInteger offset, NSUInteger bytes);
Place place_in(IngotMTLBuffer* buffer, NSUInteger offset);

/// A scalar or a vector, for function constants and argument buffers.
std::optional<ConstantType> value_type_of(MTLDataType type);
MTLDataType data_type_of(ConstantType type);
MTLTextureType to_metal(TextureType type);

}  // namespace ingot::sdk

// NOLINTBEGIN(bugprone-macro-parentheses): these are methods.
/// The accessors of the three fields that a descriptor's `resourceOptions` also holds.
#define INGOT_RESOURCE_OPTION_FIELD(Type, getter, setter, shift, mask)              \
  -(Type)getter {                                                                   \
    return static_cast<Type>(self.resourceOptions >> (shift) & (mask));             \
  }                                                                                 \
  -(void)setter : (Type)value {                                                     \
    self.resourceOptions =                                                          \
        (self.resourceOptions & ~(NSUInteger{mask} << (shift))) | value << (shift); \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define INGOT_RESOURCE_OPTION_FIELDS                                                               \
  INGOT_RESOURCE_OPTION_FIELD(MTLCPUCacheMode, cpuCacheMode, setCpuCacheMode, 0, 15)               \
  INGOT_RESOURCE_OPTION_FIELD(MTLStorageMode, storageMode, setStorageMode, 4, 15)                  \
  INGOT_RESOURCE_OPTION_FIELD(MTLHazardTrackingMode, hazardTrackingMode, setHazardTrackingMode, 8, \
                              3)

/// What a compute encoder and an argument encoder both make of their methods for one index.
#define INGOT_RANGE_SETTERS                                                                    \
  -(void)setBuffers : (const id<MTLBuffer>[])buffers offsets                                   \
      : (const NSUInteger[])offsets withRange : (NSRange)range {                               \
    for (NSUInteger each = 0; each < range.length; ++each) {                                   \
      [self setBuffer:buffers[each] offset:offsets[each] atIndex:range.location + each];       \
    }                                                                                          \
  }                                                                                            \
  -(void)setTextures : (const id<MTLTexture>[])textures withRange : (NSRange)range {           \
    for (NSUInteger each = 0; each < range.length; ++each) {                                   \
      [self setTexture:textures[each] atIndex:range.location + each];                          \
    }                                                                                          \
  }                                                                                            \
  -(void)setSamplerStates : (const id<MTLSamplerState>[])samplers withRange : (NSRange)range { \
    for (NSUInteger each = 0; each < range.length; ++each) {                                   \
      [self setSamplerState:samplers[each] atIndex:range.location + each];                     \
    }                                                                                          \
  }
