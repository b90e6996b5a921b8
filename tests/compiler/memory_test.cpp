// Accesses that random kernels once got wrong, or that they seldom make.
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

INGOT_DEVICE_SUITE(Accesses);

constexpr unsigned kAccessThreads = 77;

template <class T>
std::vector<T> counting(std::size_t length) {
  std::vector<T> values(length);
  std::iota(values.begin(), values.end(), T{0});
  return values;
}

TEST_P(Accesses, StoresLeaveTheirNeighboursAlone) {
  const auto output =
      run<std::uint8_t>(R"(
    kernel void test(device packed_uchar3* out, uint i [[thread_position_in_grid]]) {
      if (i % 3 == 0) out[i] = packed_uchar3(1, 2, 3);
      if (i % 3 == 1) out[i + 1].y = 4;
      if (i % 3 == 2) out[i].z = 5;
    })",
                        {.threads = kAccessThreads, .outputs = 3 * kAccessThreads + 64});
  std::vector<std::uint8_t> expected(output.size());
  for (unsigned i = 0; i < kAccessThreads; ++i) {
    if (i % 3 == 0) std::iota(&expected[3 * i], &expected[3 * i + 3], 1);
    if (i % 3 == 1) expected[3 * i + 4] = 4;
    if (i % 3 == 2) expected[3 * i + 2] = 5;
  }
  EXPECT_EQ(output, expected);
}

TEST_P(Accesses, TilesReachThreadgroupMemoryInTheOrderOfTheirStores) {
  const auto output = run<std::uint32_t>(R"(
    kernel void test(const device uint* in, device uint* out, uint t [[thread_index_in_threadgroup]]) {
      threadgroup uint tile[256];
      uint sum = 0;
      for (uint round = 0; round < in[9]; ++round) {
        const device uint* from = in + 256 * round + 4 * t;
        for (uint i = 0; i < 4; ++i) tile[4 * t + i] = from[i];
        threadgroup_barrier(mem_flags::mem_threadgroup);
        sum += tile[255 - 4 * t];
        threadgroup_barrier(mem_flags::mem_threadgroup);
        for (uint i = 0; i < 4; ++i) tile[4 * t + i] = from[256 + i];
        tile[4 * t + round % 4] = 0;
        threadgroup_barrier(mem_flags::mem_threadgroup);
        sum += tile[255 - 4 * t];
        threadgroup_barrier(mem_flags::mem_threadgroup);
      }
      out[t] = sum;
    })",
                                         {.threads = 64, .threadgroup = 64, .outputs = 64},
                                         counting<std::uint32_t>(2560));
  for (std::uint32_t t = 0; t < output.size(); ++t) {
    std::uint32_t sum = 0;
    for (std::uint32_t round = 0; round < 9; ++round) {
      const std::uint32_t value = 256 * round + 255 - 4 * t;
      sum += value + (round % 4 == 3 ? 0 : value + 256);
    }
    ASSERT_EQ(output[t], sum) << t;
  }
}

TEST_P(Accesses, PackedBlocksAreReadAtAnyAddress) {
  constexpr unsigned kRows = 130;
  for (const unsigned length : {9, 16, 17, 18, 31}) {
    for (const std::string type : {"uchar", "ushort"}) {
      const std::size_t size = type == "uchar" ? 1 : 2;
      std::vector<std::uint8_t> bytes((256 * (kRows - 1) + (kRows - 1) / 8 + length) * size);
      for (std::size_t at = 0; at < bytes.size(); ++at) bytes[at] = at * at / 3;
      const auto output = run<std::uint32_t>(
          "using T = " + type + "; constant uint kLength = " + std::to_string(length) + R"(;
        kernel void test(const device T* in, device uint* out, uint i [[thread_position_in_grid]]) {
          const device T* block = in + 256 * i + i / 8;
          uint sum = 0;
          _Pragma("unroll") for (uint k = kLength; k-- > 0;) sum = 31 * sum + block[k];
          out[i] = sum;
        })",
          {.threads = kRows, .outputs = kRows}, bytes);
      for (std::size_t i = 0; i < output.size(); ++i) {
        std::uint32_t sum = 0;
        for (std::size_t k = length; k-- > 0;) {
          const std::size_t at = (256 * i + i / 8 + k) * size;
          sum = 31 * sum + bytes[at] + (size == 2 ? bytes[at + 1] << 8 : 0);
        }
        ASSERT_EQ(output[i], sum) << length << " " << type << " in thread " << i;
      }
    }
  }
}

/// A GPU prefetches for rounds that never come.
TEST_P(Accesses, ALoopMayEndLongBeforeItsNextAddress) {
  const auto output = run<std::uint32_t>(R"(
    kernel void test(const device uint* in, device uint* out, uint i [[thread_position_in_grid]]) {
      uint sum = 0;
      _Pragma("nounroll") for (ulong round = 0; round < in[1]; ++round) sum += in[i + (round << 28)];
      out[i] = sum;
    })",
                                         {.threads = 64, .threadgroup = 32, .outputs = 64},
                                         counting<std::uint32_t>(64));
  EXPECT_EQ(output, counting<std::uint32_t>(64));
}

/// Lanes meet in one bank here, which a GPU avoids by giving them different orders.
TEST_P(Accesses, RowsAreTransposedThroughThreadgroupMemory) {
  for (const std::string type : {"ushort", "uint", "uint2", "uint4"}) {
    const std::uint32_t width = type == "uint4" ? 4 : type == "uint2" ? 2 : 1;
    const auto output = run<std::uint32_t>("using T = " + type + R"(;
      uint first(uint x) { return x; }
      template <int N> uint first(vec<uint, N> x) { return 2 * x[N - 1] - x[0] - 2 * (N - 1); }
      kernel void test(const device uint* in, device uint* out, uint t [[thread_index_in_threadgroup]]) {
        using Wide = conditional_t<sizeof(T) < 4, uint, T>;
        threadgroup T tile[64 * 32];
        uint sum = 0;
        for (uint round = 0; round < in[9]; ++round) {
          const device Wide* row = (const device Wide*)in + 64 * (round + t);
          _Pragma("unroll") for (uint i = 0; i < 8; ++i) tile[64 * t + 6 * i] = T(row[2 * i]);
          threadgroup_barrier(mem_flags::mem_threadgroup);
          sum = 3 * sum + first(tile[64 * (31 - t) + 6 * (round % 8)]);
          threadgroup_barrier(mem_flags::mem_threadgroup);
        }
        out[t] = sum;
      })",
                                           {.threads = 32, .threadgroup = 32, .outputs = 32},
                                           counting<std::uint32_t>(64 * 41 * 4));
    for (std::uint32_t t = 0; t < output.size(); ++t) {
      std::uint32_t sum = 0;
      for (std::uint32_t round = 0; round < 9; ++round) {
        sum = 3 * sum + width * (64 * (round + 31 - t) + 2 * (round % 8));
      }
      ASSERT_EQ(output[t], sum) << type << " in thread " << t;
    }
  }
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
      {.threads = kAccessThreads, .threadgroup = kAccessThreads, .outputs = 67 * kAccessThreads},
      counting<std::uint16_t>(67 * kAccessThreads));
  std::vector<std::uint16_t> expected;
  for (unsigned i = 0; i < kAccessThreads; ++i) {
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
                                    kAccessThreads, counting<unsigned>(kAccessThreads));
  for (unsigned i = 0; i < kAccessThreads; ++i) {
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
                                    kAccessThreads, counting<unsigned>(kAccessThreads));
  EXPECT_EQ(output, counting<unsigned>(kAccessThreads));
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
    const auto output =
        run<unsigned>("#define STEPS " + std::to_string(steps) + R"(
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
                      {.threads = kAccessThreads, .outputs = kCells * kAccessThreads},
                      counting<unsigned>(kCells));
    std::vector<unsigned> expected(output.size());
    for (unsigned i = 0; i < kAccessThreads; ++i) {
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
  const auto output = run<float>(R"(
    kernel void test(device float4* in, device float4* out, uint i [[thread_position_in_grid]]) {
      float4 v = in[i];
      v[i % 4] = -v[(i + 1) % 4];
      out[i] = v;
      out[i][(i + 2) % 4] = 0;
    })",
                                 {.threads = kAccessThreads, .outputs = 4 * kAccessThreads},
                                 counting<float>(4 * kAccessThreads));
  std::vector<float> expected = counting<float>(4 * kAccessThreads);
  for (unsigned i = 0; i < kAccessThreads; ++i) {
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
  const auto output =
      run<unsigned>(kWrappingIndices, {.threads = kAccessThreads, .outputs = 4 * kAccessThreads},
                    counting<unsigned>(65536));
  std::vector<unsigned> expected;
  for (unsigned i = 0; i < kAccessThreads; ++i) {
    const unsigned sum = i + 32711;
    const unsigned far = 4 * 32768 + i - 80;
    expected.insert(expected.end(), {32768U + static_cast<std::int8_t>(i + 101),
                                     32768U + static_cast<std::int16_t>(sum),
                                     sum + std::popcount(sum), far / 4 >> far % 4 * 8 & 255});
  }
  EXPECT_EQ(output, expected);
}

TEST(CudaAccesses, ConstantsStayInIndicesThatWrap) {
  const std::string code = ptx_of(kWrappingIndices);
  ASSERT_NE(code.find("ld.global"), std::string_view::npos);
  for (const int constant : {101, 32711}) {
    EXPECT_EQ(code.find("+" + std::to_string(4 * constant) + "]"), std::string_view::npos)
        << constant;
  }
}

/// The sum outlives the accesses, and the last store overwrites one of its neighbours.
constexpr const char* kNeighbours = R"(
    kernel void test(device const short* in, device short* out, constant uint& pitch,
                     uint i [[thread_position_in_grid]]) {
      in += i * pitch;
      out += i * 8;
      short sum = 0;
      for (uint round = 0; round < pitch / 4; ++round) {
        for (int j = 0; j < 8; ++j) out[j] = sum += in[7 - j];
      }
      out[i % 8] = simd_shuffle_xor(sum, 1);
    })";

TEST_P(Accesses, NeighboursAreRightAtEveryAlignment) {
  constexpr std::uint32_t kAccessThreads = 64;
  const Function kernel = load(kNeighbours).function("test");
  std::vector<std::int16_t> values(13 * kAccessThreads);
  std::iota(values.begin(), values.end(), 0);
  const Array in = upload(values);
  for (const auto [pitch, in_shift, out_shift] :
       {std::array{8U, 0U, 0U}, {8U, 1U, 0U}, {8U, 0U, 4U}, {12U, 0U, 0U}, {9U, 8U, 8U}}) {
    std::vector<std::int16_t> expected(8 * (kAccessThreads + 1));
    const Array out = upload(expected);
    kernel.dispatch(stream(), Dispatch(Threads(kAccessThreads), 32)
                                  .buffer(0, in.buffer(), sizeof(short) * in_shift)
                                  .buffer(1, out.buffer(), sizeof(short) * out_shift)
                                  .value(2, pitch));
    std::vector<std::int16_t> sums(kAccessThreads);
    for (std::uint32_t i = 0; i < kAccessThreads; ++i) {
      for (std::uint32_t step = 0; step < pitch / 4 * 8; ++step) {
        sums[i] = static_cast<std::int16_t>(sums[i] + values[in_shift + i * pitch + 7 - step % 8]);
        expected[out_shift + 8 * i + step % 8] = sums[i];
      }
    }
    for (std::uint32_t i = 0; i < kAccessThreads; ++i)
      expected[out_shift + 8 * i + i % 8] = sums[i ^ 1];
    EXPECT_EQ(stream().read<std::int16_t>(out), expected) << pitch << in_shift << out_shift;
  }
}

constexpr const char* kStrided = R"(
    kernel void test(device const int* in, constant uint& stride, device int* out,
                     uint i [[thread_position_in_grid]]) {
      threadgroup int first[64];
      int sum = stride;
      for (uint j = 0; j < 4; ++j) sum += in[size_t(stride) * (4 * i + j)] << j;
      first[i] = sum;
      threadgroup_barrier(mem_flags::mem_threadgroup);
      out[i] = first[63 - i];
    })";

/// Each member of a thread's run meets another, so that the run has to be taken apart.
constexpr const char* kMixMembers = R"(
    template <typename T, int N>
    void mix(device const uint* in, device uint* out, uint i) {
      threadgroup T staged[64 * N];
      for (int k = 0; k < N; ++k) staged[k * 64 + i] = in[k * 64 + i] % 61;
      threadgroup_barrier(mem_flags::mem_threadgroup);
      T own[N];
      for (int k = 0; k < N; ++k) own[k] = staged[i * N + k];
      for (int k = 0; k < N; ++k) staged[i * N + k] = own[k] + own[(k + 1) % N] * T(k % 3);
      threadgroup_barrier(mem_flags::mem_threadgroup);
      for (int k = 0; k < N; ++k) out[k * 64 + i] = staged[k * 64 + i];
    }
    kernel void test(device const uint* in, device uint* out, uint i [[thread_position_in_grid]]) {
      mix<uchar, COUNT>(in, out, i);
      mix<short, COUNT>(in, out + 64 * COUNT, i);
      mix<half, COUNT>(in, out + 2 * 64 * COUNT, i);
      mix<float, COUNT>(in, out + 3 * 64 * COUNT, i);
      mix<long, COUNT>(in, out + 4 * 64 * COUNT, i);
    })";

TEST_P(Accesses, RunsOfEveryWidthComeApartAndTogetherAgain) {
  for (const unsigned count : {2U, 4U, 6U, 16U}) {
    const unsigned length = 64 * count;
    const Library native = load("#define COUNT " + std::to_string(count) + kMixMembers);
    std::vector<Library> libraries = {native};
    // The default target has narrower registers than some hosts, and so other shuffles.
    if (count == 4) libraries.push_back(Library::from_precompiled(precompile(native).bytes));
    for (const Library& library : libraries) {
      const auto output =
          stream().read<unsigned>(launch(library, {.threads = 64, .outputs = 5 * length},
                                         {upload(counting<unsigned>(length))}, DType::uint32));
      for (unsigned i = 0; i < output.size(); ++i) {
        const unsigned at = i % length;
        const unsigned next = at - at % count + (at + 1) % count;
        ASSERT_EQ(output[i], at % 61 + next % 61 * (at % count % 3)) << count << " at " << i;
      }
    }
  }
}

TEST_P(Accesses, AStrideMayBeOneOrAnythingElse) {
  std::vector<int> values(3 * 256);
  std::iota(values.begin(), values.end(), 0);
  for (const int stride : {0, 1, 3}) {
    std::vector<int> expected(64);
    for (int i = 0; i < 64; ++i) expected[63 - i] = stride + stride * (15 * 4 * i + 34);
    EXPECT_EQ(run<int>(kStrided, 64, values, std::vector{stride}), expected) << stride;
  }
}

TEST(CudaAccesses, APathForTheEdgeLeavesWholeVectorsToTheOther) {
  const std::string ptx = ptx_of(R"(
    kernel void test(device const float* x, device float* y, constant uint& n,
                     uint i [[thread_position_in_grid]]) {
      float own[4];
      x += 4 * i;
      if (4 * i + 4 <= n) {
        for (int k = 0; k < 4; ++k) own[k] = x[k];
      } else {
        for (int k = 0; k < 4; ++k) own[k] = 4 * i + k < n ? x[k] : 1;
      }
      y[i] = simd_max(max(max(own[0], own[1]), max(own[2], own[3])));
    })");
  EXPECT_NE(ptx.find("ld.global.nc.v"), std::string::npos);
}

/// Each thread takes eight packed bytes of each of four rows, in a loop that is too long for LLVM's
/// taste.
constexpr const char* kPackedRows = R"(
    kernel void test(device const uchar* packed, constant int& depth, device uint* y,
                     uint i [[thread_position_in_grid]]) {
      uint sums[4] = {};
      for (int start = 0; start < depth / 2; start += 256) {
        for (int row = 0; row < 4; ++row) {
          device const uchar* own = packed + row * (depth / 2) + start + 8 * i;
#pragma unroll
          for (int k = 0; k < 32; ++k) sums[row] = sums[row] * 5 + (own[k / 4] >> k % 4 * 2 & 3);
        }
      }
      for (int row = 0; row < 4; ++row) y[4 * i + row] = sums[row];
    })";

TEST_P(Accesses, BytesAreIndexedFromAnyPlaceAmongTheArguments) {
  const Function function = load(R"(
    kernel void test(constant uchar* first, constant uchar* second, constant uchar* third,
                     device uint* y, uint i [[thread_position_in_grid]]) {
      y[i] = first[i & 15] + 256 * second[i & 31] + 65536 * third[i & 31];
    })")
                                .function("test");
  const auto bytes = counting<std::uint8_t>(32);
  for (const std::size_t first_bytes : {16, 32}) {
    const Array y = zeros(stream(), {64}, DType::uint32);
    const auto all = std::as_bytes(std::span(bytes));
    function.dispatch(stream(), Dispatch(Threads(64), 64)
                                    .bytes(0, all.first(first_bytes))
                                    .bytes(1, all)
                                    .bytes(2, all)
                                    .buffer(3, y));
    const auto output = stream().read<unsigned>(y);
    for (unsigned i = 0; i < 64; ++i) ASSERT_EQ(output[i], i % 16 + i % 32 * 65792) << i;
  }
}

TEST_P(Accesses, PackedRowsMayHaveAnyLength) {
  const auto packed = counting<std::uint8_t>(4096);
  for (const int depth : {1024, 1018}) {
    std::vector<unsigned> expected(4 * 32);
    for (unsigned at = 0; at < expected.size(); ++at) {
      for (unsigned k = 0; k < 64; ++k) {
        const unsigned byte = packed[at % 4 * (depth / 2) + k / 32 * 256 + at / 4 * 8 + k % 32 / 4];
        expected[at] = expected[at] * 5 + (byte >> k % 4 * 2 & 3);
      }
    }
    EXPECT_EQ(run<unsigned>(kPackedRows, {.threads = 32, .outputs = expected.size()}, packed,
                            std::vector{depth}),
              expected);
  }
}

TEST(CudaAccesses, PackedRowsLoadWholeAndTheirSumsStayInRegisters) {
  const std::string ptx = ptx_of(kPackedRows);
  EXPECT_EQ(ptx.find(".local"), std::string::npos);
  EXPECT_NE(ptx.find("ld.global.nc.v2.b32"), std::string::npos);
}

TEST(CudaAccesses, AStrideOfOneHasItsOwnVersion) {
  EXPECT_NE(ptx_of(kStrided).find("ld.global.nc.v4.b32"), std::string::npos);
}

TEST(CudaAccesses, NeighboursMergeOnAPathThatChecksTheirAlignment) {
  const std::string code = ptx_of(R"(
    kernel void test(device const half* x, device half* y, uint i [[thread_position_in_grid]]) {
      for (uint j = 0; j < 8; ++j) y[8 * i + j] = 2 * x[8 * i + j];
    })");
  for (const char* access : {"ld.global.nc.v4.b32", "ld.global.nc.b16", "st.global.v4.b32"}) {
    EXPECT_NE(code.find(access), std::string::npos) << access;
  }
}

}  // namespace
}  // namespace ingot::test
