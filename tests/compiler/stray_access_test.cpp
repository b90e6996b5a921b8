// Accesses outside a buffer, and vectors that lack their alignment.
#include <gmock/gmock.h>

#include <array>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

/// What a stray load gives is up to the device on a Mac.
class Strays : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    if (!forgives()) GTEST_SKIP() << "needs Ingot's own, unchecked code";
  }
};
INSTANTIATE_TEST_SUITE_P(, Strays, ::testing::ValuesIn(device_names()), device_suffix);

constexpr int kCount = 100;

std::vector<int> from_one(std::size_t length = kCount) {
  std::vector<int> values(length);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

int element_or_zero(std::int64_t index) {
  return index >= 0 && index < kCount ? static_cast<int>(index) + 1 : 0;
}

std::string kernel_with(const std::string& body, const std::string& before = "") {
  return before + R"(
    kernel void test(device const int* x, device int* y, uint u [[thread_position_in_grid]]) {
      const int i = u;
      )" +
         body + "}";
}

template <class Expected>
void expect_each(const std::vector<int>& output, const Expected& expected) {
  for (int i = 0; std::cmp_less(i, output.size()); ++i) {
    ASSERT_EQ(output[i], expected(i)) << "at " << i;
  }
}

TEST_P(Strays, ALoadOutsideGivesZeroHoweverItsLanesAreSpread) {
  const std::vector<std::pair<std::string, std::int64_t (*)(std::int64_t)>> cases = {
      {"i + 7", [](std::int64_t i) { return i + 7; }},
      {"i - 7", [](std::int64_t i) { return i - 7; }},
      {"120 - i", [](std::int64_t i) { return 120 - i; }},
      {"3 * i - 40", [](std::int64_t i) { return 3 * i - 40; }},
      {"i * i - 50", [](std::int64_t i) { return i * i - 50; }},
      {"i / 32 * 60", [](std::int64_t i) { return i / 32 * 60; }},
      {"u - 5u", [](std::int64_t i) -> std::int64_t { return static_cast<std::uint32_t>(i - 5); }},
      {"long(i % 3) << 40", [](std::int64_t i) { return i % 3 << 40; }},
      {"x[0] * 1000000000", [](std::int64_t) -> std::int64_t { return 1000000000; }},
  };
  for (const auto& [index, position] : cases) {
    SCOPED_TRACE(index);
    expect_each(run<int>(kernel_with("y[i] = x[" + index + "] + 1000;"), 125, from_one()),
                [&](int i) { return element_or_zero(position(i)) + 1000; });
  }
}

TEST_P(Strays, ALoopReadsOnPastTheEnd) {
  const auto sums = run<int>(kernel_with(R"(
      for (int k = i; k < x[99] * 3; k += 32) y[i] += x[k];
      for (device const int* p = x + i; p > x - 500; p -= 7) y[i] += *p;)"),
                             32, from_one());
  expect_each(sums, [](int i) {
    int sum = 0;
    for (int k = i; k < 300; k += 32) sum += element_or_zero(k);
    for (int k = i; k >= 0; k -= 7) sum += element_or_zero(k);
    return sum;
  });
}

TEST_P(Strays, AStoreOutsideChangesNoOtherArray) {
  const Function scatter = load(kernel_with(R"(
      y[i - 2048] = -1;
      y[(i + 1L) << 36] = -1;
      atomic_fetch_add_explicit((device atomic_int*)y + 100 + i, 5, memory_order_relaxed);)"))
                               .function("test");
  std::vector<Array> arrays;
  while (arrays.size() < 9) arrays.push_back(upload(from_one()));
  scatter.dispatch(stream(), Dispatch(Threads(4096), 64).buffer(1, arrays[4]));
  for (const Array& array : arrays) {
    EXPECT_EQ(stream().read<int>(array),
              &array == &arrays[4] ? std::vector(kCount, -1) : from_one());
  }
}

TEST_P(Strays, AViewReachesAllOfItsStorage) {
  const Array part(upload(from_one()).buffer(), DType::int32, {4}, 40 * sizeof(int));
  const Array y = launch(kernel_with("y[i] = x[i - 50];"), {.threads = 128}, {part}, DType::int32);
  expect_each(stream().read<int>(y), [](int i) { return element_or_zero(i - 10); });
}

TEST_P(Strays, AVectorAcrossTheEndKeepsItsElementsInside) {
  const auto y = run<int>(kernel_with("((device int4*)y)[i] = ((device const int4*)x)[i] + 10;"),
                          {.threads = 4, .outputs = 11}, from_one(6));
  EXPECT_THAT(y, ElementsAre(11, 12, 13, 14, 15, 16, 10, 10, 10, 10, 10));
}

TEST_P(Strays, VectorsNeedOnlyTheAlignmentOfTheirElements) {
  const auto y = run<int>(kernel_with(R"(
      threadgroup int4 room[40];
      threadgroup int* shifted = (threadgroup int*)room + x[0];
      *(threadgroup int4*)(shifted + 5 * i) = *(device const int4*)(x + 3 * i + 1);
      threadgroup_barrier(mem_flags::mem_threadgroup);
      *(device int4*)(y + 4 * i + x[2]) = *(threadgroup int4*)(shifted + 5 * (23 - i));)"),
                          {.threads = 24, .outputs = 99}, from_one());
  expect_each(y, [](int i) { return i < 3 ? 0 : 3 * (23 - (i - 3) / 4) + 2 + (i - 3) % 4; });
}

TEST_P(Strays, VariablesCannotReachEachOther) {
  const auto y = run<int>(kernel_with(R"(
      threadgroup int before[64], shared[8], after[64];
      int own[4] = {1, 2, 3, 4}, other[4] = {5, 6, 7, 8};
      before[i] = after[i] = 100;
      threadgroup_barrier(mem_flags::mem_threadgroup);
      shared[x[i] - 30] = 1000;
      own[x[i] - 30] = 50;
      threadgroup_barrier(mem_flags::mem_threadgroup);
      y[i] = before[63 - i] + after[63 - i] + shared[i] + own[i] + other[x[i] % 4] + kTable[i - 1];)",
                                      "constant int kTable[2] = {10, 20};"),
                          64, from_one());
  expect_each(y, [](int i) {
    const int table = i == 1 || i == 2 ? 10 * i : 0;
    return 200 + (i < 8 ? 1000 : 0) + (i < 4 ? i + 1 : 0) + 5 + (i + 1) % 4 + table;
  });
}

TEST_P(Strays, BytesNullBuffersAndThreadgroupArgumentsHaveBounds) {
  const Function gather = load(R"(
    kernel void test(constant int* bytes, device int* absent, device int* y,
                     threadgroup int* sized, uint i [[thread_position_in_grid]]) {
      absent[i] = 1;
      sized[i * 1000] = 7;
      threadgroup_barrier(mem_flags::mem_threadgroup);
      y[i] = bytes[i * 1000] + absent[i] + sized[(63 - i) * 1000];
    })")
                              .function("test");
  const Array y = zeros(stream(), {64}, DType::int32);
  gather.dispatch(stream(), Dispatch(Threads(64), 64)
                                .value(0, std::array{5, 6})
                                .null_buffer(1)
                                .buffer(2, y)
                                .threadgroup_memory(0, 16));
  expect_each(stream().read<int>(y), [](int i) { return (i == 0 ? 5 : 0) + (i == 63 ? 7 : 0); });
}

TEST_P(Strays, ALoopMayLeaveItsBufferAtEitherEndOrByWrapping) {
  // A barrier keeps a GPU from giving the loop a second version.
  for (const std::string pause : {"", "threadgroup_barrier(mem_flags::mem_none);"}) {
    const auto sums = [&](const std::string& index) {
      return run<int>(kernel_with("int sum = 0; for (int k = 0; k < x[39]; ++k) { sum += x[" +
                                  index + "];" + pause + "} y[i] = sum;"),
                      64, from_one());
    };
    const auto expected = [](auto index) {
      return [=](int i) {
        int sum = 0;
        for (int k = 0; k < 40; ++k) sum += element_or_zero(index(i, k));
        return sum;
      };
    };
    expect_each(sums("2 * i + k"), expected([](int i, int k) { return 2 * i + k; }));
    expect_each(sums("u - k"), expected([](int i, int k) { return i - k; }));
    expect_each(sums("i + k * x[0] * 2"), expected([](int i, int k) { return i + 2 * k; }));
    expect_each(sums("uchar(u + 30 * k)"),
                expected([](int i, int k) { return (i + 30 * k) % 256; }));
    // Both the first and the last index are inside.
    expect_each(sums("u + k * 0x3b13b13cu"),
                expected([](unsigned i, unsigned k) { return i + k * 0x3b13b13cU; }));
  }
}

TEST_P(Strays, AnIndexMayBringAnAddressBackInside) {
  const std::vector<int> whole = from_one();
  const std::vector<float> x(whole.begin(), whole.end());
  for (const char* load :
       {"x[max(u, 4u) - 3]", "(x - 3)[max(u, 4u)]", "(x - int(x[2]))[max(u, 4u)]"}) {
    const auto y = run<float>(std::string(R"(
      kernel void test(device const float* x, device float* y, uint u [[thread_position_in_grid]]) {
        if (u % 2) y[u] = 1 + simd_shuffle_xor()") +
                                  load + ", 2); }",
                              128, x);
    for (int i = 1; i < 128; i += 2) {
      EXPECT_EQ(y[i], 1 + element_or_zero(std::max(i ^ 2, 4) - 3)) << load << " in thread " << i;
    }
  }
}

TEST_P(Strays, ABuffersLastBytesAreReadAsPartOfAWord) {
  const auto y = run<unsigned>(R"(
    kernel void test(device const uint* x, device uint* y, uint i [[thread_position_in_grid]]) {
      y[i] = x[i];
    })",
                               3, std::vector<std::uint8_t>{1, 2, 3, 4, 5, 6});
  EXPECT_THAT(y, ElementsAre(0x04030201, 0x0605, 0));
}

TEST_P(Strays, CodeForASmallThreadgroupIsNotUsedForALargerOne) {
  const Function rows = load(R"(
    kernel void test(device int* y, uint2 t [[thread_position_in_threadgroup]],
                     uint i [[thread_index_in_threadgroup]]) {
      threadgroup int tile[6][32];
      tile[t.y][t.x] = i + 1;
      threadgroup_barrier(mem_flags::mem_threadgroup);
      y[i] = tile[t.y][31 - t.x];
    })")
                            .function("test");
  for (const std::uint32_t height : {3, 6, 7, 32, 5}) {
    const Array y = zeros(stream(), {32 * height}, DType::int32);
    rows.dispatch(stream(), Dispatch(Threads(32, height), {32, height}).buffer(0, y));
    expect_each(stream().read<int>(y), [](int i) { return i < 6 * 32 ? (i ^ 31) + 1 : 0; });
  }
}

TEST_P(Strays, APointerMayBeChosenAmongABufferATableAndNull) {
  const auto y = run<int>(R"(
    constant int table[] = {7, 8, 9};
    kernel void test(constant int* x, device int* y, uint i [[thread_position_in_grid]]) {
      constant int* none = nullptr;
      y[i] = *(x[i] % 2 ? x + i : table + i) + 100 * *(x[i] % 3 ? x + i : none + i);
    })",
                          6, from_one(2000));
  EXPECT_THAT(y, ElementsAre(101, 208, 3, 400, 505, 0));
}

TEST_P(Strays, APointerKeepsItsBoundsThroughChoicesCallsAndMemory) {
  const auto y = run<int>(kernel_with(R"(
      device const int* rows[2] = {x, x + 50};
      device const int* either = i % 3 == 0 ? x : y;
      y[i] = at(x, i + 60) + rows[x[i] % 2][long(i) << 40] + either[i + 90];)",
                                      R"(
      __attribute__((noinline)) int at(device const int* p, int k) { return p[k]; })"),
                          64, from_one());
  expect_each(y, [](int i) {
    return element_or_zero(i + 60) + (i == 0 ? 51 : 0) + (i % 3 == 0 ? element_or_zero(i + 90) : 0);
  });
}

TEST_P(Strays, APointerInAnArgumentBufferStaysInWhatTheLaunchUses) {
  const Array x = upload(from_one());
  const Array y = zeros(stream(), {64}, DType::int32);
  load(R"(
    struct Pointers { device const int* x; device int* y; };
    kernel void test(constant Pointers& p, uint i [[thread_position_in_grid]]) {
      p.y[i] = p.x[ulong(i % 2) << 40];
      p.y[(i + 1ul) << 40] = 1;
    })")
      .function("test")
      .dispatch(stream(), Dispatch(Threads(64), 64)
                              .value(0, std::array{x.device_address(), y.device_address()})
                              .use(x, Usage::read)
                              .use(y, Usage::write));
  expect_each(stream().read<int>(y), [](int i) { return 1 - i % 2; });
}

TEST_P(Strays, AMatrixAcrossTheEndHasZerosThere) {
  const auto y = run<float>(R"(
    kernel void test(device const float* x, device float* y) {
      simdgroup_float8x8 a, product;
      simdgroup_load(a, x, 8);
      simdgroup_multiply(product, a, a);
      simdgroup_store(product, y, 8);
    })",
                            {.threads = 32, .outputs = 40}, std::vector<float>(24, 1));
  EXPECT_THAT(std::span(y).first(24), Each(3));
  EXPECT_THAT(std::span(y).subspan(24), Each(0));
}

TEST_P(Strays, PlansTracesAndPrecompiledCodeFollowTheirBuffers) {
  const Library source = load(kernel_with("y[i] = x[i] + 1000;"));
  const Array y = zeros(stream(), {64}, DType::int32);
  const auto expect_length = [&](const Array& output, int length) {
    expect_each(stream().read<int>(output), [&](int i) { return 1000 + (i < length ? i + 1 : 0); });
  };
  for (const Library& library : {source, Library::from_precompiled(precompile(source).bytes)}) {
    const Function copy = library.function("test");
    PreparedDispatch plan = copy.prepare(device(), Dispatch(Threads(64), 64).buffer(1, y));
    const auto traced = compile<1, 1>(stream(), [&](const Stream& on, const Array& x) {
      const Array output = empty(on, {64}, DType::int32);
      copy.dispatch(on, Dispatch(Threads(64), 64).buffer(0, x).buffer(1, output));
      return output;
    });
    for (const int length : {50, 3, 50, 50, 64}) {
      const Array x = upload(from_one(length));
      plan.bindings().buffer(0, x);
      plan.dispatch(stream());
      expect_length(y, length);
      expect_length(traced(stream(), {x})[0], length);
    }
  }
}

TEST_P(Strays, ASignedIndexThatWrapsLandsWhereItsValueSays) {
  const auto y = run<int>(R"(
    kernel void test(device const uchar* bytes, device const long* bias, device const uint* u,
                     device int* y, uint i [[thread_position_in_grid]]) {
      y[i] = (bytes + bias[0])[int(u[i] + 5u)];
    })",
                          1, std::vector<std::uint8_t>{10, 11, 12, 13},
                          std::vector{std::int64_t{1} << 31}, std::vector{0x7ffffffeU});
  EXPECT_THAT(y, ElementsAre(13));
}

TEST_P(Strays, ACompareExchangeLoopOutsideEnds) {
  EXPECT_THAT(run<int>(R"(
    kernel void test(device int* y, uint i [[thread_position_in_grid]]) {
      int expected = i, failures = 0;
      while (!atomic_compare_exchange_weak_explicit((device atomic_int*)y + 100 + i, &expected, 7,
                 memory_order_relaxed, memory_order_relaxed) && failures < 50) ++failures;
      y[i] = failures;
    })",
                       3),
              ::testing::ElementsAre(0, 1, 1));
}

}  // namespace
}  // namespace ingot::test
