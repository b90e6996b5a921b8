// One array as several arguments of a launch.
#include <gmock/gmock.h>

#include <vector>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(Overlaps);

constexpr const char* kSwapPairs = R"(
    kernel void test(device const int* x, device int* y, uint i [[thread_position_in_grid]]) {
      const int first = x[2 * i];
      y[2 * i] = x[2 * i + 1];
      y[2 * i + 1] = first + 10 * x[2 * i];
    })";

TEST_P(Overlaps, AThreadSeesItsOwnStoresThroughAnotherArgument) {
  const Library source = load(kSwapPairs);
  for (const Library& library : {source, Library::from_precompiled(precompile(source).bytes)}) {
    PreparedDispatch plan = library.function("test").prepare(device(), Dispatch(Threads(2), 2));
    for (const bool in_place : {false, true, false, true}) {
      const Array x = upload<int>({1, 2, 3, 4});
      const Array y = in_place ? x : zeros(stream(), {4}, DType::int32);
      plan.bindings().buffer(0, x).buffer(1, y);
      plan.dispatch(stream());
      EXPECT_EQ(stream().read<int>(y),
                (in_place ? std::vector{2, 21, 4, 43} : std::vector{2, 11, 4, 33}));
    }
  }
}

TEST_P(Overlaps, ATraceAllowsForInputsThatAreOneArrayOnlyLater) {
  const Function swap = load(kSwapPairs).function("test");
  const auto traced =
      compile<2, 1>(stream(), [&](const Stream& on, const Array& x, const Array& y) {
        swap.dispatch(on, Dispatch(Threads(2), 2).buffer(0, x).buffer(1, y));
        return add(on, y, y);
      });
  const Array x = upload<int>({1, 2, 3, 4});
  EXPECT_THAT(stream().read<int>(traced(stream(), {x, upload<int>({0, 0, 0, 0})})[0]),
              ElementsAre(4, 22, 8, 66));
  EXPECT_THAT(stream().read<int>(traced(stream(), {x, x})[0]), ElementsAre(4, 42, 8, 86));
}

TEST_P(Overlaps, ViewsOfOneStorageOverlapBeyondTheirOwnElements) {
  const Array whole = upload<int>({1, 2, 3, 4});
  load(R"(
    kernel void test(constant int* x, device int* y) {
      const int before = x[2];
      y[0] = 9;
      y[1] = 10 * before + x[2];
    })")
      .function("test")
      .dispatch(stream(), Dispatch(Threads(1), 1)
                              .buffer(0, whole)
                              .buffer(1, Array(whole.buffer(), DType::int32, {2}, 8)));
  EXPECT_THAT(stream().read<int>(whole), ElementsAre(1, 2, 9, 39));
}

TEST_P(Overlaps, EachOfManyPairsIsOneMemory) {
  constexpr std::uint32_t kPairs = 6;
  Dispatch dispatch(Threads(1), 1);
  std::vector<Array> arrays;
  for (std::uint32_t pair = 0; pair < kPairs; ++pair) {
    arrays.push_back(upload<int>({1, 0}));
    dispatch.buffer(2 * pair, arrays.back()).buffer(2 * pair + 1, arrays.back());
  }
  load(R"(
    #define PAIR(n) device const int* x##n, device int* y##n
    #define STEP(n) y##n[0] = x##n[0] + 1; y##n[1] = x##n[0];
    kernel void test(PAIR(0), PAIR(1), PAIR(2), PAIR(3), PAIR(4), PAIR(5)) {
      STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5)
    })")
      .function("test")
      .dispatch(stream(), dispatch);
  for (const Array& array : arrays) EXPECT_THAT(stream().read<int>(array), ElementsAre(2, 2));
}

TEST_P(Overlaps, ABarrierOrdersThreadsThroughBothArguments) {
  std::vector<int> values(128);
  for (int i = 0; i < 128; ++i) values[i] = i;
  const Array x = upload(values);
  load(R"(
    kernel void test(device const int* x, device int* y, uint i [[thread_position_in_grid]]) {
      for (int round = 0; round < 3; ++round) {
        const int next = x[(i + 33) % 128];
        threadgroup_barrier(mem_flags::mem_device);
        y[i] = next;
        threadgroup_barrier(mem_flags::mem_device);
      }
    })")
      .function("test")
      .dispatch(stream(), Dispatch(Threads(128), 128).buffer(0, x).buffer(1, x));
  for (int i = 0; i < 128; ++i) values[i] = (i + 99) % 128;
  EXPECT_EQ(stream().read<int>(x), values);
}

}  // namespace
}  // namespace ingot::test
