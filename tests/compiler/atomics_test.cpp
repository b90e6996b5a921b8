// Atomics under contention and divergence, where the compiler merges or serializes lanes.
#include <algorithm>
#include <numeric>
#include <vector>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

INGOT_DEVICE_SUITE(Contention);

constexpr int kAtomicThreads = 10007;

TEST_P(Contention, UpdatesOfOneAddressCountOnlyActiveLanes) {
  const auto output = run<int>(R"(
    kernel void test(device atomic_int* out, uint position [[thread_position_in_grid]]) {
      int i = position;
      if (i % 3 != 1) return;
      atomic_fetch_add_explicit(out + 0, 1, memory_order_relaxed);
      atomic_fetch_sub_explicit(out + 1, i, memory_order_relaxed);
      atomic_fetch_min_explicit(out + 2, -i, memory_order_relaxed);
      atomic_fetch_max_explicit(out + 3, 50 - i, memory_order_relaxed);
      atomic_fetch_xor_explicit(out + 4, i, memory_order_relaxed);
      atomic_fetch_or_explicit(out + 5, 1 << (i % 30), memory_order_relaxed);
    })",
                               {.threads = kAtomicThreads, .threadgroup = 100, .outputs = 6});
  std::vector<int> expected(6);
  for (int i = 1; i < kAtomicThreads; i += 3) {
    expected = {expected[0] + 1,           expected[1] - i,
                std::min(expected[2], -i), std::max(expected[3], 50 - i),
                expected[4] ^ i,           expected[5] | 1 << (i % 30)};
  }
  EXPECT_EQ(output, expected);
}

TEST_P(Contention, EachThreadGetsItsOwnOldValue) {
  auto output = run<int>(R"(
    kernel void test(device atomic_int* next, device int* out, uint i [[thread_position_in_grid]]) {
      out[i] = atomic_fetch_add_explicit(next, 1, memory_order_relaxed);
    })",
                         kAtomicThreads, std::vector{0});
  std::ranges::sort(output);
  std::vector<int> expected(kAtomicThreads);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(output, expected);
}

TEST_P(Contention, CompareExchangeLoopsLoseNoUpdate) {
  const auto output = run<unsigned>(R"(
    kernel void test(device atomic_uint* out, uint i [[thread_position_in_grid]]) {
      device atomic_uint* cell = out + i % 2;
      uint seen = atomic_load_explicit(cell, memory_order_relaxed);
      while (!atomic_compare_exchange_weak_explicit(cell, &seen, seen * 3 + 1, memory_order_relaxed,
                                                    memory_order_relaxed)) {}
    })",
                                    {.threads = 1001, .outputs = 2});
  std::vector<unsigned> expected(2);
  for (unsigned i = 0; i < 1001; ++i) expected[i % 2] = expected[i % 2] * 3 + 1;
  EXPECT_EQ(output, expected);
}

TEST_P(Contention, HistogramsMergeThroughThreadgroupMemory) {
  const auto output = run<float>(R"(
    kernel void test(device atomic_float* out, uint i [[thread_position_in_grid]],
                     uint local [[thread_index_in_threadgroup]]) {
      threadgroup atomic_uint bins[7];
      if (local < 7) atomic_store_explicit(bins + local, 0, memory_order_relaxed);
      threadgroup_barrier(mem_flags::mem_threadgroup);
      atomic_fetch_add_explicit(bins + i * i % 7, 1, memory_order_relaxed);
      threadgroup_barrier(mem_flags::mem_threadgroup);
      if (local >= 7) return;
      uint count = atomic_load_explicit(bins + local, memory_order_relaxed);
      atomic_fetch_add_explicit(out + local, float(count), memory_order_relaxed);
    })",
                                 {.threads = kAtomicThreads, .threadgroup = 96, .outputs = 7});
  std::vector<float> expected(7);
  for (int i = 0; i < kAtomicThreads; ++i) ++expected[i * i % 7];
  EXPECT_EQ(output, expected);
}

}  // namespace
}  // namespace ingot::test
