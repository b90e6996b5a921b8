// Each misuse under `MTL_DEBUG_LAYER=1`, beside a look-alike that must pass.
#include "sdk/fixture.hpp"

namespace ingot::test {
namespace {

class Validation : public MetalTest {
 protected:
  const id<MTLBuffer> x_ = buffer({1, 2, 3, 4}, MTLResourceHazardTrackingModeUntracked);
  const id<MTLBuffer> y_ = buffer({0, 0, 0, 0});
};

TEST_F(Validation, Bindings) {
  const auto launch = [&](id<MTLBuffer> x, NSUInteger offset, NSUInteger term_bytes) {
    run([&](Compute encoder) {
      const std::vector<char> term(term_bytes + 1);
      [encoder setComputePipelineState:add_];
      [encoder setBuffer:x offset:offset atIndex:0];
      [encoder setBytes:term.data() length:term_bytes atIndex:1];
      dispatch(encoder, 1);
    });
  };
  launch(x_, 12, 4096);
  EXPECT_DEATH(launch(nil, 0, 4), "'x', buffer 0. is missing");
  EXPECT_DEATH(launch(x_, 16, 4), "beyond the buffer's 16 bytes");
  EXPECT_DEATH(launch(x_, 2, 4), "not a multiple of 4");
  EXPECT_DEATH(launch(x_, 0, 2), "needs 4 bytes, but only 2");
  EXPECT_DEATH(launch(x_, 0, 4097), "above the limit of 4096");
}

TEST_F(Validation, EncodersAndResources) {
  EXPECT_DEATH(run([&](Compute encoder) { dispatch(encoder, 1); }), "no pipeline state");
  EXPECT_DEATH(run([&](Compute encoder) { [encoder setBuffer:x_ offset:0 atIndex:31]; }),
               "must be below 31");
  EXPECT_DEATH(run([&](Compute encoder) { [encoder setThreadgroupMemoryLength:20 atIndex:0]; }),
               "multiple of 16");
  EXPECT_DEATH(
      blit([&](Blit encoder) { [encoder fillBuffer:x_ range:NSMakeRange(8, 12) value:0]; }),
      "do not fit a buffer of 16");
  EXPECT_DEATH([[device_ newBufferWithLength:4 options:MTLResourceStorageModePrivate] contents],
               "the buffer is private");
  const id<MTLComputePipelineState> paint =
      pipeline(@"k", "kernel void k(texture2d<float, access::write> t) { t.write(1, uint2(0)); }");
  EXPECT_DEATH(run([&](Compute encoder) {
                 [encoder setComputePipelineState:paint];
                 [encoder setTexture:[device_ newTextureWithDescriptor:[MTLTextureDescriptor new]]
                             atIndex:0];
                 dispatch(encoder, 1);
               }),
               "without MTLTextureUsageShaderWrite");
}

TEST_F(Validation, ABufferReleasedUnderUnretainedReferences) {
  const auto launch = [&](id<MTLCommandBuffer> commands) {
    encode(commands, [&](Compute encoder) { add(encoder, buffer({1}), 1); });
    finish(commands);
  };
  launch([queue_ commandBuffer]);
  EXPECT_DEATH(launch([queue_ commandBufferWithUnretainedReferences]), "was released while");
}

TEST_F(Validation, TheHostTouchesABufferInFlight) {
  x_.label = @"weights";
  auto* x = static_cast<volatile int*>(x_.contents);
  auto* y = static_cast<volatile int*>(y_.contents);
  id<MTLCommandBuffer> commands = start([&](Compute encoder) { copy(encoder, x_, y_); });
  // However long ago the device finished, the program does not know that it has.
  EXPECT_DEATH((usleep(20000), std::exit(y[0])),
               "the host read offset 0 .* kernel 'copy' .* writes");
  EXPECT_DEATH(x[0] = 5, "the host wrote offset 0 of .*weights.* reads");
  EXPECT_DEATH((x[2] = 5, std::exit(0)), "the host wrote offset 8");
  EXPECT_EQ(int{x[1]}, 2);
  while (commands.status != MTLCommandBufferStatusCompleted) usleep(100);
  x[0] = 5;
  EXPECT_EQ(int{y[3]}, 4);
}

TEST_F(Validation, AConcurrentEncoderNeedsABarrier) {
  const auto launch = [&](const auto& between) {
    run(
        [&](Compute encoder) {
          add(encoder, y_, 1);
          between(encoder);
          copy(encoder, y_, x_);
        },
        MTLDispatchTypeConcurrent);
  };
  launch([](Compute encoder) { [encoder memoryBarrierWithScope:MTLBarrierScopeBuffers]; });
  launch([&](Compute encoder) { [encoder memoryBarrierWithResources:&y_ count:1]; });
  EXPECT_DEATH(launch([](Compute) {}),
               "kernel 'copy' .* reads .* kernel 'add' .* writes, with no barrier");
  EXPECT_DEATH(
      launch([](Compute encoder) { [encoder memoryBarrierWithScope:MTLBarrierScopeTextures]; }),
      "no barrier");
  EXPECT_DEATH(launch([&](Compute encoder) { [encoder memoryBarrierWithResources:&x_ count:1]; }),
               "no barrier");
}

TEST_F(Validation, ReadsAtomicsAndSeparatePartsNeedNone) {
  const id<MTLComputePipelineState> count = pipeline(@"count");
  const id<MTLBuffer> total = buffer({0});
  run(
      [&](Compute encoder) {
        copy(encoder, x_, buffer({0}));
        copy(encoder, x_, buffer({0}));
        add(encoder, y_, 1, 0, 2);
        add(encoder, y_, 2, 8, 2);
        [encoder setComputePipelineState:count];
        [encoder setBuffer:total offset:0 atIndex:0];
        dispatch(encoder, 3);
        dispatch(encoder, 4);
      },
      MTLDispatchTypeConcurrent);
  EXPECT_THAT(read(y_), ElementsAre(1, 1, 2, 2));
  EXPECT_THAT(read(total), ElementsAre(7));
}

TEST_F(Validation, EncodersOnAnUntrackedBufferNeedAFence) {
  const id<MTLFence> fence = [device_ newFence];
  const auto launch = [&](id<MTLBuffer> shared, bool waits) {
    start([&](Compute encoder) {
      add(encoder, shared, 1);
      [encoder updateFence:fence];
    });
    run([&](Compute encoder) {
      if (waits) [encoder waitForFence:fence];
      add(encoder, shared, 1);
    });
  };
  launch(y_, false);
  launch(x_, true);
  run([&](Compute encoder) {
    add(encoder, x_, 1);
    add(encoder, x_, 1);
  });
  EXPECT_DEATH(launch(x_, false), "no fence or event between their encoders");
}

}  // namespace
}  // namespace ingot::test
