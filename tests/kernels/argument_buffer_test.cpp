#include <gmock/gmock.h>

#include "support/device_test.hpp"
#include "support/refusal.hpp"

namespace ingot {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(ArgumentBuffers);

/// `slow_add` touches its arrays only after a long loop, so work that failed to wait would overtake
/// it.
constexpr std::string_view kSource = R"(
  struct Arguments {
    device const uint* x [[id(0)]];
    device uint* y [[id(1)]];
    uint rounds [[id(2)]];
  };
  kernel void slow_add(constant Arguments& arguments) {
    uint state = 1;
    for (uint i = 0; i < arguments.rounds; ++i) state = (state ^ (state >> 7)) * 1664525u + 1;
    arguments.y[0] = arguments.x[state == 0 ? 1 : 0] + state;
  }

  struct Row {
    device float* values;
  };
  kernel void number(device const Row* rows, uint2 at [[thread_position_in_grid]]) {
    rows[at.y].values[at.x] += at.y;
  })";

struct Arguments {
  std::uint64_t x;
  std::uint64_t y;
  std::uint32_t rounds;
};

constexpr std::uint32_t kRounds = 3000000;

std::uint32_t slow_sum(std::uint32_t x) {
  std::uint32_t state = 1;
  for (std::uint32_t i = 0; i < kRounds; ++i) state = (state ^ (state >> 7)) * 1664525 + 1;
  return x + state;
}

Function slow_kernel() { return test::load(kSource).function("slow_add"); }

Dispatch slow_add(const Array& x, const Array& y) {
  return Dispatch(Threads(1), 1)
      .value(0, Arguments{x.device_address(), y.device_address(), kRounds})
      .use(x, Usage::read)
      .use(y, Usage::write);
}

TEST_P(ArgumentBuffers, AnAddressIncludesTheViewsOffset) {
  const Array whole = upload<std::uint32_t>({1, 5, 0});
  slow_kernel().dispatch(stream(), slow_add(Array(whole.buffer(), DType::uint32, {1}, 4),
                                            Array(whole.buffer(), DType::uint32, {1}, 8)));
  EXPECT_THAT(stream().read<std::uint32_t>(whole), ElementsAre(1, 5, slow_sum(5)));
}

TEST_P(ArgumentBuffers, ATableReachesMoreArraysThanThereAreSlots) {
  constexpr std::size_t kRows = 100;
  constexpr std::size_t kWidth = 70;
  Dispatch dispatch(Threads(kWidth, kRows), {32, 2});
  std::vector<Array> rows;
  std::vector<std::uint64_t> table;
  for (std::size_t row = 0; row < kRows; ++row) {
    rows.push_back(upload(std::vector(kWidth, 0.5F)));
    table.push_back(rows.back().buffer().device_address());
    dispatch.use(rows.back().buffer(), Usage::write);
  }
  test::load(kSource).function("number").dispatch(stream(), dispatch.buffer(0, upload(table)));
  for (std::size_t row = 0; row < kRows; ++row) {
    EXPECT_THAT(stream().read<float>(rows[row]), Each(static_cast<float>(row) + 0.5F));
  }
}

TEST_P(ArgumentBuffers, OtherStreamsWaitForDeclaredUses) {
  const Stream reader = device().new_stream();
  const Stream writer = device().new_stream();
  const Array x = upload<std::uint32_t>({5});
  const Array y = zeros(stream(), {1}, DType::uint32);
  stream().synchronize();
  slow_kernel().dispatch(stream(), slow_add(x, y));
  writer.fill(x.buffer(), std::byte{0});
  EXPECT_THAT(reader.read<std::uint32_t>(y), ElementsAre(slow_sum(5)));
}

TEST_P(ArgumentBuffers, MemoryIsNotReusedUnderARunningKernel) {
  const Stream other = device().new_stream();
  const Array y = zeros(stream(), {1}, DType::uint32);
  {
    const Dispatch dispatch = slow_add(upload<std::uint32_t>({5}), y);
    stream().synchronize();
    slow_kernel().dispatch(stream(), dispatch);
  }
  EXPECT_THAT(other.read<std::uint32_t>(zeros(other, {1}, DType::uint32)), ElementsAre(0));
  EXPECT_THAT(stream().read<std::uint32_t>(y), ElementsAre(slow_sum(5)));
}

TEST_P(ArgumentBuffers, APlanOwnsItsUsesUntilTheyAreCleared) {
  const Array y = zeros(stream(), {1}, DType::uint32);
  PreparedDispatch plan = slow_kernel().prepare(device(), slow_add(upload<std::uint32_t>({5}), y));
  plan.dispatch(stream());
  EXPECT_THAT(stream().read<std::uint32_t>(y), ElementsAre(slow_sum(5)));
  const std::size_t with_x = device().memory_stats().active;
  plan.bindings().clear_uses();
  EXPECT_LT(device().memory_stats().active, with_x);
}

TEST_P(ArgumentBuffers, ABroadcastViewCannotBeWritten) {
  const Array x = upload<std::uint32_t>({5});
  EXPECT_REFUSED(invalid_dispatch, "broadcast",
                 slow_add(x, Array::strided(x.buffer(), DType::uint32, {4}, {0})));
}

TEST_P(ArgumentBuffers, AnotherDevicesMemoryIsRefused) {
  if (device() == Device::cpu()) GTEST_SKIP() << "needs a second device";
  const Array x = zeros(Device::cpu().new_stream(), {1}, DType::uint32);
  EXPECT_REFUSED(device_mismatch, "use",
                 slow_kernel().dispatch(stream(), slow_add(x, upload<std::uint32_t>({0}))));
}

}  // namespace
}  // namespace ingot
