#include <sys/sysctl.h>

#include <cerrno>
#include <cstring>

#include "sdk/metal/objects.hpp"
#include "sdk/metal/texels.hpp"
#include "support/arithmetic.hpp"

using namespace ingot;
using namespace ingot::sdk;

namespace {

constexpr NSUInteger kHeapAlignment = 256;
constexpr NSUInteger kRowAlignment = 16;

/// Programs choose kernels by the chip's name and by its generation. Both start with Apple7.
constexpr std::array kChips = {"M1", "M2", "M3", "M5"};
constexpr std::array kGenerations = {13, 14, 15, 17};

std::size_t device_memory() {
  const std::size_t known = platform().device.memory_stats().recommended;
  return known != 0 ? known : NSProcessInfo.processInfo.physicalMemory;
}

MTLComputePipelineDescriptor* descriptor_for(id<MTLFunction> function) {
  MTLComputePipelineDescriptor* descriptor = [MTLComputePipelineDescriptor new];
  descriptor.computeFunction = function;
  return descriptor;
}

}  // namespace

/// That the class exists is how programs tell that the system has language version 4.0.
INGOT_SDK_CLASS
@interface MTLTensorDescriptor : NSObject
@end

@implementation MTLTensorDescriptor
@end

@implementation MTLArchitecture
- (NSString*)name {
  return make_string(fmt::format("applegpu_g{}s", kGenerations.at(platform().apple_family - 7)));
}
@end

@implementation MTLLogStateDescriptor
@end

@interface IngotMTLLogState : NSObject <MTLLogState>
@end

@implementation IngotMTLLogState
- (void)addLogHandler:(void (^)(NSString*, NSString*, MTLLogLevel, NSString*))handler {
}
@end

@interface IngotMTLDevice : NSObject <MTLDevice>
@end

@implementation IngotMTLDevice
@synthesize name, architecture, maxBufferLength;

- (instancetype)init {
  self = [super init];
  name = make_string(fmt::format("Ingot as Apple {} on {}", kChips.at(platform().apple_family - 7),
                                 platform().device.description()));
  architecture = [MTLArchitecture new];
  maxBufferLength = device_memory();
  return self;
}

- (uint64_t)registryID {
  return 1;
}
- (uint64_t)recommendedMaxWorkingSetSize {
  return maxBufferLength;
}
- (uint64_t)maxTransferRate {
  return 0;
}
- (MTLDeviceLocation)location {
  return MTLDeviceLocationBuiltIn;
}
- (NSUInteger)locationNumber {
  return 0;
}
- (NSUInteger)currentAllocatedSize {
  return Memory::allocated_bytes();
}
- (NSUInteger)maxThreadgroupMemoryLength {
  return 32768;
}
- (MTLSize)maxThreadsPerThreadgroup {
  return {1024, 1024, 1024};
}
- (BOOL)hasUnifiedMemory {
  return platform().device.kind() == DeviceKind::cpu;
}
- (BOOL)supports32BitFloatFiltering {
  return YES;
}
- (BOOL)supportsRaytracing {
  return NO;
}
- (BOOL)supportsFunctionPointers {
  return NO;
}
- (BOOL)supportsDynamicLibraries {
  return NO;
}
- (BOOL)isLowPower {
  return NO;
}
- (BOOL)isHeadless {
  return YES;
}
- (BOOL)isRemovable {
  return NO;
}
- (MTLArgumentBuffersTier)argumentBuffersSupport {
  return MTLArgumentBuffersTier2;
}
- (MTLReadWriteTextureTier)readWriteTextureSupport {
  return MTLReadWriteTextureTier2;
}
- (BOOL)supportsCounterSampling:(MTLCounterSamplingPoint)point {
  return NO;
}
- (NSUInteger)minimumLinearTextureAlignmentForPixelFormat:(MTLPixelFormat)format {
  return kRowAlignment;
}
- (NSUInteger)minimumTextureBufferAlignmentForPixelFormat:(MTLPixelFormat)format {
  return kRowAlignment;
}

- (BOOL)supportsFamily:(MTLGPUFamily)family {
  const auto within = [&](NSInteger first, NSInteger last) {
    return family >= first && family <= last;
  };
  return within(MTLGPUFamilyApple1, MTLGPUFamilyApple1 + platform().apple_family - 1) ||
         within(MTLGPUFamilyMac1, MTLGPUFamilyMac2) ||
         within(MTLGPUFamilyCommon1, MTLGPUFamilyCommon3) ||
         within(MTLGPUFamilyMetal3, MTLGPUFamilyMetal4);
}

- (MTLSizeAndAlign)heapBufferSizeAndAlignWithLength:(NSUInteger)length
                                            options:(MTLResourceOptions)options {
  return {std::max(detail::round_up(length, kHeapAlignment), length), kHeapAlignment};
}

- (MTLSizeAndAlign)heapTextureSizeAndAlignWithDescriptor:(MTLTextureDescriptor*)descriptor {
  const bool is_cube = descriptor.textureType == MTLTextureTypeCube ||
                       descriptor.textureType == MTLTextureTypeCubeArray;
  NSUInteger bytes = 0;
  try_to("size a texture", [&] {
    for (NSUInteger level = 0; level < std::min<NSUInteger>(descriptor.mipmapLevelCount, 32);
         ++level) {
      NSUInteger texels = descriptor.arrayLength * (is_cube ? 6 : 1);
      for (const NSUInteger length : {descriptor.width, descriptor.height, descriptor.depth})
        texels *= std::max<NSUInteger>(length >> level, 1);
      bytes += texels * texel_bytes(static_cast<PixelFormat>(descriptor.pixelFormat));
    }
  });
  return [self heapBufferSizeAndAlignWithLength:bytes options:0];
}

- (id<MTLCommandQueue>)newCommandQueue {
  return [self newCommandQueueWithMaxCommandBufferCount:kUsualCommandBufferCount];
}
- (id<MTLCommandQueue>)newCommandQueueWithMaxCommandBufferCount:(NSUInteger)count {
  return [[IngotMTLCommandQueue alloc] initWithLimit:count];
}

- (id<MTLCommandQueue>)newCommandQueueWithDescriptor:(MTLCommandQueueDescriptor*)descriptor {
  return [self newCommandQueueWithMaxCommandBufferCount:descriptor.maxCommandBufferCount];
}

- (id<MTLLogState>)newLogStateWithDescriptor:(MTLLogStateDescriptor*)descriptor
                                       error:(NSError**)error {
  return [IngotMTLLogState new];
}
- (id<MTLFence>)newFence {
  return [IngotMTLFence new];
}
- (id<MTLEvent>)newEvent {
  return [IngotMTLEvent new];
}
- (id<MTLSharedEvent>)newSharedEvent {
  return [IngotMTLEvent new];
}

- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length options:(MTLResourceOptions)options {
  return make_buffer(length, nullptr, options);
}

- (id<MTLBuffer>)newBufferWithBytes:(const void*)bytes
                             length:(NSUInteger)length
                            options:(MTLResourceOptions)options {
  expect(bytes != nullptr, "newBufferWithBytes: the pointer is null");
  expect(storage_mode_of(options) != MTLStorageModePrivate,
         "newBufferWithBytes: a private buffer cannot start with the host's bytes");
  return make_buffer(length, bytes, options);
}

- (id<MTLBuffer>)newBufferWithBytesNoCopy:(void*)bytes
                                   length:(NSUInteger)length
                                  options:(MTLResourceOptions)options
                              deallocator:(void (^)(void*, NSUInteger))deallocator {
  if (!expect(bytes != nullptr && length != 0, "newBufferWithBytesNoCopy: there are no bytes") ||
      length > maxBufferLength)
    return nil;
  std::function<void()> release;
  if (deallocator != nil) {
    release = [=] {
      @autoreleasepool {
        deallocator(bytes, length);
      }
    };
  }
  auto memory = std::make_shared<Memory>(std::span(static_cast<std::byte*>(bytes), length),
                                         std::move(release));
  memory->is_tracked = tracking_of(options) != MTLHazardTrackingModeUntracked;
  return [[IngotMTLBuffer alloc] initAt:{std::move(memory)} length:length options:options];
}

- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor {
  return [[IngotMTLTexture alloc] initWithDescriptor:descriptor buffer:nil offset:0 bytesPerRow:0];
}

- (id<MTLSamplerState>)newSamplerStateWithDescriptor:(MTLSamplerDescriptor*)descriptor {
  return [[IngotMTLSamplerState alloc] initWithDescriptor:descriptor];
}
- (id<MTLHeap>)newHeapWithDescriptor:(MTLHeapDescriptor*)descriptor {
  return [[IngotMTLHeap alloc] initWithDescriptor:descriptor];
}

- (id<MTLResidencySet>)newResidencySetWithDescriptor:(MTLResidencySetDescriptor*)descriptor
                                               error:(NSError**)error {
  IngotMTLResidencySet* set = [IngotMTLResidencySet new];
  set.label = descriptor.label;
  if (error != nullptr) *error = nil;
  return set;
}

- (id<MTLArgumentEncoder>)newArgumentEncoderWithArguments:
    (NSArray<MTLArgumentDescriptor*>*)arguments {
  return [[IngotMTLArgumentEncoder alloc] initWithArguments:arguments];
}

- (id<MTLLibrary>)newDefaultLibrary {
  return [self newDefaultLibraryWithBundle:NSBundle.mainBundle error:nullptr];
}

- (id<MTLLibrary>)newDefaultLibraryWithBundle:(NSBundle*)bundle error:(NSError**)error {
  return [self
      newLibraryWithFile:[bundle.resourcePath stringByAppendingPathComponent:@"default.metallib"]
                   error:error];
}

- (id<MTLLibrary>)newLibraryWithURL:(NSURL*)url error:(NSError**)error {
  return [self newLibraryWithFile:url.path error:error];
}

- (id<MTLLibrary>)newLibraryWithFile:(NSString*)path error:(NSError**)error {
  NSError* problem = nil;
  NS_VALID_UNTIL_END_OF_SCOPE NSData* file = read_file(path, &problem);
  if (file == nil) {
    set_error(error, MTLLibraryErrorDomain, MTLLibraryErrorFileNotFound,
              text_of(problem.localizedDescription));
    return nil;
  }
  return [[IngotMTLLibrary alloc] initWithBytes:{static_cast<const char*>(file.bytes), file.length}
                                           name:text_of(path)
                                          error:error];
}

- (id<MTLLibrary>)newLibraryWithData:(dispatch_data_t)data error:(NSError**)error {
  const void* bytes = nullptr;
  std::size_t size = 0;
  [[clang::objc_precise_lifetime]] dispatch_data_t whole =
      dispatch_data_create_map(data, &bytes, &size);
  return [[IngotMTLLibrary alloc] initWithBytes:{static_cast<const char*>(bytes), size}
                                           name:"the library's data"
                                          error:error];
}

- (id<MTLLibrary>)newLibraryWithSource:(NSString*)source
                               options:(MTLCompileOptions*)options
                                 error:(NSError**)error {
  return [[IngotMTLLibrary alloc] initWithSource:source options:options error:error];
}

- (void)newLibraryWithSource:(NSString*)source
                     options:(MTLCompileOptions*)options
           completionHandler:(MTLNewLibraryCompletionHandler)handler {
  // The program may change its arguments as soon as this returns.
  NSString* text = [source copy];
  MTLCompileOptions* settings = [options copy];
  in_background(^{
    NSError* error = nil;
    id<MTLLibrary> library = [self newLibraryWithSource:text options:settings error:&error];
    handler(library, error);
  });
}

- (id<MTLComputePipelineState>)newComputePipelineStateWithFunction:(id<MTLFunction>)function
                                                             error:(NSError**)error {
  return [self newComputePipelineStateWithFunction:function
                                           options:0
                                        reflection:nullptr
                                             error:error];
}

- (id<MTLComputePipelineState>)
    newComputePipelineStateWithFunction:(id<MTLFunction>)function
                                options:(MTLPipelineOption)options
                             reflection:(MTLAutoreleasedComputePipelineReflection*)reflection
                                  error:(NSError**)error {
  return [self newComputePipelineStateWithDescriptor:descriptor_for(function)
                                             options:options
                                          reflection:reflection
                                               error:error];
}

- (id<MTLComputePipelineState>)
    newComputePipelineStateWithDescriptor:(MTLComputePipelineDescriptor*)descriptor
                                  options:(MTLPipelineOption)options
                               reflection:(MTLAutoreleasedComputePipelineReflection*)reflection
                                    error:(NSError**)error {
  IngotMTLComputePipelineState* pipeline =
      [[IngotMTLComputePipelineState alloc] initWithDescriptor:descriptor error:error];
  if (reflection != nullptr) *reflection = pipeline.reflection;
  return pipeline;
}

- (void)newComputePipelineStateWithFunction:(id<MTLFunction>)function
                          completionHandler:(MTLNewComputePipelineStateCompletionHandler)handler {
  [self newComputePipelineStateWithFunction:function
                                    options:0
                          completionHandler:^(id<MTLComputePipelineState> pipeline,
                                              MTLComputePipelineReflection*, NSError* error) {
                            handler(pipeline, error);
                          }];
}

- (void)newComputePipelineStateWithFunction:(id<MTLFunction>)function
                                    options:(MTLPipelineOption)options
                          completionHandler:
                              (MTLNewComputePipelineStateWithReflectionCompletionHandler)handler {
  [self newComputePipelineStateWithDescriptor:descriptor_for(function)
                                      options:options
                            completionHandler:handler];
}

- (void)newComputePipelineStateWithDescriptor:(MTLComputePipelineDescriptor*)descriptor
                                      options:(MTLPipelineOption)options
                            completionHandler:
                                (MTLNewComputePipelineStateWithReflectionCompletionHandler)handler {
  MTLComputePipelineDescriptor* settings = [descriptor copy];
  in_background(^{
    NSError* error = nil;
    MTLComputePipelineReflection* reflection = nil;
    id<MTLComputePipelineState> pipeline = [self newComputePipelineStateWithDescriptor:settings
                                                                               options:options
                                                                            reflection:&reflection
                                                                                 error:&error];
    handler(pipeline, reflection, error);
  });
}
@end

id<MTLDevice> sdk::the_device() {
  [[clang::no_destroy]] static IngotMTLDevice* const device = []() -> IngotMTLDevice* {
    try {
      platform();
    } catch (const Error& error) {
      print_problem(fmt::format("there is no device: {}", error.what()));
      return nil;
    } @
    autoreleasepool { return [IngotMTLDevice new]; }
  }();
  return device;
}

void sdk::in_background(dispatch_block_t work) {
  dispatch_async(dispatch_get_global_queue(DISPATCH_QUEUE_PRIORITY_DEFAULT, 0), ^{
    @autoreleasepool {
      work();
    }
  });
}

id<MTLDevice> MTLCreateSystemDefaultDevice() { return the_device(); }

NSArray<id<MTLDevice>>* MTLCopyAllDevices() {
  const id device = the_device();
  return [[NSArray alloc] initWithObjects:&device count:device != nil ? 1 : 0];
}

NSArray<id<MTLDevice>>* MTLCopyAllDevicesWithObserver(id<NSObject> __strong* observer,
                                                      MTLDeviceNotificationHandler /*handler*/) {
  if (observer != nullptr) *observer = [NSObject new];
  return MTLCopyAllDevices();
}

void MTLRemoveDeviceObserver(id<NSObject> /*observer*/) {}

int sysctlbyname(const char* name, void* value, size_t* bytes, void* replacement,
                 size_t /*replacement_bytes*/) {
  const auto refuse = [](int reason) {
    errno = reason;
    return -1;
  };
  const std::string_view key = name;
  std::uint64_t number = 0;
  std::size_t size = sizeof number;
  if (key == "hw.memsize") {
    number = the_device().maxBufferLength;
  } else if (key == "hw.pagesize") {
    number = page_size();
  } else if (key == "hw.ncpu" || key == "hw.logicalcpu" || key == "hw.physicalcpu" ||
             key == "hw.activecpu") {
    number = NSProcessInfo.processInfo.activeProcessorCount;
    size = sizeof(int);
  } else {
    return refuse(ENOENT);
  }
  if (replacement != nullptr) return refuse(EPERM);
  if (value != nullptr && *bytes < size) return refuse(ENOMEM);
  if (value != nullptr) std::memcpy(value, &number, size);
  *bytes = size;
  return 0;
}
