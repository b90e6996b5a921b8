#pragma once

#include <Metal/Metal.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

namespace ingot::test {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

inline constexpr const char* kCommonKernels = R"(
  kernel void add(device int* x, constant int& term, uint i [[thread_position_in_grid]]) {
    x[i] += term;
  }
  kernel void copy(const device int* x, device int* y, uint i [[thread_position_in_grid]]) {
    y[i] = x[i];
  }
  kernel void count(device atomic_int* total) {
    atomic_fetch_add_explicit(total, 1, memory_order_relaxed);
  })";

class MetalTest : public ::testing::Test {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  [[nodiscard]] id<MTLLibrary> library(const char* source) const {
    NSError* error = nil;
    NSString* text =
        [NSString stringWithFormat:@"#include <metal_stdlib>\nusing namespace metal;%s", source];
    id<MTLLibrary> made = [device_ newLibraryWithSource:text options:nil error:&error];
    EXPECT_NE(made, nil) << error.localizedDescription.UTF8String;
    return made;
  }

  [[nodiscard]] id<MTLComputePipelineState> pipeline(NSString* name,
                                                     const char* source = kCommonKernels) const {
    NSError* error = nil;
    id<MTLComputePipelineState> made =
        [device_ newComputePipelineStateWithFunction:[library(source) newFunctionWithName:name]
                                               error:&error];
    EXPECT_NE(made, nil) << error.localizedDescription.UTF8String;
    return made;
  }

  template <class T = int>
  [[nodiscard]] id<MTLBuffer> buffer(const std::vector<T>& values,
                                     MTLResourceOptions options = 0) const {
    return
        [device_ newBufferWithBytes:values.data() length:values.size() * sizeof(T) options:options];
  }

  template <class T = int>
  static std::vector<T> read(id<MTLBuffer> from) {
    const auto* values = static_cast<const T*>(from.contents);
    const std::size_t count = from.length / sizeof(T);
    return {values, values + count};
  }

  static void dispatch(id<MTLComputeCommandEncoder> encoder, NSUInteger threads) {
    [encoder dispatchThreads:MTLSizeMake(threads, 1, 1)
        threadsPerThreadgroup:MTLSizeMake(32, 1, 1)];
  }

  /// To all of it, or to `count` elements from the offset.
  void add(id<MTLComputeCommandEncoder> encoder, id<MTLBuffer> x, int term, NSUInteger offset = 0,
           NSUInteger count = 0) const {
    [encoder setComputePipelineState:add_];
    [encoder setBuffer:x offset:offset atIndex:0];
    [encoder setBytes:&term length:sizeof term atIndex:1];
    dispatch(encoder, count != 0 ? count : x.length / sizeof(int));
  }

  void copy(id<MTLComputeCommandEncoder> encoder, id<MTLBuffer> from, id<MTLBuffer> to) const {
    [encoder setComputePipelineState:copy_];
    [encoder setBuffer:from offset:0 atIndex:0];
    [encoder setBuffer:to offset:0 atIndex:1];
    dispatch(encoder, to.length / sizeof(int));
  }

  static void encode(id<MTLCommandBuffer> commands, const auto& work,
                     MTLDispatchType type = MTLDispatchTypeSerial) {
    id<MTLComputeCommandEncoder> encoder = [commands computeCommandEncoderWithDispatchType:type];
    work(encoder);
    [encoder endEncoding];
  }

  id<MTLCommandBuffer> start(const auto& work, MTLDispatchType type = MTLDispatchTypeSerial) const {
    id<MTLCommandBuffer> commands = [queue_ commandBuffer];
    encode(commands, work, type);
    [commands commit];
    return commands;
  }

  static void await(id<MTLCommandBuffer> commands) {
    [commands waitUntilCompleted];
    EXPECT_EQ(commands.status, MTLCommandBufferStatusCompleted);
  }

  static void finish(id<MTLCommandBuffer> commands) {
    [commands commit];
    await(commands);
  }

  void run(const auto& work, MTLDispatchType type = MTLDispatchTypeSerial) const {
    await(start(work, type));
  }

  void blit(const auto& work) const {
    id<MTLCommandBuffer> commands = [queue_ commandBuffer];
    id<MTLBlitCommandEncoder> encoder = [commands blitCommandEncoder];
    work(encoder);
    [encoder endEncoding];
    finish(commands);
  }

  const id<MTLDevice> device_ = MTLCreateSystemDefaultDevice();
  const id<MTLCommandQueue> queue_ = [device_ newCommandQueue];
  const id<MTLComputePipelineState> add_ = pipeline(@"add");
  const id<MTLComputePipelineState> copy_ = pipeline(@"copy");
};

using Compute = id<MTLComputeCommandEncoder>;
using Blit = id<MTLBlitCommandEncoder>;

}  // namespace ingot::test
