#include <gmock/gmock.h>

#include <cmath>
#include <complex>
#include <limits>

#include "support/device_test.hpp"

namespace ingot {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::FloatNear;
using ::testing::IsNan;
using ::testing::Pointwise;

INGOT_DEVICE_SUITE(BodyPrelude);

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Runs a body that reads `x` and writes `outputs` floats to `y`.
std::vector<float> evaluate(const Stream& stream, std::string body, const Array& x,
                            std::size_t outputs, Size grid = 1) {
  const BodyKernel kernel({.name = "prelude",
                           .inputs = {{"x"}},
                           .outputs = {{"y"}},
                           .body = std::move(body),
                           .row_contiguous = false});
  return stream.read<float>(kernel.dispatch(
      stream, {x}, {.outputs = {{{outputs}, DType::float32}}, .grid = grid, .threadgroup = 32})[0]);
}

TEST_P(BodyPrelude, LimitsAndSmallHelpers) {
  const auto y = evaluate(stream(), R"(
    static_assert(WorkPerThread<float16_t>::n == 4);
    static_assert(is_same_v<ConditionalType<false, int, half>::type, half>);
    static_assert(Limits<bool>::max && !Limits<bool>::min && Limits<uint8_t>::min == 0);
    y[0] = Limits<float>::min;
    y[1] = Limits<bfloat16_t>::max;
    y[2] = Limits<half>::finite_min;
    y[3] = Limits<int16_t>::min;
    y[4] = Limits<complex64_t>::min.imag;
    y[5] = ceildiv(int(x[0]), 4);
    MLX_MTL_PRAGMA_UNROLL
    for (int i = 1; i < 3; ++i) y[5 + i] = cast_to<bool>(x[i]);
    y[8] = cast_to<int>(x[0] / 2);)",
                          upload<float>({9, 1e-44F, -0.0F}), 9);
  EXPECT_THAT(y, ElementsAre(-kInfinity, kInfinity, -65504, -32768, -kInfinity, 3, 1, 0, 4));
}

TEST_P(BodyPrelude, Log1pIsAccurate) {
  const std::vector<float> x = {1e-20F, 1e-7F, -3e-8F, 1e-4F, -0.01F, 0.3F, -0.999F, 7, 3e38F};
  const char* body = "y[thread_position_in_grid.x] = log1p(x[thread_position_in_grid.x]);";
  const auto y = evaluate(stream(), body, upload(x), x.size(), x.size());
  for (std::size_t i = 0; i < x.size(); ++i) EXPECT_FLOAT_EQ(y[i], std::log1p(x[i])) << x[i];
  EXPECT_THAT(evaluate(stream(), body, upload<float>({-1, kInfinity, -2}), 3, 3),
              ElementsAre(-kInfinity, kInfinity, IsNan()));
}

TEST_P(BodyPrelude, BFloatMathStaysBFloat) {
  const auto y = evaluate(stream(), R"(
    bfloat16_t two = x[0];
    static_assert(is_same_v<decltype(fast::exp(two)), bfloat16_t>);
    static_assert(is_same_v<decltype(log1p(two)), bfloat16_t>);
    static_assert(is_same_v<decltype(max(two, 1.0f)), float>);
    int exponent;
    y[0] = sqrt(two);
    y[1] = metal::precise::pow(two, two);
    y[2] = fma(two, two, abs(-two));
    y[3] = nextafter(two, bfloat16_t(0));
    y[4] = ldexp(frexp(two, exponent), 4);
    y[5] = bfloat16_to_uint16(two);
    y[6] = uint16_to_bfloat16(0xBFC0);)",
                          upload<BFloat16>({BFloat16(2.0F)}), 7);
  EXPECT_THAT(y, ElementsAre(static_cast<float>(BFloat16(std::sqrt(2.0F))), 4, 6, 2 - 0x1p-7F, 8,
                             0x4000, -1.5F));
}

TEST_P(BodyPrelude, ComplexArithmetic) {
  const auto y = evaluate(stream(), R"(
    auto in = reinterpret_cast<const constant complex64_t*>(x);
    auto out = reinterpret_cast<device complex64_t*>(y);
    complex64_t a = in[0], b = in[1];
    out[0] = a * b - 1.0f;
    out[1] = 2 / a + a / b;
    out[2] = -a;
    out[2] += b;
    out[3] = log1p(a);
    out[4] = log1p(b);
    out[5] = a % b;
    out[6] = {float(b < a), float(a <= b || a == b)};)",
                          upload<float>({3, -4, 0.125F, 0.375F}), 14);
  const std::complex<float> a(3, -4);
  const std::complex<float> b(0.125F, 0.375F);
  std::vector<float> expected;
  for (const std::complex<float> z : {a * b - 1.0F,
                                      2.0F / a + a / b,
                                      b - a,
                                      std::log(1.0F + a),
                                      std::log(1.0F + b),
                                      {0, 0.125F},
                                      {1, 0}}) {
    expected.insert(expected.end(), {z.real(), z.imag()});
  }
  EXPECT_THAT(y, Pointwise(FloatNear(1e-5F), expected));
}

TEST_P(BodyPrelude, WideTypesShuffle) {
  const auto y = evaluate(stream(), R"(
    uint lane = thread_index_in_simdgroup;
    complex64_t z = simd_shuffle_down(complex64_t(lane, -float(lane)), 2);
    int64_t wide = simd_shuffle(int64_t(lane) << 40, 7);
    bool flag = simd_shuffle_and_fill_up(false, true, 1);
    complex64_t filled = simd_shuffle_and_fill_up(z, complex64_t(x[0]), 1);
    if (lane != 0) return;
    y[0] = z.imag, y[1] = wide >> 40, y[2] = flag, y[3] = filled.real;)",
                          upload<float>({9}), 4, 32);
  EXPECT_THAT(y, ElementsAre(-2, 7, 1, 9));
}

TEST_P(BodyPrelude, EveryWayOfIndexingFindsTheElements) {
  std::vector<float> values(200);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i);
  const Array x = Array::strided(upload(values).buffer(), DType::float32, {2, 3, 4, 5},
                                 {1, 60, -2, 10}, 6 * sizeof(float));
  constexpr std::size_t kWays = 8;
  const auto y = evaluate(stream(), R"(
    uint3 at = thread_position_in_grid;
    uint i = (at.z * 4 + at.y) * 5 + at.x;
    int64_t outer = elem_to_loc_2(uint2(at.z % 3, at.z / 3), x_strides);
    LoopedElemToLoc<4, int64_t> stepped(x_ndim);
    for (uint step = 0; step < i; ++step) stepped.next(x_shape, x_strides);
    LoopedElemToLoc<1, int> jumped(x_ndim);
    jumped.next(i / 2, x_shape, x_strides);
    jumped.next(i - i / 2, x_shape, x_strides);
    int64_t offsets[] = {
        elem_to_loc<int>(i, x_shape, x_strides, x_ndim),
        elem_to_loc(at, x_shape, x_strides, x_ndim),
        outer + elem_to_loc_2(at.xy, x_strides + 2),
        elem_to_loc_1(at.z / 3, x_strides[0]) + elem_to_loc_3(uint3(at.xy, at.z % 3), x_strides + 1),
        elem_to_loc_2_nd(at, x_shape, x_strides, x_strides, x_ndim).y,
        elem_to_loc_3_nd<int>(at, x_shape, x_strides, x_strides, x_strides, x_ndim).z,
        stepped.location(),
        jumped.location()};
    for (int way = 0; way < 8; ++way) y[way * 120 + i] = x[offsets[way]];)",
                          x, kWays * x.size(), {5, 4, 6});
  const std::vector<float> expected = stream().read<float>(x);
  for (std::size_t way = 0; way < kWays; ++way) {
    EXPECT_THAT(std::span(y).subspan(way * x.size(), x.size()), ElementsAreArray(expected)) << way;
  }
}

}  // namespace
}  // namespace ingot
