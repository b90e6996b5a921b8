#include <gmock/gmock.h>

#include <atomic>
#include <numeric>

#include "support/device_test.hpp"

namespace ingot {
namespace {

using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(Ordering);

/// The kernel reads its input only after a long loop, so work that failed to wait would overtake
/// it.
constexpr std::string_view kOrderingSource = R"(
  kernel void slow_add(device const uint* x, device uint* y, constant uint& rounds) {
    uint state = 1;
    for (uint i = 0; i < rounds; ++i) state = (state ^ (state >> 7)) * 1664525u + 1013904223u;
    y[0] = x[state == 0 ? 1 : 0] + state;
  })";
constexpr std::uint32_t kRounds = 3000000;

std::uint32_t slow_sum(std::uint32_t x) {
  std::uint32_t state = 1;
  for (std::uint32_t i = 0; i < kRounds; ++i) state = (state ^ (state >> 7)) * 1664525 + 1013904223;
  return x + state;
}

Array slow_add(const Function& function, const Stream& stream, const Array& x) {
  Array y = zeros(stream, {1}, DType::uint32);
  function.dispatch(stream, Dispatch(Threads(1), 1).buffer(0, x).buffer(1, y).value(2, kRounds));
  return y;
}

Function slow_kernel() { return test::load(kOrderingSource).function("slow_add"); }

TEST_P(Ordering, AReadOnAnotherStreamFollowsTheWrite) {
  const Function function = slow_kernel();
  const Stream other = device().new_stream();
  const Array once = slow_add(function, stream(), upload<std::uint32_t>({5}));
  const Array twice = slow_add(function, other, once);
  EXPECT_THAT(stream().read<std::uint32_t>(twice), ElementsAre(slow_sum(slow_sum(5))));
}

TEST_P(Ordering, RunsThatRecurKeepTheirOrderAndTakeNewArguments) {
  const Function function = test::load(R"(
    kernel void step(device uint* words, constant packed_uint4& how) {
      uint sum = 0;
      for (uint i = 0; i < how.y; ++i) sum += words[how.x + i];
      // Some steps are slow, so that one which failed to wait would overtake them.
      uint state = sum | 1;
      for (uint i = 0; i < how.z % 3 * 500; ++i) state = state * state | 1;
      words[how.z] = 3 * sum + how.w + (state & 1);
    })")
                                .function("step");
  std::vector<std::uint32_t> expected(8, 1);
  const Array words = upload<std::uint32_t>(expected);
  const auto both = [&](std::uint32_t from, std::uint32_t count, std::uint32_t to,
                        std::uint32_t term) {
    function.dispatch(
        stream(),
        Dispatch(Threads(1), 1).buffer(0, words).value(1, std::array{from, count, to, term}));
    expected[to] = 3 * std::reduce(&expected[from], &expected[from] + count) + term + 1;
  };
  for (std::uint32_t round = 0; round < 12; ++round) {
    stream().dispatch_together([&] {
      for (std::uint32_t layer = 0; layer < 20; ++layer) {
        for (std::uint32_t to = 1; to <= 4; ++to) {
          if (to > 1) stream().overlap_next_dispatch();
          both(0, 1, to, layer == 7 ? round : layer);
        }
        both(1, 4, 0, layer);
        if (round != 9 || layer != 11) continue;
        EXPECT_EQ(stream().read<std::uint32_t>(words), expected);
      }
    });
  }
  EXPECT_EQ(stream().read<std::uint32_t>(words), expected);
}

TEST_P(Ordering, ARunEndsWithAnErrorInIt) {
  const Function function = slow_kernel();
  std::optional<Array> sum;
  const auto work = [&] {
    sum = slow_add(function, stream(), upload<std::uint32_t>({5}));
    throw std::runtime_error("stop");
  };
  EXPECT_THROW(stream().dispatch_together(work), std::runtime_error);
  EXPECT_THAT(device().new_stream().read<std::uint32_t>(*sum), ElementsAre(slow_sum(5)));
}

TEST_P(Ordering, AWriteOnAnotherStreamFollowsEveryRead) {
  const Function function = slow_kernel();
  const Stream reader = device().new_stream();
  const Stream writer = device().new_stream();
  const Array x = upload<std::uint32_t>({5});
  const Array first = slow_add(function, stream(), x);
  const Array second = slow_add(function, reader, x);
  writer.fill(x.buffer(), std::byte{0});
  EXPECT_THAT(writer.read<std::uint32_t>(x), ElementsAre(0));
  EXPECT_THAT(writer.read<std::uint32_t>(first), ElementsAre(slow_sum(5)));
  EXPECT_THAT(writer.read<std::uint32_t>(second), ElementsAre(slow_sum(5)));
}

TEST_P(Ordering, AWriteOnAnotherStreamFollowsTheWrite) {
  const Function function = slow_kernel();
  const Stream other = device().new_stream();
  const Array y = slow_add(function, stream(), upload<std::uint32_t>({5}));
  other.fill(y.buffer(), std::byte{0});
  stream().synchronize();
  EXPECT_THAT(other.read<std::uint32_t>(y), ElementsAre(0));
}

TEST_P(Ordering, ACopyToTheCpuFollowsTheKernel) {
  const Function function = slow_kernel();
  const Stream host = Device::cpu().new_stream();
  const Array y = copy(host, slow_add(function, stream(), upload<std::uint32_t>({5})));
  EXPECT_THAT(host.read<std::uint32_t>(y), ElementsAre(slow_sum(5)));
}

TEST_P(Ordering, InputsAndCodeMayBeDroppedInFlight) {
  const Stream other = device().new_stream();
  const Array y = slow_add(slow_kernel(), stream(), upload<std::uint32_t>({5}));
  std::vector<Array> newcomers(16, y);
  for (Array& newcomer : newcomers) newcomer = array<std::uint32_t>(other, {99});
  newcomers.clear();
  device().clear_cache();
  EXPECT_THAT(stream().read<std::uint32_t>(y), ElementsAre(slow_sum(5)));
}

TEST(CpuStreams, NeitherTheHostNorUnrelatedStreamsWaitForAKernel) {
  const Function wait_for_gate = test::load(R"(
    kernel void wait_for_gate(device atomic_uint* gate, device const int* x, device int* y) {
      while (atomic_load_explicit(gate, memory_order_relaxed) == 0) {}
      y[0] = x[0];
    })")
                                     .function("wait_for_gate");
  const Stream blocked = Device::cpu().new_stream();
  const Stream follower = Device::cpu().new_stream();
  const Stream unrelated = Device::cpu().new_stream();
  const Array gate = zeros(blocked, {1}, DType::uint32);
  const Array x = array<int>(blocked, {7});
  const Array y = zeros(blocked, {1}, DType::int32);
  blocked.synchronize();

  wait_for_gate.dispatch(blocked,
                         Dispatch(Threads(1), 1).buffer(0, gate).buffer(1, x).buffer(2, y));
  const Array copied = copy(follower, y);
  const Event copy_done = follower.record_event();
  EXPECT_THAT(unrelated.read<int>(x), ElementsAre(7));
  EXPECT_FALSE(copy_done.is_complete());

  std::atomic_ref(*reinterpret_cast<std::uint32_t*>(gate.native_handle())).store(1);
  EXPECT_THAT(unrelated.read<int>(copied), ElementsAre(7));
}

}  // namespace
}  // namespace ingot
