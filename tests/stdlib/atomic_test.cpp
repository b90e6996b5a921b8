// Atomic operations under contention. No expected value depends on the order of the threads.
#include <gtest/gtest.h>

#include <cstdint>
#include <ingot/ingot.hpp>
#include <string>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

INGOT_DEVICE_SUITE(Atomics);

constexpr int kAtomicThreads = 4096;

/// Runs `body` in every thread `i`, with `cells` pointing at atomics of the MSL type `type`.
template <class T>
std::vector<T> contend(const Stream& stream, const std::string& type, const std::vector<T>& initial,
                       const std::string& body) {
  const Library library = Library::from_source(
      "#include <metal_atomic>\nusing namespace metal;\n"
      "constant constexpr memory_order relaxed = memory_order_relaxed;\n"
      "kernel void test(device atomic<" +
      type + ">* cells, uint i [[thread_position_in_grid]]) {" + body + "}");
  const Array cells = array<T>(stream, initial);
  library.function("test").dispatch(stream,
                                    Dispatch(Threads(kAtomicThreads), 128).buffer(0, cells));
  return stream.read<T>(cells);
}

TEST_P(Atomics, IntegerOperations) {
  EXPECT_EQ(
      contend<int>(stream(), "int", {0, 0, 0, -9, -1, 0, 5, 0}, R"(
    atomic_fetch_add_explicit(cells + 0, 2, relaxed);
    atomic_fetch_sub_explicit(cells + 1, 1, relaxed);
    atomic_fetch_min_explicit(cells + 2, 7 - int(i), relaxed);
    atomic_fetch_max_explicit(cells + 3, 7 - int(i), relaxed);
    atomic_fetch_and_explicit(cells + 4, ~i, relaxed);
    atomic_fetch_or_explicit(cells + 5, i, relaxed);
    atomic_fetch_xor_explicit(cells + 6, i + 1, relaxed);
    int seen = 0;
    while (!atomic_compare_exchange_weak_explicit(cells + 7, &seen, seen + 3, relaxed, relaxed)) {}
  )"),
      (std::vector<int>{2 * kAtomicThreads, -kAtomicThreads, 8 - kAtomicThreads, 7, -kAtomicThreads,
                        kAtomicThreads - 1, 5 ^ kAtomicThreads, 3 * kAtomicThreads}));
}

TEST_P(Atomics, FloatOperations) {
  EXPECT_EQ(
      contend<float>(stream(), "float", {0, 0, 0, 1.5F}, R"(
    atomic_fetch_add_explicit(cells + 0, 0.25f, relaxed);
    atomic_fetch_sub_explicit(cells + 1, 1, relaxed);
    float seen = atomic_load_explicit(cells + 2, relaxed);
    while (!atomic_compare_exchange_weak_explicit(cells + 2, &seen, seen + 2, relaxed, relaxed)) {}
    if (i == 0) atomic_store_explicit(cells + 3, -atomic_exchange_explicit(cells + 3, 0, relaxed), relaxed);
    atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst, thread_scope_device);
  )"),
      (std::vector<float>{kAtomicThreads * 0.25F, -kAtomicThreads, 2 * kAtomicThreads, -1.5F}));
}

TEST_P(Atomics, MinimumAndMaximumOf64Bits) {
  EXPECT_EQ(contend<std::uint64_t>(stream(), "ulong", {UINT64_MAX, 0}, R"(
    atomic_min_explicit(cells + 0, ulong(i + 1) << 40, relaxed);
    atomic_max_explicit(cells + 1, ulong(i) << 52, relaxed);
  )"),
            (std::vector<std::uint64_t>{1ULL << 40, 4095ULL << 52}));
}

TEST_P(Atomics, ThreadgroupCounterHandsOutEachTicketOnce) {
  const std::vector<int> taken = contend(stream(), "int", std::vector<int>(kAtomicThreads), R"(
    threadgroup atomic_uint next;
    if (i % 128 == 0) atomic_store_explicit(&next, i, relaxed);
    threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);
    atomic_fetch_add_explicit(cells + atomic_fetch_add_explicit(&next, 1, relaxed), 1, relaxed);
  )");
  EXPECT_EQ(taken, std::vector<int>(kAtomicThreads, 1));
}

}  // namespace
}  // namespace ingot::test
