// Pixel types, against the bit layouts of their formats.
#include <gmock/gmock.h>

#include <cstdint>
#include <string>
#include <vector>

#include "support/device_test.hpp"
#include "table.hpp"

namespace ingot::test {
namespace {

INGOT_DEVICE_SUITE(Pixels);

TEST_P(Pixels, AreStoredInTheirFormats) {
  const auto output =
      run<std::uint32_t>(R"(
    template <class Pixel, class Color> void put(device uint*& out, Color color) {
      *(device Pixel*)out++ = color;
    }
    kernel void test(device float4* in, device uint* out) {
      const float4 color = *in;
      put<r8unorm<float>>(out, color.y);
      put<rgba8unorm<half4>>(out, half4(color));
      put<rg16snorm<float2>>(out, -color.xy);
      put<srgba8unorm<float4>>(out, color);
      put<rgb10a2<float4>>(out, color);
      put<rg11b10f<float3>>(out, color.xyz);
      put<rg11b10f<float3>>(out, color.xyz * float3(1e9f, -1, INFINITY));
      put<rgb9e5<float3>>(out, color.xyz);
      put<rgb9e5<float3>>(out, color.xyz * 1e9f);
    })",
                         {.threads = 1, .outputs = 9}, std::vector{1.0F, 0.25F, 2.0F, 0.25F});
  EXPECT_THAT(output,
              ::testing::ElementsAre(0x40, 0x40ff40ff, 0xe0008001, 0x40ff89ff,
                                     1023 | 256 << 10 | 1023 << 20 | 1 << 30,
                                     15 << 6 | 13 << 17 | 16U << 27, (30 << 6 | 63) | 31U << 27,
                                     128 | 32 << 9 | 256 << 18 | 17U << 27, 0xffffffff));
}

TEST_P(Pixels, GiveBackWhatTheyCanHold) {
  expect_facts(
      stream(),
      {
          {"float4(rgba8unorm<float4>(v / 5))", {0.2F, 0.4F, 0.6F, 0.8F}},
          {"float4(rgba16snorm<float4>(v / -7))", {-1 / 7.F, -2 / 7.F, -3 / 7.F, -4 / 7.F}},
          {"float(r16unorm<float>(v.x / 3))", {1 / 3.F}},
          {"float4(float3(rg11b10f<float3>(v.xyz * 0x1p-17f)), 0) * 0x1p17f", {1, 2, 3, 0}},
          {"float4(float3(rgb9e5<float3>(v.xyz * 100)), 0)", {100, 200, 300, 0}},
          {"unpack_snorm10a2_to_float(pack_float_to_snorm10a2(v - 3))", {-1, -1, 0, 1}},
      },
      1e-6F);
}

}  // namespace
}  // namespace ingot::test
