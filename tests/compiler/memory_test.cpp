// Accesses that random kernels once got wrong, or that they seldom make.
#include <bit>
#include <cstdint>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

INGOT_DEVICE_SUITE(Accesses);

constexpr unsigned kThreads = 77;

template <class T>
std::vector<T> counting(std::size_t length) {
  std::vector<T> values(length);
  std::iota(values.begin(), values.end(), T{0});
  return values;
}

TEST_P(Accesses, StoresLeaveTheirNeighboursAlone) {
  const auto output = run<std::uint8_t>(R"(
    kernel void test(device packed_uchar3* out, uint i [[thread_position_in_grid]]) {
      if (i % 3 == 0) out[i] = packed_uchar3(1, 2, 3);
      if (i % 3 == 1) out[i + 1].y = 4;
      if (i % 3 == 2) out[i].z = 5;
    })",
                                        {.threads = kThreads, .outputs = 3 * kThreads + 64});
  std::vector<std::uint8_t> expected(output.size());
  for (unsigned i = 0; i < kThreads; ++i) {
    if (i % 3 == 0) std::iota(&expected[3 * i], &expected[3 * i + 3], 1);
    if (i % 3 == 1) expected[3 * i + 4] = 4;
    if (i % 3 == 2) expected[3 * i + 2] = 5;
  }
  EXPECT_EQ(output, expected);
}

TEST_P(Accesses, LargeStructsAreCopiedBetweenAllAddressSpaces) {
  const auto output = run<std::uint16_t>(
      R"(
    struct Row { ushort cells[67]; };
    kernel void test(constant Row* in, device Row* out, uint i [[thread_position_in_grid]]) {
      threadgroup Row staged[77];
      Row own = in[i];
      own.cells[i % 67] = 0;
      staged[i] = own;
      threadgroup_barrier(mem_flags::mem_threadgroup);
      out[i] = i % 5 ? staged[76 - i] : Row{};
    })",
      {.threads = kThreads, .threadgroup = kThreads, .outputs = 67 * kThreads},
      counting<std::uint16_t>(67 * kThreads));
  std::vector<std::uint16_t> expected;
  for (unsigned i = 0; i < kThreads; ++i) {
    const unsigned from = 76 - i;
    for (unsigned cell = 0; cell < 67; ++cell) {
      expected.push_back(i % 5 == 0 || cell == from % 67 ? 0 : 67 * from + cell);
    }
  }
  EXPECT_EQ(output, expected);
}

TEST_P(Accesses, LanesFollowTheirOwnPointers) {
  const auto output = run<unsigned>(R"(
    kernel void test(device uint* in, device uint* out, uint i [[thread_position_in_grid]]) {
      device uint* sources[] = {in + i, nullptr, in + 76 - i};
      device uint* source = sources[in[i] % 3];
      uint even[2] = {1, 2}, odd[3] = {3, 4, 5};
      thread uint* own = i % 2 ? odd : even;
      own[i / 2 % 2] = 0;
      out[i] = 100 * (source ? *source : 99) + even[0] + even[1] + odd[0] + odd[1];
    })",
                                    kThreads, counting<unsigned>(kThreads));
  for (unsigned i = 0; i < kThreads; ++i) {
    const unsigned read = i % 3 == 0 ? i : i % 3 == 1 ? 99 : 76 - i;
    EXPECT_EQ(output[i], 100 * read + 10 - (1 + i % 2 * 2 + i / 2 % 2)) << i;
  }
}

TEST_P(Accesses, AUniformAddressIsUntouchedWhenNoLaneGetsThere) {
  const auto output = run<unsigned>(R"(
    kernel void test(device uint* in, device uint* out, uint i [[thread_position_in_grid]]) {
      device uint* far = in + (ulong(in[1]) << 44);
      out[i] = i;
      if (in[i] > 1000) out[i] = (*far)++;
    })",
                                    kThreads, counting<unsigned>(kThreads));
  EXPECT_EQ(output, counting<unsigned>(kThreads));
}

TEST_P(Accesses, LargePrivateArraysSurviveBarriers) {
  const auto output = run<unsigned>(R"(
    kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
      uint own[600];
      for (uint k = 0; k < 600; ++k) own[(k + i) % 600] = k * i;
      threadgroup_barrier(mem_flags::mem_device);
      out[i] = own[i * 7 % 600];
    })",
                                    {.threads = 1500, .threadgroup = 1024});
  for (unsigned i = 0; i < output.size(); ++i) ASSERT_EQ(output[i], i * 6 % 600 * i) << i;
}

// On the CPU, the first count makes the accesses calls, and the second also drops unmasked copies.
TEST_P(Accesses, KernelsPastTheSizeBudgetGatherAndScatter) {
  constexpr unsigned kCells = 2048;
  for (const unsigned steps : {120, 400}) {
    const auto output = run<unsigned>("#define STEPS " + std::to_string(steps) + R"(
    struct Row { uint cells[8]; };
    kernel void test(device const uint* in, device uint* out, uint i [[thread_position_in_grid]]) {
      in += i * i % 7;
      out += 2048 * i;
      #pragma unroll
      for (uint step = 0; step < STEPS; ++step) {
        if (i + step < STEPS && i != 40) out[3 * step] = in[5 * step];
      }
      Row row = *(device const Row*)in;
      row.cells[2] += i;
      *(device Row*)(out + 2040) = row;
    })",
                                      {.threads = kThreads, .outputs = kCells * kThreads},
                                      counting<unsigned>(kCells));
    std::vector<unsigned> expected(output.size());
    for (unsigned i = 0; i < kThreads; ++i) {
      unsigned* own = &expected[kCells * i];
      for (unsigned step = 0; step < steps; ++step) {
        if (i + step < steps && i != 40) own[3 * step] = i * i % 7 + 5 * step;
      }
      std::iota(own + 2040, own + kCells, i * i % 7);
      own[2042] += i;
    }
    EXPECT_EQ(output, expected) << steps;
  }
}

TEST_P(Accesses, VectorComponentsAreIndexedAtRunTime) {
  const auto output =
      run<float>(R"(
    kernel void test(device float4* in, device float4* out, uint i [[thread_position_in_grid]]) {
      float4 v = in[i];
      v[i % 4] = -v[(i + 1) % 4];
      out[i] = v;
      out[i][(i + 2) % 4] = 0;
    })",
                 {.threads = kThreads, .outputs = 4 * kThreads}, counting<float>(4 * kThreads));
  std::vector<float> expected = counting<float>(4 * kThreads);
  for (unsigned i = 0; i < kThreads; ++i) {
    expected[4 * i + i % 4] = -expected[4 * i + (i + 1) % 4];
    expected[4 * i + (i + 2) % 4] = 0;
  }
  EXPECT_EQ(output, expected);
}

/// Each index wraps around within the launch, and only after its constant is added.
constexpr const char* kWrappingIndices = R"(
  kernel void test(device const uint* in, device uint4* out, uint i [[thread_position_in_grid]]) {
    device const uint* middle = in + in[32768];
    const uchar byte = ((device const uchar*)in)[4 * i];
    const int sum = int(in[i]) + 32711;
    const short narrow = sum;
    const int far = in[i] + in[1] * 0x7fffffc0u + 0x7ffffff0u;
    out[i] = uint4(middle[char(byte + 101)], middle[narrow], sum + popcount(ushort(narrow)),
                   ((device const uchar*)middle)[far]);
  })";

TEST_P(Accesses, IndicesWrapBeforeTheyAreWidened) {
  const auto output = run<unsigned>(
      kWrappingIndices, {.threads = kThreads, .outputs = 4 * kThreads}, counting<unsigned>(65536));
  std::vector<unsigned> expected;
  for (unsigned i = 0; i < kThreads; ++i) {
    const unsigned sum = i + 32711;
    const unsigned far = 4 * 32768 + i - 80;
    expected.insert(expected.end(), {32768U + static_cast<std::int8_t>(i + 101),
                                     32768U + static_cast<std::int16_t>(sum),
                                     sum + std::popcount(sum), far / 4 >> far % 4 * 8 & 255});
  }
  EXPECT_EQ(output, expected);
}

TEST(CudaAccesses, ConstantsStayInIndicesThatWrap) {
  const std::vector<std::byte> bytes =
      precompile(load(kWrappingIndices), {.targets = {"sm_80"}}).bytes;
  const std::string_view code(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  ASSERT_NE(code.find("ld.global"), std::string_view::npos);
  for (const int constant : {101, 32711}) {
    EXPECT_EQ(code.find("+" + std::to_string(4 * constant) + "]"), std::string_view::npos)
        << constant;
  }
}

}  // namespace
}  // namespace ingot::test
