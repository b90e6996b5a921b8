// What Metal's host API costs beside Ingot's own, on the device that `INGOT_DEVICE` names.
#include <Metal/Metal.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ingot/ingot.hpp>
#include <stdexcept>
#include <vector>

#include "support/platform.hpp"

namespace {

constexpr const char* kSource = R"(
  kernel void add(device float4* x, constant float& term, uint i [[thread_position_in_grid]]) {
    x[i] += term;
  })";
constexpr int kRounds = 31;

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(fmt::format("wrong result: {}", what));
}

/// The median seconds of each, taking turns so that both see the same machine.
std::array<double, 2> race(const auto& first, const auto& second) {
  std::array<std::vector<double>, 2> times;
  for (int round = 0; round < 2 * kRounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    round % 2 == 0 ? first() : second();
    times[round % 2].push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  for (auto& each : times) std::ranges::sort(each);
  return {times[0][kRounds / 2], times[1][kRounds / 2]};
}

class Bench {
 public:
  void dispatches() const {
    constexpr int kCount = 1000;
    constexpr std::size_t kThreads = 64;
    const id<MTLBuffer> x = [device_ newBufferWithLength:kThreads * 16
                                                 options:MTLResourceStorageModeShared];
    const ingot::Stream stream = ingot::Device::best().new_stream();
    const ingot::Function add = ingot::Library::from_source(kSource).function("add");
    const ingot::Array y = ingot::zeros(stream, {kThreads, 4}, ingot::DType::float32);
    const auto through_metal = [&] { [start(x, kCount) waitUntilCompleted]; };
    const auto directly = [&] {
      for (int each = 0; each < kCount; ++each)
        add.dispatch(stream,
                     ingot::Dispatch(ingot::Threads(kThreads), 64).buffer(0, y).value(1, 1.0F));
      stream.synchronize();
    };
    through_metal();
    directly();
    require(last_of(x) == kCount && stream.read<float>(y).back() == kCount, "small dispatches");
    const auto [metal, own] = race(through_metal, directly);
    fmt::print("1,000 small dispatches: {:.0f} us, beside {:.0f} us with ingot::Dispatch: {:.2f}x "
               "the time\n",
               metal * 1e6, own * 1e6, metal / own);
  }

  void streaming() const {
    constexpr std::size_t kBytes = std::size_t{256} << 20;
    const id<MTLBuffer> shared = [device_ newBufferWithLength:kBytes
                                                      options:MTLResourceStorageModeShared];
    const id<MTLBuffer> hidden = [device_ newBufferWithLength:kBytes
                                                      options:MTLResourceStorageModePrivate];
    auto* host = static_cast<float*>(shared.contents);
    std::fill_n(host, kBytes / sizeof(float), 5);
    const auto pass = [&](id<MTLBuffer> x) { [start(x, 1) waitUntilCompleted]; };
    pass(shared);
    pass(hidden);
    require(host[0] == 6 && host[kBytes / sizeof(float) - 1] == 6, "streaming");
    const auto [untouched, unseen] = race([&] { pass(shared); }, [&] { pass(hidden); });
    fmt::print(
        "Streaming 256 MiB in place: {:.0f} GB/s shared, {:.0f} GB/s private: {:.2f}x the speed\n",
        2e-9 * kBytes / untouched, 2e-9 * kBytes / unseen, unseen / untouched);

    const double one = race([&] { pass(shared), host[12345] += 1; }, [] {})[0];
    const double all =
        race([&] { pass(shared), static_cast<float*>(shared.contents)[12345] += 1; }, [] {})[0];
    fmt::print("A pass, and then one float changed: {:.0f} us through a kept pointer, {:.0f} us "
               "through contents\n",
               one * 1e6, all * 1e6);
  }

  void memory() const {
    constexpr int kCount = 100'000;
    const id<MTLBuffer> x = [device_ newBufferWithLength:1024 options:MTLResourceStorageModeShared];
    require(last_of(x) == 0, "a new buffer");
    fmt::print("Resident MiB after each quarter of 100,000 command buffers:");
    for (int quarter = 0; quarter < 4; ++quarter) {
      id<MTLCommandBuffer> last = nil;
      for (int each = 0; each < kCount / 4; ++each) last = start(x, 1);
      [last waitUntilCompleted];
      fmt::print(" {:.1f}", static_cast<double>(ingot::detail::resident_bytes()) / (1 << 20));
    }
    fmt::print("\n");
    require(last_of(x) == kCount, "many command buffers");
  }

 private:
  static float last_of(id<MTLBuffer> x) {
    return static_cast<const float*>(x.contents)[x.length / sizeof(float) - 1];
  }

  /// Adds 1 that many times.
  id<MTLCommandBuffer> start(id<MTLBuffer> x, int count) const {
    @autoreleasepool {
      const float term = 1;
      const NSUInteger threads = x.length / 16;
      id<MTLCommandBuffer> commands = [queue_ commandBuffer];
      id<MTLComputeCommandEncoder> encoder = [commands computeCommandEncoder];
      for (int each = 0; each < count; ++each) {
        [encoder setComputePipelineState:add_];
        [encoder setBuffer:x offset:0 atIndex:0];
        [encoder setBytes:&term length:sizeof term atIndex:1];
        [encoder dispatchThreads:MTLSizeMake(threads, 1, 1)
            threadsPerThreadgroup:MTLSizeMake(std::min(threads, 256UL), 1, 1)];
      }
      [encoder endEncoding];
      [commands commit];
      return commands;
    }
  }

  const id<MTLDevice> device_ = MTLCreateSystemDefaultDevice();
  const id<MTLCommandQueue> queue_ = [device_ newCommandQueue];
  const id<MTLComputePipelineState> add_ =
      [device_ newComputePipelineStateWithFunction:[[device_ newLibraryWithSource:@(kSource)
                                                                          options:nil
                                                                            error:nil]
                                                       newFunctionWithName:@"add"]
                                             error:nil];
};

}  // namespace

int main() try {
  @autoreleasepool {
    fmt::print("{}\n", ingot::Device::best().description());
    const Bench bench;
    bench.dispatches();
    bench.streaming();
    bench.memory();
  }
} catch (const std::exception& failure) {
  fmt::print(stderr, "{}\n", failure.what());
  return 1;
}
