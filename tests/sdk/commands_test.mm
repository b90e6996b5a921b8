#include <mach/mach_time.h>

#include <thread>

#include "sdk/fixture.hpp"

namespace ingot::test {
namespace {

using Commands = MetalTest;

TEST_F(Commands, RunInTheOrderOfEnqueueing) {
  const id<MTLBuffer> x = buffer({1});
  const id<MTLBuffer> y = buffer({0});
  id<MTLCommandBuffer> first = [queue_ commandBuffer];
  [first enqueue];
  @autoreleasepool {
    [[queue_ commandBuffer] enqueue];  // It is never committed, and holds nobody up.
  }
  id<MTLCommandBuffer> second = start([&](Compute encoder) { copy(encoder, x, y); });
  encode(first, [&](Compute encoder) { add(encoder, x, 4); });
  [first commit];
  await(second);
  EXPECT_THAT(read(y), ElementsAre(5));
}

TEST_F(Commands, HandlersRunInOrderBeforeTheWaitEnds) {
  const id<MTLBuffer> x = buffer({0});
  __block std::vector<int> seen;
  const double before = static_cast<double>(mach_absolute_time()) * 1e-9;
  id<MTLCommandBuffer> commands = [queue_ commandBuffer];
  EXPECT_EQ(commands.status, MTLCommandBufferStatusNotEnqueued);
  encode(commands, [&](Compute encoder) { add(encoder, x, 7); });
  [commands addScheduledHandler:^(id<MTLCommandBuffer>) {
    seen.push_back(-1);
  }];
  [commands addCompletedHandler:^(id<MTLCommandBuffer> done) {
    seen.push_back(static_cast<int>(done.status));
  }];
  [commands addCompletedHandler:^(id<MTLCommandBuffer>) {
    seen.push_back(read(x)[0]);
  }];
  [commands commit];
  finish([queue_ commandBuffer]);
  EXPECT_THAT(seen, ElementsAre(-1, MTLCommandBufferStatusCompleted, 7));
  EXPECT_GE(commands.GPUStartTime, before - 1e-3);
  EXPECT_GT(commands.GPUEndTime, commands.GPUStartTime);
  EXPECT_LE(commands.GPUEndTime, static_cast<double>(mach_absolute_time()) * 1e-9);
}

TEST_F(Commands, EventsOrderQueuesAndTheHost) {
  const id<MTLBuffer> x = buffer({0}, MTLResourceHazardTrackingModeUntracked);
  const id<MTLBuffer> y = buffer({0});
  const id<MTLSharedEvent> event = [device_ newSharedEvent];
  id<MTLCommandBuffer> reader = [[device_ newCommandQueue] commandBuffer];
  [reader encodeWaitForEvent:event value:3];
  encode(reader, [&](Compute encoder) { copy(encoder, x, y); });
  [reader commit];

  id<MTLCommandBuffer> writer = [queue_ commandBuffer];
  encode(writer, [&](Compute encoder) { add(encoder, x, 1); });
  [writer encodeSignalEvent:event value:1];
  [writer encodeWaitForEvent:event value:2];
  encode(writer, [&](Compute encoder) { add(encoder, x, 100); });
  [writer encodeSignalEvent:event value:3];
  [writer commit];

  MTLSharedEventListener* listener = [MTLSharedEventListener new];
  EXPECT_FALSE([event waitUntilSignaledValue:2 timeoutMS:1]);
  [event notifyListener:listener
                atValue:1
                  block:^(id<MTLSharedEvent> reached, uint64_t value) {
                    *static_cast<int*>(x.contents) *= 10;
                    reached.signaledValue = value + 1;
                  }];
  await(reader);
  EXPECT_THAT(read(y), ElementsAre(110));
}

TEST_F(Commands, AnIndirectGridComesFromEarlierWork) {
  const id<MTLBuffer> counts = buffer({-1, 1, 1, 1, 0, 1, 1});
  const id<MTLBuffer> total = buffer({0});
  const id<MTLComputePipelineState> count = pipeline(@"count");
  run([&](Compute encoder) {
    add(encoder, counts, 2, 4, 2);
    [encoder setComputePipelineState:count];
    [encoder setBuffer:total offset:0 atIndex:0];
    for (const NSUInteger offset : {4, 16})
      [encoder dispatchThreadgroupsWithIndirectBuffer:counts
                                 indirectBufferOffset:offset
                                threadsPerThreadgroup:MTLSizeMake(5, 1, 1)];
  });
  EXPECT_THAT(read(total), ElementsAre(3 * 3 * 5));
}

TEST_F(Commands, BindingsOutlastAPipelineAndADispatch) {
  const id<MTLBuffer> x = buffer({0, 0, 0});
  const id<MTLComputePipelineState> reverse = pipeline(@"k", R"(
    kernel void k(device int* x, threadgroup int* shared, uint i [[thread_position_in_grid]]) {
      shared[i] = x[i];
      threadgroup_barrier(mem_flags::mem_threadgroup);
      x[i] = shared[2 - i];
    })");
  run([&](Compute encoder) {
    add(encoder, x, 1);
    [encoder setBufferOffset:8 atIndex:0];
    dispatch(encoder, 1);
    [encoder setBufferOffset:0 atIndex:0];
    [encoder setComputePipelineState:reverse];
    [encoder setThreadgroupMemoryLength:16 atIndex:0];
    dispatch(encoder, 3);
  });
  EXPECT_THAT(read(x), ElementsAre(2, 1, 1));
}

TEST_F(Commands, BlitsFillAndCopyAtAnyOffset) {
  const id<MTLBuffer> hidden = [device_ newBufferWithLength:9
                                                    options:MTLResourceStorageModePrivate];
  const id<MTLBuffer> seen = buffer<std::uint8_t>(std::vector<std::uint8_t>(8, 1));
  blit([&](Blit encoder) {
    [encoder fillBuffer:hidden range:{4, 4} value:0xFE];
    [encoder fillBuffer:hidden range:{3, 2} value:7];
    [encoder copyFromBuffer:hidden sourceOffset:2 toBuffer:seen destinationOffset:1 size:5];
  });
  EXPECT_THAT(read<std::uint8_t>(seen), ElementsAre(1, 0, 7, 7, 0xFE, 0xFE, 1, 1));
}

TEST_F(Commands, ThreadsShareAQueue) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const id<MTLBuffer> x = buffer({0, 0});
      for (int turn = 1; turn <= 300; ++turn) {
        @autoreleasepool {
          id<MTLCommandBuffer> commands = start([&](Compute encoder) { add(encoder, x, 1); });
          if (turn % 100 == 0) await(commands);
        }
      }
      EXPECT_THAT(read(x), Each(300));
    });
  }
}

TEST_F(Commands, WhatAMacAssertsEndsTheProcess) {
  id<MTLCommandBuffer> commands = [queue_ commandBuffer];
  const Compute encoder = [commands computeCommandEncoder];
  EXPECT_DEATH([commands commit], "an encoder is still open");
  [encoder endEncoding];
  EXPECT_DEATH(dispatch(encoder, 1), "the encoder has ended");
  finish(commands);
  EXPECT_DEATH([commands commit], "already committed");
}

TEST_F(Commands, AHandlerWhoseThreadIsEndedLeavesTheProcessAlone) {
  const auto end_a_handler = [&] {
    id<MTLCommandBuffer> commands = [queue_ commandBuffer];
    [commands addCompletedHandler:^(id<MTLCommandBuffer>) {
      []() noexcept { pthread_exit(nullptr); }();
    }];
    [commands commit];
    usleep(200'000);
    std::_Exit(7);
  };
  EXPECT_EXIT(end_a_handler(), testing::ExitedWithCode(7), "");
}

using Unvalidated = MetalTest;

TEST_F(Unvalidated, AFailedCommandBufferHasAnErrorAndStillSignals) {
  const id<MTLBuffer> x = buffer({0});
  const id<MTLSharedEvent> event = [device_ newSharedEvent];
  id<MTLCommandBuffer> commands = [queue_ commandBuffer];
  encode(commands, [&](Compute encoder) {
    add(encoder, x, 1);
    [encoder dispatchThreads:MTLSizeMake(1, 1, 1) threadsPerThreadgroup:MTLSizeMake(64, 64, 1)];
    add(encoder, x, 10);
  });
  [commands encodeSignalEvent:event value:1];
  [commands commit];
  [commands waitUntilCompleted];
  EXPECT_EQ(commands.status, MTLCommandBufferStatusError);
  EXPECT_THAT(commands.error.localizedDescription.UTF8String, HasSubstr("allows 1024 threads"));
  EXPECT_EQ(event.signaledValue, 1);
  run([&](Compute encoder) { add(encoder, x, 100); });
  EXPECT_THAT(read(x), ElementsAre(101));
}

TEST_F(Unvalidated, ConstantsThatAreLeftOutBesideOthersAreZero) {
  MTLFunctionConstantValues* values = [MTLFunctionConstantValues new];
  const int given = 4;
  [values setConstantValue:&given type:MTLDataTypeInt atIndex:0];
  id<MTLFunction> function = [library(R"(
    constant int kGiven [[function_constant(0)]];
    constant int kForgotten [[function_constant(1)]];
    constant int kOptional [[function_constant(2)]];
    kernel void k(device int* x) {
      *x = kGiven + kForgotten + (is_function_constant_defined(kOptional) ? kOptional : 30);
    })") newFunctionWithName:@"k"
              constantValues:values
                       error:nil];
  EXPECT_FALSE(function.functionConstantsDictionary[@"kOptional"].required);
  const id<MTLBuffer> x = buffer({0});
  run([&](Compute encoder) {
    [encoder setComputePipelineState:[device_ newComputePipelineStateWithFunction:function
                                                                            error:nil]];
    [encoder setBuffer:x offset:0 atIndex:0];
    dispatch(encoder, 1);
  });
  EXPECT_THAT(read(x), ElementsAre(34));
}

TEST_F(Unvalidated, AWordMayHoldTheLastBytesOfABuffer) {
  const id<MTLBuffer> x = buffer<short>({1, 2, 3});
  const id<MTLComputePipelineState> count = pipeline(@"count");
  run([&](Compute encoder) {
    [encoder setComputePipelineState:count];
    [encoder setBuffer:x offset:4 atIndex:0];
    dispatch(encoder, 5);
  });
  EXPECT_THAT(read<short>(x), ElementsAre(1, 2, 8));
}

TEST_F(Unvalidated, WhatAMacForgivesRuns) {
  const id<MTLBuffer> x = buffer({0});
  const id<MTLComputePipelineState> lax = pipeline(@"k", R"(
    kernel void k(device int* x, constant long& shorter, constant int& unbound, device int* spare) {
      *x = int(shorter) + (*x ? unbound + *spare : 0);
    })");
  run([&](Compute encoder) {
    const int five = 5;
    [encoder setComputePipelineState:lax];
    [encoder setBuffer:x offset:0 atIndex:0];
    [encoder setBytes:&five length:sizeof five atIndex:1];
    dispatch(encoder, 0);
    dispatch(encoder, 1);
  });
  EXPECT_THAT(read(x), ElementsAre(5));
}

}  // namespace
}  // namespace ingot::test
