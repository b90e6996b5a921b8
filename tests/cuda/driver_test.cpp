// Ingot as a guest of a program that uses CUDA itself, against a mock of the driver.
#include <gmock/gmock.h>

#include <numeric>

#include "cuda/mock/mock.hpp"
#include "support/device_test.hpp"
#include "support/refusal.hpp"

namespace ingot::test {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;

TEST(TwoGpus, CopyBlocksOfEverySizeToEachOther) {
  const Stream first = Device::gpu(0).new_stream();
  const Stream second = Device::gpu(1).new_stream();
  // The second size comes from a pool.
  for (const std::size_t count : {100, 300'000, 1 << 20}) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 1);
    const Array pulled = copy(second, array<int>(first, values));
    EXPECT_EQ(second.read<int>(pulled), values);
    const Array pushed = zeros(first, {count}, DType::int32);
    second.copy(pushed.buffer(), 0, pulled.buffer(), 0, pulled.buffer().size());
    EXPECT_EQ(first.read<int>(pushed), values);
  }
}

TEST(RecurringRuns, BecomeAGraphThatFollowsTheirArgumentsAndOtherWork) {
  const Stream stream = Device::gpu(0).new_stream();
  const Function touch = load("kernel void touch(device float* x) { x[1] = 0; }").function("touch");
  const auto holding = [&](float value) {
    return array<float>(stream, std::vector<float>{value, 0});
  };
  const Array fixed = holding(-1);
  for (int round = 1; round < 9; ++round) {
    const Array changing = holding(static_cast<float>(round));
    cuda_mock::take_activity();
    stream.dispatch_together([&] {
      for (const Array& x : {fixed, changing, fixed, changing}) {
        touch.dispatch(stream, Dispatch(Threads(1), 1).buffer(0, x));
      }
      stream.fill(changing.buffer(), std::byte{0});
      touch.dispatch(stream, Dispatch(Threads(1), 1).buffer(0, changing));
    });
    cuda_mock::Activity activity = cuda_mock::take_activity();
    // A kernel is given its buffer's bounds too.
    activity.values.erase(std::ranges::unique(activity.values).begin(), activity.values.end());
    EXPECT_THAT(activity.values, ElementsAre(-1, round, -1, round, 0));
    EXPECT_EQ(activity.graphs, round < 3 ? 0 : 1);
  }
}

class CapturedGraph : public ::testing::Test {
 protected:
  /// Its table is too long to travel with the launch.
  [[nodiscard]] static Function pick() {
    return load("kernel void pick(constant float* table, device float* y) { *y = table[700]; }")
        .function("pick");
  }

  [[nodiscard]] static Dispatch with_table(float value, const Array& y) {
    const std::vector<float> table(800, value);
    return Dispatch(Threads(1), 1).bytes(0, std::as_bytes(std::span(table))).buffer(1, y);
  }

  void capture(const auto& work) {
    host_.begin_capture();
    work();
    EXPECT_TRUE(host_.end_capture());
  }

  cuda_mock::HostStream host_;
  const Device gpu_ = Device::gpu(0);
  const Stream stream_ = gpu_.adopt_stream(host_.handle());
  const Array y_ = zeros(stream_, {2}, DType::float32);
};

TEST_F(CapturedGraph, KeepsTheValuesThatItWasGiven) {
  PreparedDispatch plan = pick().prepare(gpu_, with_table(3, y_));
  capture([&] {
    plan.dispatch(stream_);
    std::vector<float> values = {4, 5};
    stream_.write(y_.buffer(), std::as_bytes(std::span(values)));
    values = {0, 0};
  });
  EXPECT_THAT(stream_.read<float>(y_), Each(0));
  for (int other = 0; other < 20; ++other) {
    plan.bindings() = with_table(100, y_);
    plan.dispatch(stream_);
    static_cast<void>(array<float>(stream_, std::vector<float>(other % 2 == 0 ? 2 : 1024, 100)));
  }
  ASSERT_TRUE(host_.replay());
  EXPECT_THAT(host_.replayed_values, Contains(3));
  EXPECT_THAT(stream_.read<float>(y_), ElementsAre(4, 5));
}

TEST_F(CapturedGraph, OwnsItsCodeAndMemoryUntilItIsDestroyed) {
  const std::size_t active = gpu_.memory_stats().active;
  const std::size_t modules = cuda_mock::loaded_modules();
  capture([&] { pick().dispatch(stream_, with_table(3, zeros(stream_, {1}, DType::float32))); });
  gpu_.clear_cache();
  EXPECT_GT(gpu_.memory_stats().active, active);
  EXPECT_TRUE(host_.replay());
  host_.destroy_graph();
  EXPECT_EQ(gpu_.memory_stats().active, active);
  EXPECT_LE(cuda_mock::loaded_modules(), modules);
}

TEST_F(CapturedGraph, TakesACompiledFunctionThatIsThenDropped) {
  capture([&] {
    const auto step = compile<1, 1>(stream_, [](const Stream& s, const Array& x) {
      const Array constant = array<float>(s, {6, 7});
      pick().dispatch(s, with_table(3, constant));
      s.copy(x.buffer(), x.byte_offset(), constant.buffer(), 0, 2 * sizeof(float));
      return x;
    });
    for (int call = 0; call < 3; ++call) step(stream_, {y_});
  });
  gpu_.clear_cache();
  ASSERT_TRUE(host_.replay());
  EXPECT_THAT(stream_.read<float>(y_), ElementsAre(6, 7));
}

TEST_F(CapturedGraph, FollowsEarlierWorkOnOtherStreams) {
  const Stream loader = gpu_.new_stream();
  const Array weights = array<float>(loader, {8, 9});
  capture([&] { stream_.copy(y_.buffer(), 0, weights.buffer(), 0, 2 * sizeof(float)); });
  ASSERT_TRUE(host_.replay());
  EXPECT_THAT(stream_.read<float>(y_), ElementsAre(8, 9));
}

TEST_F(CapturedGraph, IsNotSpoiledByOtherStreamsAllocations) {
  {
    std::vector<Array> busy;
    busy.reserve(20);
    for (int count = 0; count < 20; ++count) busy.push_back(zeros(stream_, {5000}, DType::uint8));
  }
  const Stream other = gpu_.new_stream();
  capture([&] { EXPECT_THAT(other.read<int>(zeros(other, {1250}, DType::int32)), Each(0)); });
}

TEST_F(CapturedGraph, RefusesWhatNeedsItsWorkToRunAndStaysWhole) {
  const Array on_host = zeros(Device::cpu().new_stream(), {2}, DType::float32);
  capture([&] {
    EXPECT_REFUSED(invalid_operation, "a read cannot be part", stream_.read<float>(y_));
    EXPECT_REFUSED(invalid_operation, "an event cannot be part", stream_.record_event());
    EXPECT_REFUSED(invalid_operation, "is captured", stream_.synchronize());
    EXPECT_REFUSED(invalid_operation, "between devices", copy(stream_, on_host));
  });
}

}  // namespace
}  // namespace ingot::test
