#include <bit>
#include <cstring>

#include "sdk/metal/objects.hpp"
#include "support/arithmetic.hpp"

using namespace ingot;
using namespace ingot::sdk;

@implementation MTLArgumentDescriptor
+ (MTLArgumentDescriptor*)argumentDescriptor {
  return [self new];
}
@end

@implementation IngotMTLArgumentEncoder {
  std::vector<MemberInfo> members_;
  IngotMTLBuffer* target_;
  NSUInteger start_;
}
@synthesize encodedLength, alignment;

- (instancetype)initWithArgument:(const ArgumentInfo&)argument {
  self = [super init];
  members_ = argument.members;
  encodedLength = argument.element_bytes;
  alignment = argument.alignment;
  return self;
}

- (instancetype)initWithArguments:(NSArray<MTLArgumentDescriptor*>*)arguments {
  self = [super init];
  alignment = 1;
  for (MTLArgumentDescriptor* argument in arguments) {
    NSUInteger bytes = sizeof(std::uint64_t);
    if (const auto value = value_type_of(argument.dataType)) {
      bytes = size_of(value->scalar) * std::bit_ceil(value->components);
    } else if (argument.dataType < MTLDataTypeTexture || argument.dataType > MTLDataTypePointer) {
      print_problem(fmt::format("the data type {} is unsupported in an argument encoder",
                                NSUInteger{argument.dataType}));
      return nil;
    }
    const NSUInteger aligned_to = std::max(bytes, argument.constantBlockAlignment);
    const NSUInteger offset = detail::round_up(encodedLength, aligned_to);
    const NSUInteger count = std::max<NSUInteger>(argument.arrayLength, 1);
    members_.push_back({static_cast<std::uint32_t>(argument.index),
                        static_cast<std::uint32_t>(count), static_cast<std::uint32_t>(offset),
                        static_cast<std::uint32_t>(bytes)});
    encodedLength = offset + count * bytes;
    alignment = std::max(alignment, aligned_to);
  }
  encodedLength = detail::round_up(encodedLength, alignment);
  return self;
}

- (void)setArgumentBuffer:(id<MTLBuffer>)buffer offset:(NSUInteger)offset {
  target_ = as<IngotMTLBuffer>(buffer);
  start_ = offset;
}

- (void)setArgumentBuffer:(id<MTLBuffer>)buffer
              startOffset:(NSUInteger)offset
             arrayElement:(NSUInteger)element {
  [self setArgumentBuffer:buffer offset:offset + element * encodedLength];
}

- (void*)constantDataAtIndex:(NSUInteger)index {
  const auto member = std::ranges::find_if(members_, [&](const MemberInfo& each) {
    return index >= each.first_id && index - each.first_id < each.count;
  });
  if (member == members_.end())
    refuse_misuse(fmt::format("the argument buffer has no id {}", index));
  if (!holds(target_, start_, encodedLength) || target_.storageMode == MTLStorageModePrivate) {
    refuse_misuse(
        fmt::format("an argument encoder needs a shared buffer with {} bytes at offset {}",
                    encodedLength, start_));
  }
  return static_cast<std::byte*>(target_.contents) + start_ + member->offset +
         (index - member->first_id) * member->stride;
}

- (void)setWord:(std::uint64_t)word atIndex:(NSUInteger)index {
  auto* field = static_cast<std::byte*>([self constantDataAtIndex:index]);
  if (field + sizeof word > static_cast<std::byte*>(target_.contents) + start_ + encodedLength) {
    refuse_misuse(fmt::format("id {} of the argument buffer is plain data", index));
  }
  std::memcpy(field, &word, sizeof word);
}

- (void)setBuffer:(id<MTLBuffer>)buffer offset:(NSUInteger)offset atIndex:(NSUInteger)index {
  [self setWord:buffer != nil ? buffer.gpuAddress + offset : 0 atIndex:index];
}

- (void)setTexture:(id<MTLTexture>)texture atIndex:(NSUInteger)index {
  [self setWord:texture.gpuResourceID._impl atIndex:index];
}

- (void)setSamplerState:(id<MTLSamplerState>)sampler atIndex:(NSUInteger)index {
  [self setWord:sampler.gpuResourceID._impl atIndex:index];
}

INGOT_RANGE_SETTERS
@end
