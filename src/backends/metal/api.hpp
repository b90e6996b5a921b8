// The part of Foundation, Metal and MetalPerformanceShaders that Ingot calls, as of macOS 15.
#pragma once

#include "backends/metal/objc.hpp"

namespace ingot::backend::metal {

/// `NSUInteger`
using Count = std::uint64_t;

struct Size {
  static constexpr std::string_view kTypeCode = "{QQQ}";
  Count width, height, depth;
};

struct Range {
  static constexpr std::string_view kTypeCode = "{QQ}";
  Count location, length;
};

struct Origin {
  static constexpr std::string_view kTypeCode = "{QQQ}";
  Count x, y, z;
};

struct ResourceId {
  static constexpr std::string_view kTypeCode = "{Q}";
  std::uint64_t value;
};

enum class StringEncoding : Count { utf8 = 4 };
enum class GpuFamily : std::int64_t { apple7 = 1007 };
/// Also with the default caching, and with hazards tracked.
enum class ResourceOptions : Count { shared = 0 };
enum class ResourceUsage : Count { read = 1, read_and_write = 3 };
enum class LanguageVersion : Count { metal_3_2 = (3 << 16) + 2, metal_4_0 = 4 << 16 };
enum class MathMode : std::int64_t { safe = 0, relaxed = 1, fast = 2 };
enum class MathFunctions : std::int64_t { fast = 0, precise = 1 };
enum class LogLevel : std::int64_t { debug = 1 };
enum class CommandStatus : Count { completed = 4, error = 5 };
enum class CommandError : std::int64_t { out_of_memory = 8 };
enum class MatrixType : std::uint32_t { float16 = 0x10000010, float32 = 0x10000020 };

/// A vector of `n` follows its scalar at a distance of `n - 1`.
enum class DataType : Count {
  float32 = 3,
  float16 = 16,
  int32 = 29,
  uint32 = 33,
  int16 = 37,
  uint16 = 41,
  int8 = 45,
  uint8 = 49,
  boolean = 53,
  int64 = 81,
  uint64 = 85,
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and a type.
#define INGOT_METHOD(name, selector, ...) inline constinit const Method<__VA_ARGS__> name(selector)
// NOLINTEND(bugprone-macro-parentheses)

namespace ns {
INGOT_METHOD(allocate, "alloc", Object());
INGOT_METHOD(create, "new", Object());
INGOT_METHOD(responds_to, "respondsToSelector:", bool(Selector));
INGOT_METHOD(init_string,
             "initWithBytes:length:encoding:", Object(const void*, Count, StringEncoding));
INGOT_METHOD(utf8, "UTF8String", const char*());
INGOT_METHOD(count, "count", Count());
INGOT_METHOD(at, "objectAtIndex:", Object(Count));
INGOT_METHOD(set_entry, "setObject:forKey:", void(Id, Id));
INGOT_METHOD(error_code, "code", CommandError());
INGOT_METHOD(error_text, "localizedDescription", Object());
}  // namespace ns

namespace device {
INGOT_METHOD(name, "name", Object());
INGOT_METHOD(supports, "supportsFamily:", bool(GpuFamily));
INGOT_METHOD(working_set, "recommendedMaxWorkingSetSize", std::uint64_t());
INGOT_METHOD(largest_buffer, "maxBufferLength", Count());
INGOT_METHOD(new_buffer, "newBufferWithLength:options:", Object(Count, ResourceOptions));
INGOT_METHOD(new_buffer_from,
             "newBufferWithBytes:length:options:", Object(const void*, Count, ResourceOptions));
INGOT_METHOD(new_queue, "newCommandQueueWithDescriptor:", Object(Id));
INGOT_METHOD(new_log_state, "newLogStateWithDescriptor:error:", Object(Id, Id*));
INGOT_METHOD(new_event, "newSharedEvent", Object());
INGOT_METHOD(new_library, "newLibraryWithSource:options:error:", Object(Id, Id, Id*));
INGOT_METHOD(new_pipeline, "newComputePipelineStateWithFunction:error:", Object(Id, Id*));
INGOT_METHOD(new_residency_set, "newResidencySetWithDescriptor:error:", Object(Id, Id*));
INGOT_METHOD(new_texture, "newTextureWithDescriptor:", Object(Id));
INGOT_METHOD(new_sampler, "newSamplerStateWithDescriptor:", Object(Id));
INGOT_METHOD(row_alignment, "minimumLinearTextureAlignmentForPixelFormat:", Count(Count));
INGOT_METHOD(texel_buffer_alignment, "minimumTextureBufferAlignmentForPixelFormat:", Count(Count));
}  // namespace device

namespace buffer {
INGOT_METHOD(contents, "contents", void*());
INGOT_METHOD(length, "length", Count());
INGOT_METHOD(address, "gpuAddress", std::uint64_t());
INGOT_METHOD(new_texture, "newTextureWithDescriptor:offset:bytesPerRow:", Object(Id, Count, Count));
}  // namespace buffer

namespace texture {
INGOT_METHOD(set_type, "setTextureType:", void(Count));
INGOT_METHOD(set_format, "setPixelFormat:", void(Count));
INGOT_METHOD(set_width, "setWidth:", void(Count));
INGOT_METHOD(set_height, "setHeight:", void(Count));
INGOT_METHOD(set_depth, "setDepth:", void(Count));
INGOT_METHOD(set_layers, "setArrayLength:", void(Count));
INGOT_METHOD(set_levels, "setMipmapLevelCount:", void(Count));
INGOT_METHOD(set_usage, "setUsage:", void(Count));
INGOT_METHOD(set_storage, "setStorageMode:", void(Count));
INGOT_METHOD(resource_id, "gpuResourceID", ResourceId());
}  // namespace texture

namespace sampler {
INGOT_METHOD(set_min_filter, "setMinFilter:", void(Count));
INGOT_METHOD(set_mag_filter, "setMagFilter:", void(Count));
INGOT_METHOD(set_mip_filter, "setMipFilter:", void(Count));
INGOT_METHOD(set_s_address, "setSAddressMode:", void(Count));
INGOT_METHOD(set_t_address, "setTAddressMode:", void(Count));
INGOT_METHOD(set_r_address, "setRAddressMode:", void(Count));
INGOT_METHOD(set_border, "setBorderColor:", void(Count));
INGOT_METHOD(set_comparison, "setCompareFunction:", void(Count));
INGOT_METHOD(set_normalized, "setNormalizedCoordinates:", void(bool));
INGOT_METHOD(set_least_level, "setLodMinClamp:", void(float));
INGOT_METHOD(set_most_level, "setLodMaxClamp:", void(float));
INGOT_METHOD(set_indirect, "setSupportArgumentBuffers:", void(bool));
}  // namespace sampler

namespace residency {
INGOT_METHOD(add, "addAllocation:", void(Id));
INGOT_METHOD(remove, "removeAllocation:", void(Id));
INGOT_METHOD(commit, "commit", void());
INGOT_METHOD(request, "requestResidency", void());
INGOT_METHOD(attach, "addResidencySet:", void(Id));
}  // namespace residency

namespace logging {
INGOT_METHOD(enable, "setEnableLogging:", void(bool));
INGOT_METHOD(set_level, "setLevel:", void(LogLevel));
INGOT_METHOD(set_buffer_bytes, "setBufferSize:", void(std::int64_t));
INGOT_METHOD(add_handler, "addLogHandler:", void(BlockReference));
INGOT_METHOD(set_state, "setLogState:", void(Id));
}  // namespace logging

namespace library {
INGOT_METHOD(set_language, "setLanguageVersion:", void(LanguageVersion));
INGOT_METHOD(set_math_mode, "setMathMode:", void(MathMode));
INGOT_METHOD(set_math_functions, "setMathFloatingPointFunctions:", void(MathFunctions));
INGOT_METHOD(set_macros, "setPreprocessorMacros:", void(Id));
INGOT_METHOD(set_constant, "setConstantValue:type:atIndex:", void(const void*, DataType, Count));
INGOT_METHOD(new_function, "newFunctionWithName:constantValues:error:", Object(Id, Id, Id*));
INGOT_METHOD(most_threads, "maxTotalThreadsPerThreadgroup", Count());
}  // namespace library

namespace commands {
INGOT_METHOD(begin, "commandBuffer", Object());
INGOT_METHOD(compute_encoder, "computeCommandEncoder", Object());
INGOT_METHOD(blit_encoder, "blitCommandEncoder", Object());
INGOT_METHOD(signal, "encodeSignalEvent:value:", void(Id, std::uint64_t));
INGOT_METHOD(wait_for, "encodeWaitForEvent:value:", void(Id, std::uint64_t));
INGOT_METHOD(commit, "commit", void());
INGOT_METHOD(wait, "waitUntilCompleted", void());
INGOT_METHOD(status, "status", CommandStatus());
INGOT_METHOD(error, "error", Object());
INGOT_METHOD(end_time, "GPUEndTime", double());
INGOT_METHOD(signaled_value, "signaledValue", std::uint64_t());
INGOT_METHOD(set_signaled_value, "setSignaledValue:", void(std::uint64_t));
}  // namespace commands

namespace encoder {
INGOT_METHOD(end, "endEncoding", void());
INGOT_METHOD(set_pipeline, "setComputePipelineState:", void(Id));
INGOT_METHOD(set_buffer, "setBuffer:offset:atIndex:", void(Id, Count, Count));
INGOT_METHOD(set_bytes, "setBytes:length:atIndex:", void(const void*, Count, Count));
INGOT_METHOD(set_threadgroup_memory, "setThreadgroupMemoryLength:atIndex:", void(Count, Count));
INGOT_METHOD(use, "useResource:usage:", void(Id, ResourceUsage));
INGOT_METHOD(dispatch_threads, "dispatchThreads:threadsPerThreadgroup:", void(Size, Size));
INGOT_METHOD(dispatch_threadgroups,
             "dispatchThreadgroups:threadsPerThreadgroup:", void(Size, Size));
INGOT_METHOD(fill, "fillBuffer:range:value:", void(Id, Range, std::uint8_t));
INGOT_METHOD(copy, "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:",
             void(Id, Count, Id, Count, Count));
INGOT_METHOD(set_texture, "setTexture:atIndex:", void(Id, Count));
INGOT_METHOD(set_sampler, "setSamplerState:atIndex:", void(Id, Count));
INGOT_METHOD(copy_to_texture,
             "copyFromBuffer:sourceOffset:sourceBytesPerRow:sourceBytesPerImage:sourceSize:"
             "toTexture:destinationSlice:destinationLevel:destinationOrigin:",
             void(Id, Count, Count, Count, Size, Id, Count, Count, Origin));
INGOT_METHOD(copy_from_texture,
             "copyFromTexture:sourceSlice:sourceLevel:sourceOrigin:sourceSize:toBuffer:"
             "destinationOffset:destinationBytesPerRow:destinationBytesPerImage:",
             void(Id, Count, Count, Origin, Size, Id, Count, Count, Count));
}  // namespace encoder

namespace mps {
INGOT_METHOD(describe, "matrixDescriptorWithRows:columns:matrices:rowBytes:matrixBytes:dataType:",
             Object(Count, Count, Count, Count, Count, MatrixType));
INGOT_METHOD(init_matrix, "initWithBuffer:offset:descriptor:", Object(Id, Count, Id));
INGOT_METHOD(init_product,
             "initWithDevice:transposeLeft:transposeRight:resultRows:resultColumns:interiorColumns:"
             "alpha:beta:",
             Object(Id, bool, bool, Count, Count, Count, double, double));
INGOT_METHOD(encode,
             "encodeToCommandBuffer:leftMatrix:rightMatrix:resultMatrix:", void(Id, Id, Id, Id));
}  // namespace mps

#undef INGOT_METHOD

inline Object create(const char* class_name) {
  return ns::create(runtime().find_class(class_name));
}

/// To be passed straight to an initializer, which takes over the reference.
inline Id allocate(const char* class_name) {
  return ns::allocate(runtime().find_class(class_name)).surrender();
}

/// Null unless the text is valid UTF-8.
inline Object make_string(std::string_view text) {
  return ns::init_string(allocate("NSString"), text.data(), text.size(), StringEncoding::utf8);
}

inline std::string describe_error(Id error) {
  return error == nullptr ? "Metal gave no reason" : ns::utf8(ns::error_text(error));
}

}  // namespace ingot::backend::metal
