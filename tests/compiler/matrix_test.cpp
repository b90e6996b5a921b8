// Products of SIMD-group matrices. On a GPU, half and bfloat ones renumber the lanes.
#include <bit>
#include <string>
#include <vector>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

INGOT_DEVICE_SUITE(Matrices);

constexpr unsigned kTile = 64;

/// Small whole numbers, whose products and sums are exact in every type.
std::vector<float> tiles(unsigned count) {
  std::vector<float> values(count * kTile);
  for (unsigned i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * i % 11) - 5;
  return values;
}

float product(const std::vector<float>& values, unsigned left, unsigned right, unsigned element) {
  float sum = 0;
  for (unsigned k = 0; k < 8; ++k) {
    sum += values[left * kTile + element / 8 * 8 + k] * values[right * kTile + k * 8 + element % 8];
  }
  return sum;
}

/// Three products share a right factor, and the last one depends on the first.
constexpr const char* kProducts = R"(
    kernel void test(device const float* in, device float* out,
                     uint simdgroup [[simdgroup_index_in_threadgroup]]) {
      simdgroup_matrix<FACTOR, 8, 8> m[4];
      for (int i = 0; i < 4; ++i) {
        simdgroup_float8x8 wide;
        simdgroup_load(wide, in + 64 * (simdgroup + i));
        m[i].thread_elements() = vec<FACTOR, 2>(vec<STORED, 2>(wide.thread_elements()));
      }
      simdgroup_float8x8 sums[3] = {};
      for (int i = 0; i < 3; ++i) simdgroup_multiply_accumulate(sums[i], m[i], m[3], sums[i]);
      simdgroup_multiply_accumulate(sums[0], m[1], m[3], sums[0]);
      for (int i = 0; i < 3; ++i) simdgroup_store(sums[i], out + 64 * (3 * simdgroup + i));
    })";

TEST_P(Matrices, ProductsAreExactForEachTypeAndThreadgroupShape) {
  struct Case {
    std::string factor;
    std::string stored;
    Size threadgroup;
  };
  const std::vector<float> values = tiles(5);
  for (const Case& subject : {Case{"half", "half", 64}, Case{"bfloat", "bfloat", {8, 8}},
                              Case{"float", "bfloat", {32, 2}}, Case{"float", "float", 64}}) {
    const auto output = run<float>(
        "#define FACTOR " + subject.factor + "\n#define STORED " + subject.stored + kProducts,
        {.threads = subject.threadgroup, .threadgroup = subject.threadgroup, .outputs = 6 * kTile},
        values);
    for (unsigned i = 0; i < output.size(); ++i) {
      const unsigned first = i / kTile / 3;
      const unsigned row = i / kTile % 3;
      const float extra = row == 0 ? product(values, first + 1, first + 3, i % kTile) : 0;
      ASSERT_EQ(output[i], product(values, first + row, first + 3, i % kTile) + extra)
          << subject.factor << " from " << subject.stored << " at " << i;
    }
  }
}

TEST_P(Matrices, ASumKeepsItsValueWhileLaterOnesAreMadeFromIt) {
  const std::vector<float> values = tiles(4);
  const auto output = run<float>(R"(
    kernel void test(device const float* in, device float* out, uint n [[threads_per_grid]]) {
      simdgroup_float8x8 a, b, sum = {}, trailing = {}, leading = {}, doubled = {};
      simdgroup_load(b, in);
      for (uint i = 1; i <= n / 10; ++i) {
        simdgroup_load(a, in + 64 * i);
        simdgroup_multiply_accumulate(sum, a, b, sum);
        threadgroup_barrier(mem_flags::mem_none);
        trailing = leading;
        simdgroup_multiply_accumulate(leading, a, b, leading);
        doubled.thread_elements() *= 2;
        if (i != 2) simdgroup_multiply_accumulate(doubled, a, b, doubled);
      }
      simdgroup_store(sum, out);
      simdgroup_store(trailing, out + 64);
      simdgroup_store(leading, out + 128, 8, 0, true);
      simdgroup_store(doubled, out + 192);
    })",
                                 {.threads = 32, .threadgroup = 32, .outputs = 4 * kTile}, values);
  for (unsigned i = 0; i < kTile; ++i) {
    const auto term = [&](unsigned left) { return product(values, left, 0, i); };
    ASSERT_EQ(output[i], term(1) + term(2) + term(3)) << i;
    ASSERT_EQ(output[kTile + i], term(1) + term(2)) << i;
    ASSERT_EQ(output[2 * kTile + i % 8 * 8 + i / 8], output[i]) << i;
    ASSERT_EQ(output[3 * kTile + i], 4 * term(1) + term(3)) << i;
  }
}

TEST_P(Matrices, ARightFactorMayChangeInAnOuterLoopAlone) {
  const std::vector<float> values = tiles(4);
  const auto output = run<float>(R"(
    simdgroup_half8x8 narrow(device const float* tile) {
      simdgroup_float8x8 wide;
      simdgroup_load(wide, tile);
      simdgroup_half8x8 result;
      result.thread_elements() = half2(wide.thread_elements());
      return result;
    }
    kernel void test(device const float* in, device float* out, uint n [[threads_per_grid]]) {
      simdgroup_float8x8 sum = {};
      for (uint right = 0; right < n / 8; ++right) {
        const simdgroup_half8x8 b = narrow(in + 64 * right);
        for (uint left = 0; left < right; ++left) {
          simdgroup_multiply_accumulate(sum, narrow(in + 64 * left), b, sum);
        }
      }
      simdgroup_store(sum, out);
    })",
                                 {.threads = 32, .threadgroup = 32, .outputs = kTile}, values);
  for (unsigned i = 0; i < kTile; ++i) {
    float expected = 0;
    for (unsigned right = 0; right < 4; ++right) {
      for (unsigned left = 0; left < right; ++left) expected += product(values, left, right, i);
    }
    ASSERT_EQ(output[i], expected) << i;
  }
}

TEST_P(Matrices, TilesAreLoadedAndStoredInsideWiderMatrices) {
  const std::vector<float> values = tiles(4);
  const auto output = run<float>(R"(
    kernel void test(device const float* in, device float* out) {
      simdgroup_float8x8 plain, transposed;
      simdgroup_load(plain, in, 20, ulong2(3, 1));
      simdgroup_load(transposed, in, 20, ulong2(3, 1), true);
      simdgroup_store(plain, out, 16, 0, true);
      simdgroup_store(transposed, out, 16, ulong2(8, 0));
    })",
                                 {.threads = 32, .threadgroup = 32, .outputs = 2 * kTile}, values);
  for (unsigned i = 0; i < output.size(); ++i) {
    ASSERT_EQ(output[i], values[(1 + i % 8) * 20 + 3 + i / 16]) << i;
  }
}

TEST_P(Matrices, OtherSimdFunctionsKeepTheirLanesBesideAProduct) {
  constexpr unsigned kColumns = 9;
  constexpr unsigned kActive = 0x49249249;  // Every third lane.
  const std::vector<float> values = tiles(1);
  const auto output = run<int>(R"(
    kernel void test(device const float* in, device int* out, uint i [[thread_position_in_grid]],
                     uint lane [[thread_index_in_simdgroup]]) {
      simdgroup_float8x8 m;
      simdgroup_load(m, in);
      simdgroup_half8x8 h;
      h.thread_elements() = half2(m.thread_elements());
      simdgroup_multiply(m, h, h);
      out += 9 * i;
      out[0] = m.thread_elements()[0];
      out[1] = simd_shuffle(i, (lane * 7 + 3) % 32);
      out[2] = simd_shuffle_up(i, 3);
      out[3] = simd_shuffle_down(i, 5);
      out[4] = simd_shuffle_xor(i, 10);
      out[5] = simd_prefix_inclusive_sum(lane);
      out[6] = uint((simd_vote::vote_t)simd_ballot(lane % 3 == 0));
      if (lane % 3 == 0) {
        out[7] = simd_prefix_exclusive_sum(1);
        out[8] = simd_sum(float(lane));
      }
    })",
                               {.threads = 64, .outputs = 64 * kColumns}, values);
  for (int i = 0; i < 64; ++i) {
    const int lane = i % 32;
    const int row = lane / 16 * 4 + lane / 2 % 4;
    const int column = lane / 8 % 2 * 4 + lane % 2 * 2;
    const std::vector<int> expected = {static_cast<int>(product(values, 0, 0, row * 8 + column)),
                                       i - lane + (lane * 7 + 3) % 32,
                                       lane < 3 ? i : i - 3,
                                       lane + 5 < 32 ? i + 5 : i,
                                       i ^ 10,
                                       lane * (lane + 1) / 2,
                                       std::bit_cast<int>(kActive),
                                       lane % 3 == 0 ? lane / 3 : 0,
                                       lane % 3 == 0 ? 165 : 0};
    EXPECT_EQ(std::vector(output.begin() + kColumns * i, output.begin() + kColumns * (i + 1)),
              expected)
        << i;
  }
}

}  // namespace
}  // namespace ingot::test
