// Handles go, or the process ends, while work is in flight; and kernels read too far.
#include <gmock/gmock.h>

#include <atomic>
#include <cstdlib>
#include <latch>
#include <thread>

#include "faults/child_process.hpp"
#include "support/device_test.hpp"
#include "support/temporary_directory.hpp"

namespace ingot::test {
namespace {

using ::testing::Each;

INGOT_DEVICE_SUITE(InFlight);

constexpr std::uint32_t kThreads = 256;
constexpr std::uint32_t kLaunches = 20;

/// It takes its time, and needs a thread's scratch memory on the CPU.
Function slow_increment() {
  return load(R"(
    kernel void increment(device uint* y, uint i [[thread_position_in_grid]],
                          uint lane [[thread_position_in_threadgroup]]) {
      threadgroup uint states[32];
      uint state = i + 1;
      for (uint round = 0; round < 50000; ++round) state = (state ^ (state >> 7)) * 1664525u;
      states[lane] = state | 1;
      threadgroup_barrier(mem_flags::mem_threadgroup);
      y[i] += states[31 - lane] & 1;
    })")
      .function("increment");
}

Dispatch over(const Array& y) { return Dispatch(Threads(kThreads), 32).buffer(0, y); }

Array start_counting(const Stream& stream, const Function& increment) {
  Array y = zeros(stream, {kThreads}, DType::uint32);
  for (std::uint32_t i = 0; i < kLaunches; ++i) increment.dispatch(stream, over(y));
  return y;
}

/// These go to a vendor's library where there is one.
void start_products(const Stream& stream) {
  const Array x = zeros(stream, {768, 768}, DType::float32);
  for (std::uint32_t i = 0; i < kLaunches; ++i) matmul(stream, x, x);
}

TEST_P(InFlight, AStreamAndItsLibraryMayBeDropped) {
  const Array y = start_counting(device().new_stream(), slow_increment());
  EXPECT_THAT(stream().read<std::uint32_t>(y), Each(kLaunches));
}

TEST_P(InFlight, APlanMayBeDropped) {
  const Array y = zeros(stream(), {kThreads}, DType::uint32);
  {
    PreparedDispatch plan = slow_increment().prepare(device(), over(y));
    for (std::uint32_t i = 0; i < kLaunches; ++i) plan.dispatch(stream());
  }
  // This unloads whatever code has been given up, and loads other code in its place.
  start_counting(device().new_stream(), slow_increment());
  EXPECT_THAT(stream().read<std::uint32_t>(y), Each(kLaunches));
}

TEST_P(InFlight, ACompiledFunctionMayThrowOrBeDropped) {
  const Array y = zeros(stream(), {kThreads}, DType::uint32);
  {
    bool fails = true;
    const auto inner = compile<1, 1>(stream(), [&](const Stream& s, const Array& in) {
      slow_increment().dispatch(s, over(in));
      if (std::exchange(fails, false)) throw 1;  // NOLINT(bugprone-std-exception-baseclass)
      return in;
    });
    const auto outer = compile<1, 1>(
        stream(), [&](const Stream& s, const Array& in) { return inner(s, {in})[0]; });
    EXPECT_THROW(outer(stream(), {y}), int);
    for (std::uint32_t i = 0; i < kLaunches; ++i) outer(stream(), {y});
  }
  device().clear_cache();
  EXPECT_THAT(stream().read<std::uint32_t>(y), Each(kLaunches));
}

TEST_P(InFlight, TheProcessMayExitWithoutDroppingAStream) {
  in_child_process([&] {
    start_products(stream());
    start_counting(stream(), slow_increment());
    static const Stream* const leaked = new Stream(device().new_stream());
    start_products(*leaked);
  });
}

TEST_P(InFlight, AStaticObjectMayWorkWhileTheProcessExits) {
  struct Latecomer {
    Latecomer() = default;
    Latecomer(const Latecomer&) = delete;
    Latecomer& operator=(const Latecomer&) = delete;
    ~Latecomer() {
      try {
        start_products(*stream);
        if (stream->read<std::uint32_t>(start_counting(*stream, slow_increment()))[0] != kLaunches)
          std::abort();
      } catch (const Error&) {
        // NVIDIA's driver may have shut down by now.
        if (stream->device().kind() == DeviceKind::cpu) throw;
      }
    }
    std::optional<Stream> stream;
    std::optional<Array> result;
  };
  in_child_process([&] {
    static Latecomer latecomer;
    latecomer.stream = stream();
    start_products(stream());
    latecomer.result = start_counting(stream(), slow_increment());
  });
}

TEST_P(InFlight, TheProcessMayExitUnderDetachedThreads) {
  in_child_process([&] {
    static std::latch started(2);
    const auto keep_busy = [device = device(), increment = slow_increment()] {
      try {
        for (bool first = true;; first = false) {
          const Stream stream = device.new_stream();
          start_counting(stream, increment);
          start_products(stream);
          if (first) started.count_down();
        }
      } catch (const Error&) {
        if (device.kind() == DeviceKind::cpu) throw;
      }
    };
    std::thread(keep_busy).detach();
    std::thread(keep_busy).detach();
    started.wait();
  });
}

TEST(CpuInFlight, AKernelThatNeverEndsDoesNotHoldUpTheExit) {
  in_child_process([] {
    static const Stream* const stream = new Stream(Device::cpu().new_stream());
    const Array count = zeros(*stream, {1}, DType::uint32);
    stream->synchronize();
    load(R"(kernel void spin(device atomic_uint* count) {
              while (true) atomic_store_explicit(count, 1, memory_order_relaxed);
            })")
        .function("spin")
        .dispatch(*stream, Dispatch(Threadgroups(8), 1).buffer(0, count));
    const std::atomic_ref running(*reinterpret_cast<std::uint32_t*>(count.native_handle()));
    while (running.load() == 0) std::this_thread::yield();
  });
}

TEST(EndlessLoops, CompileForEveryTarget) {
  const Library library = load(R"(
    kernel void serve(device atomic_uint* total, device uint* x, uint i [[thread_position_in_grid]]) {
      if (x[i] == 77) {
        while (true) {
          if (x[i + 1] > 3) {
            atomic_fetch_add_explicit(total, simd_sum(i), memory_order_relaxed);
          } else if (x[i + 2] != 0) {
            continue;
          }
          threadgroup_barrier(mem_flags::mem_device);
        }
      }
      x[i] = simd_sum(i);
    }
    // Lanes leave this loop only to return, which they do in place.
    kernel void finite(device uint* x, constant uint& n, uint i [[thread_position_in_grid]]) {
      if (x[i] != 77) return;
      for (uint j = 0; j < n; ++j) {
        if (x[i + 1] > 3) {
          x[i] += simd_sum(i);
        } else if (x[i + 2] != 0) {
          continue;
        }
        threadgroup_barrier(mem_flags::mem_device);
      }
    })");
  EXPECT_THAT(precompile(library).omissions, ::testing::IsEmpty());
}

TEST(OverReads, OfOneKibibyteDoNotCrashTheCpu) {
  const Function read_on = load(R"(
    constant uchar table[4096] = {1, 2, 3};
    kernel void read_on(device const uchar* x, constant uchar* bytes, constant uint2& ends,
                        device uchar* y, uint i [[thread_position_in_grid]]) {
      y[i] = x[ends.x + i] + bytes[ends.y + i] + table[ends.y + i];
    })")
                               .function("read_on");
  const Stream stream = Device::cpu().new_stream();
  const Array y = empty(stream, {1024}, DType::uint8);
  const std::vector<std::byte> bytes(4096);
  const auto read_past = [&](const Array& x, std::uint32_t inline_bytes) {
    const std::array ends = {static_cast<std::uint32_t>(x.size()), inline_bytes};
    read_on.dispatch(stream, Dispatch(Threads(y.size()), 256)
                                 .buffer(0, x)
                                 .bytes(1, std::span(bytes).first(inline_bytes))
                                 .value(2, ends)
                                 .buffer(3, y));
  };
  // Many at once, so that some end where their mapping does.
  std::vector<Array> arrays;
  for (std::size_t size = 1; size <= std::size_t{1} << 24; size *= 2) {
    for (std::size_t copy = 0; copy < 16; ++copy) {
      const Array x = arrays.emplace_back(empty(stream, {size - copy % 2}, DType::uint8));
      read_past(x, copy < 8 ? 16 : 4096);
      read_past(Array(x.buffer(), DType::uint8, {x.size() / 2}, x.size() - x.size() / 2), 16);
    }
  }
  const TemporaryDirectory folder;
  TensorFile::save(stream, folder.path() / "a", {{"x", zeros(stream, {4096}, DType::uint8)}});
  read_past(TensorFile::load(stream, folder.path() / "a").get("x"), 16);
  stream.synchronize();
}

}  // namespace
}  // namespace ingot::test
