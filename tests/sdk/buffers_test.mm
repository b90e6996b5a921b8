#include <fcntl.h>
#include <mach/mach.h>

#include <csignal>
#include <fstream>
#include <numeric>
#include <random>

#include "sdk/fixture.hpp"
#include "support/temporary_directory.hpp"

namespace ingot::test {
namespace {

using Buffers = MetalTest;

/// On each side of the size at which a GPU's mirror changes its method.
constexpr std::array<std::size_t, 3> kCounts = {5, 16384, 300'032};

TEST_F(Buffers, StartAsZerosOrAreNilIfTooLarge) {
  for (const std::size_t count : kCounts) {
    const id<MTLBuffer> x = [device_ newBufferWithLength:count * 4 options:0];
    run([&](Compute encoder) { add(encoder, x, 2); });
    EXPECT_THAT(read(x), Each(2));
  }
  EXPECT_EQ([device_ newBufferWithLength:NSUIntegerMax options:0], nil);
}

TEST_F(Buffers, TheHostAndTheDeviceTakeTurnsThroughOnePointer) {
  std::mt19937 random(17);
  for (const std::size_t count : kCounts) {
    vm_address_t pages = 0;
    ASSERT_EQ(vm_allocate(mach_task_self(), &pages, count * 4, VM_FLAGS_ANYWHERE), KERN_SUCCESS);
    @autoreleasepool {
      for (const id<MTLBuffer> x in @[
             [device_ newBufferWithLength:count * 4 options:0],
             [device_ newBufferWithLength:count * 4 options:MTLResourceStorageModeManaged],
             [device_ newBufferWithBytesNoCopy:reinterpret_cast<void*>(pages)
                                        length:count * 4
                                       options:0
                                   deallocator:^(void* start, NSUInteger bytes) {
                                     vm_deallocate(mach_task_self(),
                                                   reinterpret_cast<vm_address_t>(start), bytes);
                                   }]
           ]) {
        auto* host = static_cast<int*>(x.contents);
        const id<MTLBuffer> copied = [device_ newBufferWithLength:x.length options:0];
        std::vector<int> expected(count);
        for (int turn = 0; turn < 24; ++turn) {
          const std::size_t at = random() % count;
          expected[at] = host[at] = turn * 1000;
          // The first turns only read it, as kernels do with weights.
          const std::size_t first = random() % count;
          const bool writes = turn > 5 && random() % 2 == 0;
          run([&](Compute encoder) {
            if (writes) add(encoder, x, 1, first * 4, count - first);
            copy(encoder, x, copied);
          });
          for (std::size_t each = first; writes && each < count; ++each) ++expected[each];
          ASSERT_EQ(read(copied), expected);
          ASSERT_EQ(host[count - 1], expected.back());
        }
        EXPECT_EQ(std::vector(host, host + count), expected);
      }
    }
  }
}

TEST_F(Buffers, TheHostFillsOnePartWhileTheDeviceWorksOnAnother) {
  for (const std::size_t slot : {16, 65536}) {
    constexpr int kSlots = 8;
    const id<MTLBuffer> ring = [device_ newBufferWithLength:kSlots * slot * 4 options:0];
    auto* host = static_cast<int*>(ring.contents);
    id<MTLCommandBuffer> last = nil;
    for (int each = 0; each < kSlots; ++each) {
      std::fill_n(host + each * slot, slot, each);
      last = start([&](Compute encoder) { add(encoder, ring, 100, each * slot * 4, slot); });
    }
    await(last);
    for (std::size_t at = 0; at < kSlots * slot; ++at) ASSERT_EQ(host[at], 100 + at / slot);
  }
}

TEST_F(Buffers, AKeptPointerGoesToSystemCalls) {
  TemporaryDirectory folder;
  const std::string path = folder.path() / "values";
  const std::size_t count = kCounts.back();
  const id<MTLBuffer> x = [device_ newBufferWithLength:count * 4 options:0];
  char* host = static_cast<char*>(x.contents);
  run([&](Compute encoder) { add(encoder, x, 3); });
  ASSERT_TRUE(std::ofstream(path).write(host, static_cast<std::streamsize>(x.length)).flush());
  run([&](Compute encoder) { add(encoder, x, 50); });
  std::FILE* file = std::fopen(path.c_str(), "r");
  ASSERT_EQ(std::fread(host, 4, count, file), count);
  std::fclose(file);
  run([&](Compute encoder) { add(encoder, x, 1); });
  EXPECT_THAT(read([device_ newBufferWithBytes:host length:x.length options:0]), Each(4));
}

TEST_F(Buffers, AHandlerThatIsSetLaterGetsOnlyTrueFaults) {
  const id<MTLBuffer> x = [device_ newBufferWithLength:1 << 20 options:0];
  const auto* host = static_cast<volatile int*>(x.contents);
  run([&](Compute encoder) { add(encoder, x, 3); });
  const auto previous = std::signal(SIGSEGV, [](int /*signal*/) { _exit(7); });
  EXPECT_EQ(host[0], 3);
  EXPECT_EXIT(*reinterpret_cast<volatile int*>(8) = 1, testing::ExitedWithCode(7), "");
  std::signal(SIGSEGV, previous);
}

TEST_F(Buffers, ATrueFaultStillEndsTheProcess) {
  (void)read([device_ newBufferWithLength:1 << 20 options:0]);
  EXPECT_EXIT(*reinterpret_cast<volatile int*>(8) = 1, testing::KilledBySignal(SIGSEGV), "");
}

TEST_F(Buffers, WrappedMemoryIsCopiedAndLastsUntilItsWorkEnds) {
  std::vector<int> from = {1, 2, 3};
  std::vector<int> to(3);
  const id<MTLBuffer> hidden = [device_ newBufferWithLength:12
                                                    options:MTLResourceStorageModePrivate];
  const id<MTLSharedEvent> gate = [device_ newSharedEvent];
  const NSUInteger allocated = device_.currentAllocatedSize;
  std::atomic<int> released = 0;
  std::atomic<int>* count = &released;
  id<MTLCommandBuffer> commands = [queue_ commandBuffer];
  @autoreleasepool {
    const auto wrap = [&](std::vector<int>& values) {
      return [device_ newBufferWithBytesNoCopy:values.data()
                                        length:12
                                       options:0
                                   deallocator:^(void*, NSUInteger) {
                                     ++*count;
                                   }];
    };
    [commands encodeWaitForEvent:gate value:1];
    const Blit encoder = [commands blitCommandEncoder];
    [encoder copyFromBuffer:wrap(from) sourceOffset:0 toBuffer:hidden destinationOffset:0 size:12];
    [encoder copyFromBuffer:hidden sourceOffset:4 toBuffer:wrap(to) destinationOffset:0 size:8];
    [encoder endEncoding];
    [commands commit];
  }
  EXPECT_EQ(released, 0);
  from[1] = 20;
  gate.signaledValue = 1;
  await(commands);
  EXPECT_THAT(to, ElementsAre(20, 3, 0));
  EXPECT_EQ(released, 2);
  EXPECT_EQ(device_.currentAllocatedSize, allocated);
}

TEST_F(Buffers, AHeapKeepsAccountsOrPlacesThem) {
  MTLHeapDescriptor* wanted = [MTLHeapDescriptor new];
  wanted.size = 1024;
  wanted.storageMode = MTLStorageModeShared;
  const id<MTLHeap> automatic = [device_ newHeapWithDescriptor:wanted];
  const id<MTLBuffer> most = [automatic newBufferWithLength:700 options:0];
  EXPECT_EQ(most.heap, automatic);
  EXPECT_EQ(most.hazardTrackingMode, MTLHazardTrackingModeUntracked);
  EXPECT_EQ([automatic newBufferWithLength:700 options:0], nil);
  [most makeAliasable];
  EXPECT_NE([automatic newBufferWithLength:700 options:0], nil);
  EXPECT_EQ(automatic.usedSize, 0);

  wanted.type = MTLHeapTypePlacement;
  const id<MTLHeap> placed = [device_ newHeapWithDescriptor:wanted];
  const id<MTLBuffer> whole = [placed newBufferWithLength:512 options:0 offset:0];
  const id<MTLBuffer> part = [placed newBufferWithLength:8 options:0 offset:256];
  run([&](Compute encoder) { add(encoder, part, 9); });
  EXPECT_THAT(std::span(static_cast<int*>(whole.contents) + 63, 4), ElementsAre(0, 9, 9, 0));
}

constexpr const char* kGather = R"(
  struct Inner { device int* second; int terms[2]; };
  struct Arguments { const device int* first [[id(1)]]; float scale; Inner inner [[id(10)]]; };
  kernel void k(constant Arguments& all) {
    *all.inner.second = int(*all.first * all.scale) + all.inner.terms[1];
  })";

TEST_F(Buffers, AnArgumentBufferReachesWhatIsDeclaredOrResident) {
  const id<MTLComputePipelineState> gather = pipeline(@"k", kGather);
  const id<MTLArgumentEncoder> filler =
      [[library(kGather) newFunctionWithName:@"k"] newArgumentEncoderWithBufferIndex:0];
  EXPECT_EQ(filler.encodedLength, 32);
  const id<MTLBuffer> arguments = [device_ newBufferWithLength:filler.encodedLength options:0];
  const id<MTLBuffer> first = buffer({0, 0});
  const id<MTLBuffer> second = buffer({0});
  [filler setArgumentBuffer:arguments offset:0];
  [filler setBuffer:first offset:4 atIndex:1];
  *static_cast<float*>([filler constantDataAtIndex:2]) = 1.5;
  [filler setBuffer:second offset:0 atIndex:10];
  *static_cast<int*>([filler constantDataAtIndex:12]) = 100;
  auto* in = static_cast<int*>(first.contents);
  const auto* out = static_cast<int*>(second.contents);
  const auto launch = [&](Compute encoder) {
    [encoder setComputePipelineState:gather];
    [encoder setBuffer:arguments offset:0 atIndex:0];
    dispatch(encoder, 1);
  };

  in[1] = 4;
  run([&](Compute encoder) {
    [encoder useResource:first usage:MTLResourceUsageRead];
    [encoder useResource:second usage:MTLResourceUsageWrite];
    launch(encoder);
  });
  EXPECT_EQ(*out, 106);

  const id<MTLResidencySet> resident =
      [device_ newResidencySetWithDescriptor:[MTLResidencySetDescriptor new] error:nil];
  [resident addAllocation:first];
  [resident addAllocation:second];
  [resident commit];
  [queue_ addResidencySet:resident];
  EXPECT_EQ(resident.allocationCount, 2);
  in[1] = 8;
  run(launch);
  EXPECT_EQ(*out, 112);
}

TEST_F(Buffers, DescriptorsLayAnArgumentBufferOutAsAStruct) {
  const auto describe = [](MTLDataType type, NSUInteger index, NSUInteger count) {
    MTLArgumentDescriptor* made = [MTLArgumentDescriptor argumentDescriptor];
    made.dataType = type;
    made.index = index;
    made.arrayLength = count;
    return made;
  };
  const id<MTLArgumentEncoder> filler = [device_ newArgumentEncoderWithArguments:@[
    describe(MTLDataTypeHalf, 0, 0), describe(MTLDataTypePointer, 1, 2),
    describe(MTLDataTypeFloat3, 3, 0)
  ]];
  const id<MTLBuffer> arguments = [device_ newBufferWithLength:96 options:0];
  [filler setArgumentBuffer:arguments startOffset:0 arrayElement:1];
  EXPECT_EQ(filler.encodedLength, 48);
  EXPECT_EQ([filler constantDataAtIndex:2], static_cast<char*>(arguments.contents) + 48 + 16);
  EXPECT_EQ([filler constantDataAtIndex:3], static_cast<char*>(arguments.contents) + 48 + 32);
}

}  // namespace
}  // namespace ingot::test
