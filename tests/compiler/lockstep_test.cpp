// What kernels may expect of lanes in lockstep, and of SIMD-groups that run side by side.
#include <gmock/gmock.h>

#include <numeric>
#include <string>
#include <vector>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(Lockstep);

std::vector<int> squares(int count) {
  std::vector<int> values(count);
  for (int i = 0; i < count; ++i) values[i] = i * i;
  return values;
}

TEST_P(Lockstep, ATreeSumNeedsNoBarrierInEitherMemory) {
  const std::vector<int> x = squares(64);
  for (const std::string memory : {"threadgroup int s[64];", "device int* s = x;"}) {
    const auto sums = run<int>(R"(
      kernel void test(device int* x, device int* y, uint t [[thread_position_in_grid]]) {)" +
                                   memory + R"(
        s[t] = x[t];
        for (uint step = 16; step != 0; step /= 2) {
          if (t % 32 < step) s[t] += s[t + step];
        }
        y[t] = s[t / 32 * 32];
      })",
                               64, x);
    EXPECT_THAT(std::span(sums).first(32), Each(std::accumulate(x.begin(), x.begin() + 32, 0)));
    EXPECT_THAT(std::span(sums).last(32), Each(std::accumulate(x.begin() + 32, x.end(), 0)));
  }
}

TEST_P(Lockstep, AllLanesLoadBeforeAnyStores) {
  std::vector<int> expected = squares(32);
  std::partial_sum(expected.begin(), expected.end(), expected.begin());
  EXPECT_EQ(run<int>(R"(
    kernel void test(device const int* x, device int* y, uint t [[thread_position_in_grid]]) {
      threadgroup int s[64];
      s[t] = 0;
      s[32 + t] = x[t];
      for (uint step = 1; step < 32; step *= 2) s[32 + t] += s[32 + t - step];
      y[t] = s[32 + t];
    })",
                     32, squares(32)),
            expected);
}

TEST_P(Lockstep, EachRoundSeesWhatOneLaneStoredInTheLast) {
  std::vector<int> expected(32);
  for (int row = 0, sum = 0; row < 32; ++row) sum += expected[row] = (sum + row * row) % 1000;
  EXPECT_EQ(run<int>(R"(
    kernel void test(device const int* x, device int* y, uint t [[thread_position_in_grid]]) {
      for (int row = 0; row <= x[31] / 31; ++row) {
        const int sum = simd_sum(int(t) < row ? y[t] : 0);
        if (t == 0) y[row] = (sum + x[row]) % 1000;
      }
    })",
                     32, squares(32)),
            expected);
}

TEST_P(Lockstep, AnInactiveOrMissingLaneSuppliesZero) {
  const auto y = run<int>(R"(
    kernel void test(device int* y, uint t [[thread_position_in_grid]]) {
      y[t] = simd_shuffle_down(int(t) + 1, 2);
      if (t != 1) y[t] += 100 * simd_shuffle_xor(int(t) + 1, 1) + 10000 * simd_shuffle(7, t + 1);
    })",
                          5);
  EXPECT_THAT(y, ElementsAre(3, 4, 70405, 70300, 0));
}

constexpr const char* kLocks = R"(
    #define TRY_LOCK (atomic_exchange_explicit(y + 1, 1, memory_order_relaxed) == 0)
    #define WORK atomic_store_explicit(y, atomic_load_explicit(y, memory_order_relaxed) + 1, \
                                       memory_order_relaxed); \
                 atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst); \
                 atomic_store_explicit(y + 1, 0, memory_order_relaxed);
    kernel void with_flag(device atomic_int* y) {
      for (bool done = false; !done;) if (TRY_LOCK) { WORK done = true; }
    }
    kernel void with_break(device atomic_int* y) {
      while (true) if (TRY_LOCK) { WORK break; }
    })";

TEST_P(Lockstep, ALockThatIsReleasedInItsLoopFinishes) {
  for (const char* kernel : {"with_flag", "with_break"}) {
    EXPECT_THAT(run<int>(kLocks, {.threads = 200, .outputs = 2, .kernel = kernel}),
                ElementsAre(200, 0));
  }
}

TEST_P(Lockstep, SimdGroupsTakeTurnsInTheOrderThatTheyAgreeOn) {
  const auto order = run<int>(R"(
    kernel void test(device int* y, uint group [[simdgroup_index_in_threadgroup]],
                     uint lane [[thread_index_in_simdgroup]]) {
      threadgroup atomic_int turn;
      if (group == 0) atomic_store_explicit(&turn, 0, memory_order_relaxed);
      threadgroup_barrier(mem_flags::mem_threadgroup);
      for (int round = 0; round < 2; ++round) {
        while (atomic_load_explicit(&turn, memory_order_relaxed) % 4 != 3 - int(group)) {}
        if (lane == 0) y[4 * round + group] = atomic_fetch_add_explicit(&turn, 1, memory_order_relaxed);
      }
    })",
                              {.threads = 128, .threadgroup = 128, .outputs = 8});
  EXPECT_THAT(order, ElementsAre(3, 2, 1, 0, 7, 6, 5, 4));
}

}  // namespace
}  // namespace ingot::test
