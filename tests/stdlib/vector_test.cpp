// Vectors, matrices and arrays, and the functions that work on them whole.
#include <gtest/gtest.h>

#include "support/device_test.hpp"
#include "table.hpp"

namespace ingot::test {
namespace {

INGOT_DEVICE_SUITE(Vectors);

TEST_P(Vectors, Construct) {
  expect_facts(
      stream(),
      {
          {"float4()", {0}},
          {"float4(two)", {2}},
          {"float4{v.z}", {3, 0, 0, 0}},
          {"uint4{v.z, two, 7}", {3, 2, 7, 0}},
          {"float4{v.zw, 0, two}", {3, 4, 0, 2}},
          {"[=] { uniform<int> n = two * make_uniform(3); n++; return v * n; }()", {7, 14, 21, 28}},
          {"float4(v.w, v.xy, 7)", {4, 1, 2, 7}},
          {"float4(v.zw, v.xy)", {3, 4, 1, 2}},
          {"float4(v.zw, two)", {3, 4, 2, 2}},
          {"float4(v.x / 2, int2(5, 6))", {0.5, 0.5, 5, 6}},
          {"float4(v.xyz, two)", {1, 2, 3, 2}},
          {"float4(9, packed_float3(v.xyz))", {9, 1, 2, 3}},
          {"int4(v * -0.75f)", {0, -1, -2, -3}},
          {"bool4(v - 2)", {1, 0, 1, 1}},
          {"bfloat4(half4(v) * 0.5h)", {0.5, 1, 1.5, 2}},
          {"as_type<uchar4>(0x04030201 * two)", {2, 4, 6, 8}},
          {"vec<float, 8>(v, v * 10)[two + 4]", {30}},
          {"(vec<half, 16>(two) * 3)[15] + vec<int, 1>(two)[0]", {8}},
      });
}

TEST_P(Vectors, ConvertFromClangsOwn) {
  expect_facts(
      stream(),
      {{"[=] { const Wide w = {v.w, v.z, v.y, v.x}; float4 u = w; return u; }()", {4, 3, 2, 1}}}, 0,
      "typedef float Wide __attribute__((ext_vector_type(4)));");
}

TEST_P(Vectors, MayBeVolatile) {
  const auto after = [](const std::string& statements) {
    return "[=] { float4 u = v; volatile thread float4& r = u; " + statements + " return u; }()";
  };
  expect_facts(stream(), {
                             {after("r += v; r *= two;"), {4, 8, 12, 16}},
                             {after("r = r + r; r++; --r; ++r;"), {3, 5, 7, 9}},
                             {after("r.xy = r.wz;"), {4, 3, 3, 4}},
                             {after("r[two] = r[0];"), {1, 2, 1, 4}},
                         });
}

TEST_P(Vectors, SwizzleAndSubscript) {
  expect_facts(
      stream(),
      {
          {"v.wzyx", {4, 3, 2, 1}},
          {"v.bgr.xxyz", {3, 3, 2, 1}},
          {"v.a + v.zw[1] + v[two]", {11}},
          {"[=] { float4 w = v; w.wx = v.xy; w.yz *= 10; return w; }()", {2, 20, 30, 1}},
          {"[=] { float4 w = v; w.xyzw = w.wzyx; w[two] = 0; return w; }()", {4, 3, 0, 1}},
          {"[=] { float4 w = v; w.wy[1] = 9; w.r++; return w; }()", {2, 9, 3, 4}},
          {"[=] { volatile float4 w = v; w = v * 2; w.y = 0; return float4(w); }()", {2, 0, 6, 8}},
          {"[=] { packed_float4 p = v; p.zx = p.xz; p[1] += 5; return p; }()", {3, 7, 1, 4}},
      });
}

TEST_P(Vectors, Operators) {
  expect_facts(stream(),
               {
                   {"1 - -v * 2 / float4(4)", {1.5, 2, 2.5, 3}},
                   {"uchar4(v) * 100", {100, 200, 44, 144}},
                   {"(int4(v) % 3 | 8) ^ ~int4(0)", {-10, -11, -9, -10}},
                   {"ushort4(1) << (uint4(v) + 14)", {32768, 1, 2, 4}},
                   {"64 >> int4(v)", {32, 16, 8, 4}},
                   {"(v > 1 && v != 3) || !v", {0, 1, 0, 1}},
                   {"~(v > 2)", {1, 1, 0, 0}},
                   {"packed_float4(v) * packed_float4(v) + v", {2, 6, 12, 20}},
                   {"[=] { int4 n = int4(v); const int4 old = n++; n <<= 1; return n - old; }()",
                    {3, 4, 5, 6}},
               });
}

TEST_P(Vectors, CommonAndRelationalFunctions) {
  expect_facts(stream(),
               {
                   {"clamp(v, 1.5, 3)", {1.5, 2, 3, 3}},
                   {"saturate(v * 0.5f - 0.75f)", {0, 0.25, 0.75, 1}},
                   {"mix(v, v.wzyx, 0.25f)", {1.75, 2.25, 2.75, 3.25}},
                   {"step(2, v)", {0, 1, 1, 1}},
                   {"smoothstep(1, 3, v)", {0, 0.5, 1, 1}},
                   {"sign(float4(-3, 0, NAN, 1e-20f) * v)", {-1, 0, 0, 1}},
                   {"max(half(v.x), 0.1f * v.y)", {1}},
                   {"select(v, -v, v > 2)", {1, 2, -3, -4}},
                   {"select(0, 7, v < 2)", {7, 0, 0, 0}},
                   {"select(v, v.wzyx, two > 1)", {4, 3, 2, 1}},
                   {"bool4(all(v > 0), all(v.xyz > 1), any(v > 3), any(v.xy > 3))", {1, 0, 1, 0}},
                   {"isnan(float4(NAN, INFINITY, 0, 1) * v)", {1, 0, 0, 0}},
                   {"isinf(bfloat4(float4(NAN, -INFINITY, 0, 1) * v))", {0, 1, 0, 0}},
                   {"isfinite(float4(NAN, INFINITY, 0, 1) * v)", {0, 0, 1, 1}},
                   {"isnormal(half4(float4(1e-5f, 1e5f, 0, 1) * v))", {0, 0, 0, 1}},
                   {"isunordered(v, float4(NAN, INFINITY, 0, 1))", {1, 0, 0, 0}},
                   {"signbit(v - 2.5f)", {1, 1, 0, 0}},
               });
}

TEST_P(Vectors, GeometricFunctions) {
  expect_facts(stream(),
               {
                   {"float4(cross(v.xyz, v.wzy), dot(v.xyz, v.wzy))", {-5, 10, -5, 16}},
                   {"float4(length(v.zw), length_squared(v), distance(v.zw, -v.zw), "
                    "distance_squared(v, v.wzyx))",
                    {5, 30, 10, 20}},
                   {"length(half2(v.zw) * 100.0h)", {500}},
                   {"dot(v.xyz, {0, 1, 1})", {5}},
                   {"precise::normalize(v.zw).xyxy", {0.6F, 0.8F}},
                   {"faceforward(v, v, v) + faceforward(v, -v, v) * 3", {2, 4, 6, 8}},
                   {"reflect(v, float4(0, 1, 0, 0))", {1, -2, 3, 4}},
                   {"refract(float2(0.8f, -0.6f) * v.x, float2(0, 1), 0.75f).xyxy", {0.6F, -0.8F}},
                   {"refract(float2(0.8f, -0.6f) * v.x, float2(0, 1), 1.5f).xyxy", {0}},
               },
               1e-5F);
}

TEST_P(Vectors, Matrices) {
  expect_facts(stream(),
               {
                   {"float4x4(v.z)[two]", {0, 0, 3, 0}},
                   {"float2x4(v, v.wzyx) * float2(10, 1)", {14, 23, 32, 41}},
                   {"(v * float2x4(v, v.wzyx)).xyxy", {30, 20}},
                   {"transpose(float4x2(v.xy, v.zw, v.yx, v.ww))[1]", {2, 4, 1, 4}},
                   {"(float2x4(v, v.wzyx) * float3x2(1, 2, 3, 4, 5, 6))[2]", {29, 28, 27, 26}},
                   {"half4x4(2 * float4x4(v, v, v, v) - float4x4(1))[0]", {1, 4, 6, 8}},
                   {"[=] { float2x2 m(v.xy, v.zw); m *= m; m.columns[0][1] += 1; return "
                    "float4(m[0], m[1]); }()",
                    {7, 11, 15, 22}},
                   {"determinant(float2x2(v.xy, v.zw))", {-2}},
                   {"determinant(float3x3(v.xyz, v.wxx, v.yyw))", {-8}},
                   {"determinant(float4x4(v, v.wxyz, v.zwxy, v.yzwx))", {-160}},
               });
}

TEST_P(Vectors, ArraysAndMatricesKeepTheirAddressSpace) {
  const Function kernel = Library::from_source(R"(
    #include <metal_stdlib>
    using namespace metal;
    constant array<float, 3> weights = {1, 10, 100};
    kernel void test(device array<float, 3>& values, device float2x2& m) {
      threadgroup array<float, 3> shared;
      shared = values;
      threadgroup float* first = &shared[0];
      constant float* weight = weights.data();
      device float2& column = m[1];
      column = float2(first[2] * weight[2], values.size());
      for (device float& value : values) value += weights.back();
    })")
                              .function("test");
  const Array values = array<float>(stream(), {1, 2, 3});
  const Array matrix = zeros(stream(), {4}, DType::float32);
  kernel.dispatch(stream(), Dispatch(Threads(1), 1).buffer(0, values).buffer(1, matrix));
  EXPECT_EQ(stream().read<float>(values), (std::vector<float>{101, 102, 103}));
  EXPECT_EQ(stream().read<float>(matrix), (std::vector<float>{0, 0, 300, 3}));
}

TEST_P(Vectors, PackAndUnpack) {
  expect_facts(
      stream(),
      {
          {"as_type<uchar4>(pack_float_to_unorm4x8(v * 0.5f - 0.75f))", {0, 64, 191, 255}},
          {"as_type<char4>(pack_half_to_snorm4x8(half4(v - 2.5f)))", {-127, -64, 64, 127}},
          {"as_type<uchar4>(pack_float_to_srgb_unorm4x8(v * 0.2f))", {124, 170, 203, 204}},
          {"as_type<ushort2>(pack_float_to_unorm2x16(v.xy * 0.25f)).xyxy", {16384, 32768}},
          {"as_type<short2>(pack_float_to_snorm2x16(float2(-v.x, NAN))).xyxy", {-32767, 0}},
          {"pack_float_to_unorm565(float3(0, v.x, 0))", {0x07e0}},
          {"pack_float_to_unorm10a2(float4(0, v.x, 0, v.x)) >> 10", {0x3003ff}},
          {"unpack_unorm4x8_to_float(0xff330000 + two - 2)", {0, 0, 0.2F, 1}},
          {"unpack_snorm4x8_to_half(0x7f008180 + two - 2)", {-1, -1, 0, 1}},
          {"unpack_unorm4x8_srgb_to_float(0x33ff8000 + two)", {0.000607054F, 0.2158605F, 1, 0.2F}},
          {"unpack_unorm10a2_to_float(0x400003fd + two)", {1, 0, 0, 1 / 3.0F}},
          {"unpack_unorm565_to_float(0xf800 + two).xyzz", {2 / 31.0F, 0, 1, 1}},
      },
      1e-6F);
}

}  // namespace
}  // namespace ingot::test
