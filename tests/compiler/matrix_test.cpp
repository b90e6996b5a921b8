// Products of SIMD-group matrices. On a GPU, half and bfloat ones renumber the lanes.
#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <limits>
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

TEST_P(Matrices, FloatFactorsKeepTheirDigitsAndTheirInfinities) {
  std::vector<float> values = tiles(5);
  for (unsigned i = 0; i < values.size(); ++i)
    values[i] += i % 3 == 0 ? 0.5F : 1.0F / static_cast<float>(3 + i);
  values[0] = INFINITY;
  values[kTile + 9] = std::bit_cast<float>(0x7f800001);
  values[3 * kTile + 20] = -INFINITY;
  for (const MathMode math : {MathMode::fast, MathMode::safe}) {
    const auto output =
        run<float>(std::string("#define FACTOR float\n#define STORED float") + kProducts,
                   {.threads = 32, .threadgroup = 32, .outputs = 3 * kTile, .math = math}, values);
    for (unsigned i = 0; i < output.size(); ++i) {
      const float extra = i < kTile ? product(values, 1, 3, i) : 0;
      ASSERT_THAT(output[i], ::testing::NanSensitiveFloatNear(
                                 product(values, i / kTile, 3, i % kTile) + extra, 3e-5F))
          << i;
    }
  }
}

TEST_P(Matrices, FactorsMayHaveDifferentTypes) {
  std::vector<float> values = tiles(2);
  for (unsigned i = 0; i < kTile; ++i) values[i] += 1.0F / 16384;
  const auto output = run<float>(R"(
    kernel void test(device const float* in, device float* out) {
      simdgroup_float8x8 wide, other, result;
      simdgroup_load(wide, in);
      simdgroup_load(other, in + 64);
      simdgroup_half8x8 narrow;
      narrow.thread_elements() = half2(other.thread_elements());
      simdgroup_multiply(result, wide, narrow);
      simdgroup_store(result, out);
      simdgroup_multiply(result, narrow, wide);
      simdgroup_store(result, out + 64);
    })",
                                 {.threads = 32, .threadgroup = 32, .outputs = 2 * kTile}, values);
  for (unsigned i = 0; i < output.size(); ++i) {
    ASSERT_EQ(output[i], product(values, i / kTile, 1 - i / kTile, i % kTile)) << i;
  }
}

/// Sums a tile's rows and its columns, each times `FILL`.
constexpr const char* kConstantFactors = R"(
    kernel void test(device const float* in, device float* out) {
      simdgroup_float8x8 wide, result;
      simdgroup_load(wide, in);
      simdgroup_half8x8 narrow;
      narrow.thread_elements() = half2(wide.thread_elements());
      const auto fill = make_filled_simdgroup_matrix<decltype(FILL), 8, 8>(FILL);
      simdgroup_multiply(result, narrow, fill);
      simdgroup_store(result, out);
      simdgroup_multiply(result, fill, narrow);
      simdgroup_store(result, out + 64);
    })";

TEST_P(Matrices, AFloatFactorKeepsEveryDigitBesideAShortOneInSafeMath) {
  // Times a permutation, each element comes out whole, in another column.
  std::vector<float> values(2 * kTile);
  for (unsigned i = 0; i < kTile; ++i) {
    values[i] = std::ldexp(std::bit_cast<float>(0x3f800000U + i * 0x9e3779b9U % 0x800000),
                           3 * static_cast<int>(i) - 90);
    values[kTile + i] = i % 8 == (i / 8 + 3) % 8 ? -1 : 0;
  }
  values[9] = std::numeric_limits<float>::max();
  values[20] = INFINITY;
  for (const std::string narrow : {"half", "bfloat"}) {
    const auto output = run<float>(
        "#define NARROW " + narrow + R"(
      kernel void test(device const float* in, device float* out) {
        simdgroup_float8x8 wide, other, result;
        simdgroup_load(wide, in);
        simdgroup_load(other, in + 64);
        other.thread_elements() = float2(vec<NARROW, 2>(other.thread_elements()));
        simdgroup_multiply(result, wide, other);
        simdgroup_store(result, out);
      })",
        {.threads = 32, .threadgroup = 32, .outputs = kTile, .math = MathMode::safe}, values);
    for (unsigned i = 0; i < kTile; ++i) {
      const float expected = product(values, 0, 1, i);
      ASSERT_TRUE(std::isnan(expected) ? std::isnan(output[i]) : output[i] == expected)
          << narrow << " at " << i << ": " << output[i] << " for " << expected;
    }
  }
}

TEST_P(Matrices, AConstantFactorKeepsDigitsThatTheOtherCouldNotHold) {
  for (const auto& [literal, fill] : {std::pair("1.5h", 1.5F), std::pair("4097.0f", 4097.0F)}) {
    std::vector<float> values = tiles(1);
    values.resize(2 * kTile, fill);
    const auto output =
        run<float>(std::string("#define FILL ") + literal + kConstantFactors,
                   {.threads = 32, .threadgroup = 32, .outputs = 2 * kTile}, values);
    for (unsigned i = 0; i < output.size(); ++i) {
      ASSERT_EQ(output[i], product(values, i / kTile, 1 - i / kTile, i % kTile))
          << literal << " at " << i;
    }
  }
}

TEST(TensorCores, TakeAConstantFactorAtTheOthersWidth) {
  const std::string ptx = ptx_of(std::string("#define FILL 1.5h") + kConstantFactors);
  EXPECT_THAT(ptx, ::testing::HasSubstr("f32.f16.f16.f32"));
  EXPECT_THAT(ptx, ::testing::Not(::testing::HasSubstr("tf32")));
}

/// Multiplies 24 x 24 blocks that lie in threadgroup memory from `shift` on.
struct Staging {
  std::string type;
  bool left_transposed;
  bool right_transposed;
  unsigned pitch;
  unsigned shift;

  [[nodiscard]] std::string source() const {
    return "#define T " + type +
           "\nconstant constexpr bool kLeft = " + std::to_string(left_transposed) +
           ", kRight = " + std::to_string(right_transposed) +
           ";\nconstant constexpr uint kPitch = " + std::to_string(pitch) +
           ", kShift = " + std::to_string(shift) + R"(;
    simdgroup_matrix<T, 8, 8> tile(threadgroup T* block, uint row, uint column, bool transposed) {
      simdgroup_matrix<T, 8, 8> result;
      const uint2 at = 8 * (transposed ? uint2(row, column) : uint2(column, row));
      simdgroup_load(result, block + kShift, kPitch, ulong2(at), transposed);
      return result;
    }
    kernel void test(device const float* in, device float* out, uint t [[thread_position_in_grid]],
                     uint column [[simdgroup_index_in_threadgroup]]) {
      threadgroup T a[25 * kPitch], b[25 * kPitch];
      for (uint i = t; i < 24 * 24; i += 96) {
        a[kShift + i / 24 * kPitch + i % 24] = T(in[i]);
        b[kShift + i / 24 * kPitch + i % 24] = T(in[24 * 24 + i]);
      }
      threadgroup_barrier(mem_flags::mem_threadgroup);
      simdgroup_float8x8 sums[3] = {};
      #pragma unroll
      for (uint k = 0; k < 3; ++k) {
      const auto right = tile(b, k, column, kRight);
      for (uint row = 0; row < 3; ++row) {
        simdgroup_multiply_accumulate(sums[row], tile(a, row, k, kLeft), right, sums[row]);
      }
    }
    for (uint row = 0; row < 3; ++row)
      simdgroup_store(sums[row], out, 24, ulong2(8 * column, 8 * row));
  })";
  }
};

TEST_P(Matrices, FactorsComeFromThreadgroupMemoryInEitherOrderAndAtAnyAlignment) {
  constexpr unsigned kSide = 24;
  const std::vector<float> values = tiles(18);
  for (const Staging& subject :
       {Staging{"half", false, false, 24, 0}, Staging{"bfloat", true, true, 40, 8},
        Staging{"half", false, true, 28, 0}, Staging{"bfloat", true, false, 32, 2}}) {
    const auto output = run<float>(
        subject.source(), {.threads = 96, .threadgroup = 96, .outputs = 9 * kTile}, values);
    const auto at = [&](unsigned block, unsigned row, unsigned column, bool transposed) {
      return values[(block * kSide + (transposed ? column : row)) * kSide +
                    (transposed ? row : column)];
    };
    for (unsigned i = 0; i < output.size(); ++i) {
      float expected = 0;
      for (unsigned k = 0; k < kSide; ++k) {
        expected += at(0, i / kSide, k, subject.left_transposed) *
                    at(1, k, i % kSide, subject.right_transposed);
      }
      ASSERT_EQ(output[i], expected) << "pitch " << subject.pitch << " at " << i;
    }
  }
}

TEST(TensorCores, AlignedTilesLoadTogetherAndTwoStepsBecomeOne) {
  const std::string code = ptx_of(Staging{"half", true, false, 24, 0}.source());
  for (const char* instruction : {"m8n8.x4.trans", "m8n8.x2.trans", "m8n8.x1.trans", "m16n8k16"}) {
    EXPECT_NE(code.find(instruction), std::string::npos) << instruction;
  }
  EXPECT_EQ(code.find("movmatrix"), std::string::npos);
  EXPECT_EQ(ptx_of(Staging{"half", true, false, 28, 0}.source()).find("ldmatrix"),
            std::string::npos);
}

TEST_P(Matrices, ATileKeepsWhatItsMemoryHeldWhenItWasLoaded) {
  const std::vector<float> values = tiles(2);
  const auto output = run<float>(R"(
    kernel void test(device const float* in, device float* out, uint t [[thread_position_in_grid]]) {
      threadgroup half block[64];
      simdgroup_half8x8 factors[2];
      for (int i = 0; i < 2; ++i) {
        simdgroup_barrier(mem_flags::mem_threadgroup);
        block[t] = in[64 * i + t];
        block[32 + t] = in[64 * i + 32 + t];
        simdgroup_barrier(mem_flags::mem_threadgroup);
        simdgroup_load(factors[i], block);
      }
      simdgroup_float8x8 sum = {};
      for (int i = 0; i < 2; ++i) simdgroup_multiply_accumulate(sum, factors[i], factors[i], sum);
      simdgroup_store(sum, out);
    })",
                                 {.threads = 32, .threadgroup = 32, .outputs = kTile}, values);
  for (unsigned i = 0; i < kTile; ++i) {
    ASSERT_EQ(output[i], product(values, 0, 0, i) + product(values, 1, 1, i)) << i;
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
