// On an NVIDIA GPU, one block runs several threadgroups of a large grid and starts their loads
// first.
#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

INGOT_DEVICE_SUITE(LargeGrids);

constexpr unsigned kGroupThreads = 64;
/// With a last batch that is not full.
constexpr unsigned kManyGroups = 4099;
constexpr unsigned kManyThreads = kManyGroups * kGroupThreads;

std::vector<unsigned> scrambled(std::size_t length) {
  std::vector<unsigned> values(length);
  for (unsigned i = 0; i < length; ++i) values[i] = i * 2654435761U >> 12;
  return values;
}

template <class Expected>
void expect_each(const std::vector<unsigned>& output, const Expected& expected) {
  for (unsigned i = 0; i < output.size(); ++i) ASSERT_EQ(output[i], expected(i)) << "at " << i;
}

constexpr const char* kAccumulate = R"(
    kernel void test(device const uint* x, device uint* y, uint i [[thread_position_in_grid]],
                     uint group [[threadgroup_position_in_grid]],
                     uint groups [[threadgroups_per_grid]]) {
      y[i] += x[i] + 3 * group + groups;
    })";

TEST_P(LargeGrids, EachThreadRunsOnceFromSourceAndPrecompiled) {
  const std::vector<unsigned> x = scrambled(kManyThreads);
  const Library source = load(kAccumulate);
  for (const Library& library : {source, Library::from_precompiled(precompile(source).bytes)}) {
    for (const unsigned threads : {kManyThreads, kManyThreads - 5, 4096 * kGroupThreads,
                                   2049 * kGroupThreads - 63, 9 * kGroupThreads}) {
      const unsigned groups = (threads + kGroupThreads - 1) / kGroupThreads;
      const Array y = launch(library, {.threads = threads, .outputs = x.size() + 1024}, {upload(x)},
                             DType::uint32);
      expect_each(stream().read<unsigned>(y), [&](unsigned i) {
        return i < threads ? x[i] + 3 * (i / kGroupThreads) + groups : 0;
      });
    }
  }
}

TEST_P(LargeGrids, LoadsHappenOnlyWhereTheirBranchesLead) {
  const Library library = load(R"(
    kernel void test(device const uint* x, device uint* y, uint2 p [[thread_position_in_grid]],
                     uint2 size [[threads_per_grid]]) {
      const uint i = p.y * size.x + p.x;
      if (p.y == 0) return;
      y[i] = p.x + 1 == size.x ? x[i] : x[i - size.x] ^ x[i + 1];
    })");
  for (const unsigned width : {20U, 16U * 13}) {
    const unsigned height = 4800;
    const std::vector<unsigned> x = scrambled(std::size_t{width} * height);
    const Array y = launch(library, {.threads = {width, height}, .threadgroup = {16, 4}},
                           {upload(x)}, DType::uint32);
    expect_each(stream().read<unsigned>(y), [&](unsigned i) {
      if (i < width) return 0U;
      return i % width + 1 == width ? x[i] : x[i - width] ^ x[i + 1];
    });
  }
}

TEST_P(LargeGrids, ALoadStaysBehindItsThreadsStoreAndItsBarrier) {
  const std::vector<unsigned> x = scrambled(kManyThreads);
  const auto output = run<unsigned>(R"(
    kernel void test(device const uint* x, device uint* y, uint i [[thread_position_in_grid]]) {
      y[i] = x[i];
      threadgroup_barrier(mem_flags::mem_device);
      const uint other = y[i ^ 63];
      threadgroup_barrier(mem_flags::mem_device);
      y[i] = other + 1;
    })",
                                    kManyThreads, x);
  expect_each(output, [&](unsigned i) { return x[i ^ 63] + 1; });
}

constexpr const char* kExchange = R"(
    kernel void test(device const uint* x, device uint* y, uint i [[thread_position_in_grid]],
                     uint t [[thread_position_in_threadgroup]]) {
      threadgroup uint shared[64];
      shared[t] = simd_sum(x[i]) + x[i];
      if (LEAVES) return;
      threadgroup_barrier(mem_flags::mem_threadgroup);
      y[i] = shared[63 - t];
    })";

TEST_P(LargeGrids, ThreadgroupsKeepTheirOwnMemoryAndBarriers) {
  const std::vector<unsigned> x = scrambled(kManyThreads);
  const auto exchanged = [&](unsigned i) {
    const auto first = x.begin() + (i ^ 63) / 32 * 32;
    return std::accumulate(first, first + 32, x[i ^ 63]);
  };
  const auto run_unless = [&](const std::string& leaves) {
    return run<unsigned>("#define LEAVES " + leaves + kExchange, kManyThreads, x);
  };
  expect_each(run_unless("false"), exchanged);
  expect_each(run_unless("i % 192 >= 160"),
              [&](unsigned i) { return i % 192 >= 160 ? 0 : exchanged(i); });
  expect_each(run_unless("i % 7 == 0"), [&](unsigned i) { return i % 7 == 0 ? 0 : exchanged(i); });
}

/// The most loads that follow each other with no store between them.
std::size_t longest_run_of_loads(const std::string& ptx) {
  std::size_t longest = 0;
  std::size_t length = 0;
  for (std::size_t at = ptx.find(".global"); at != std::string::npos;
       at = ptx.find(".global", at + 1)) {
    length = ptx.compare(at - 2, 2, "ld") == 0 ? length + 1 : 0;
    longest = std::max(longest, length);
  }
  return longest;
}

TEST(CudaBatches, TheLoadsOfAllThreadgroupsComeFirst) {
  EXPECT_GE(longest_run_of_loads(ptx_of(kAccumulate)), 16);
  EXPECT_GE(longest_run_of_loads(ptx_of(std::string("#define LEAVES false") + kExchange)), 8);
}

TEST(CudaBatches, KernelsThatLoopOrLeaveBeforeABarrierHaveABlockForEachThreadgroup) {
  // The one load has a second form, for when its guard fails.
  EXPECT_LE(longest_run_of_loads(ptx_of(std::string("#define LEAVES i % 192 >= 160") + kExchange)),
            2);
  EXPECT_LE(longest_run_of_loads(ptx_of(R"(
    kernel void test(device const uint* x, device uint* y, uint i [[thread_position_in_grid]]) {
      uint value = x[i];
      while (value % 7 != 0) value = value * 3 + 1;
      y[i] = value;
    })")),
            2);
}

}  // namespace
}  // namespace ingot::test
