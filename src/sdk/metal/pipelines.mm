#include <bit>

#include "sdk/metal/objects.hpp"

using namespace ingot;
using namespace ingot::sdk;

@implementation MTLLinkedFunctions
+ (MTLLinkedFunctions*)linkedFunctions {
  return [self new];
}
@end

@implementation MTLComputePipelineDescriptor
- (id)copyWithZone:(NSZone*)zone {
  MTLComputePipelineDescriptor* copy = [MTLComputePipelineDescriptor new];
  copy.label = _label;
  copy.computeFunction = _computeFunction;
  copy.threadGroupSizeIsMultipleOfThreadExecutionWidth =
      _threadGroupSizeIsMultipleOfThreadExecutionWidth;
  copy.supportIndirectCommandBuffers = _supportIndirectCommandBuffers;
  copy.maxTotalThreadsPerThreadgroup = _maxTotalThreadsPerThreadgroup;
  copy.linkedFunctions = _linkedFunctions;
  return copy;
}
@end

@implementation MTLArgument {
  ArgumentUsage usage_;
}

- (instancetype)initWithUsage:(const ArgumentUsage&)usage {
  self = [super init];
  usage_ = usage;
  return self;
}

- (NSString*)name {
  return make_string(usage_.argument.name);
}
- (NSUInteger)index {
  return usage_.argument.index.value_or(0);
}
- (BOOL)isUsed {
  return usage_.used;
}
- (BOOL)isActive {
  return usage_.used;
}
- (NSUInteger)bufferAlignment {
  return usage_.argument.alignment;
}
- (NSUInteger)bufferDataSize {
  return usage_.argument.element_bytes;
}
- (NSUInteger)threadgroupMemoryAlignment {
  return usage_.argument.alignment;
}
- (NSUInteger)threadgroupMemoryDataSize {
  return usage_.argument.element_bytes;
}
- (MTLTextureType)textureType {
  return to_metal(usage_.argument.texture_type.value_or(TextureType::texture2d));
}
- (MTLDataType)textureDataType {
  return data_type_of({usage_.argument.scalar.value_or(DType::float32)});
}

- (MTLBindingType)type {
  switch (usage_.argument.kind) {
    case ArgumentKind::threadgroup: return MTLBindingTypeThreadgroupMemory;
    case ArgumentKind::texture: return MTLBindingTypeTexture;
    case ArgumentKind::sampler: return MTLBindingTypeSampler;
    case ArgumentKind::tensor: return MTLBindingTypeTensor;
    default: return MTLBindingTypeBuffer;
  }
}

- (MTLBindingAccess)access {
  if (usage_.argument.texture_access == TextureAccess::write) return MTLBindingAccessWriteOnly;
  return usage_.argument.writable ? MTLBindingAccessReadWrite : MTLBindingAccessReadOnly;
}

/// A struct of up to four scalars of one type counts as their vector.
- (MTLDataType)bufferDataType {
  const ArgumentInfo& argument = usage_.argument;
  if (!argument.scalar) return MTLDataTypeStruct;
  const auto components =
      static_cast<std::uint32_t>(argument.element_bytes / size_of(*argument.scalar));
  return components <= 4 ? data_type_of({*argument.scalar, components}) : MTLDataTypeStruct;
}
@end

@implementation MTLComputePipelineReflection
- (instancetype)initWithUsage:(const KernelUsage&)usage {
  self = [super init];
  NSMutableArray* arguments = [NSMutableArray array];
  for (const ArgumentUsage& each : usage.arguments)
    [arguments addObject:[[MTLArgument alloc] initWithUsage:each]];
  _arguments = arguments;
  _bindings = arguments;
  return self;
}
@end

@implementation IngotMTLComputePipelineState
- (instancetype)initWithDescriptor:(MTLComputePipelineDescriptor*)descriptor
                             error:(NSError**)error {
  self = [super init];
  self.label = descriptor.label;
  IngotMTLFunction* function = as<IngotMTLFunction>(descriptor.computeFunction);
  const bool is_made = try_to_compile(error, [&] {
    if (function == nil) throw Error(ErrorKind::invalid_argument, "the pipeline's function is nil");
    if (descriptor.linkedFunctions.functions.count +
            descriptor.linkedFunctions.privateFunctions.count !=
        0) {
      throw Error(ErrorKind::invalid_argument, "linked functions are unsupported");
    }
    function_ = [function compiled];
    usage_ = &function_->usage();
    most_threads_ = usage_->max_threads_per_threadgroup;
    if (const NSUInteger limit = descriptor.maxTotalThreadsPerThreadgroup)
      most_threads_ = std::min(most_threads_, limit);
  });
  return is_made ? self : nil;
}

- (NSUInteger)maxTotalThreadsPerThreadgroup {
  return most_threads_;
}
- (NSUInteger)threadExecutionWidth {
  return 32;
}
- (NSUInteger)staticThreadgroupMemoryLength {
  return usage_->static_threadgroup_bytes;
}
- (MTLComputePipelineReflection*)reflection {
  return [[MTLComputePipelineReflection alloc] initWithUsage:*usage_];
}
@end
