// Textures through the C++ API, which is also how Apple's back end meets them. Formats and sampling
// are compared with NumPy in tests/python.
#include <gmock/gmock.h>

#include <numeric>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(Textures);

constexpr std::string_view kTextureKernels = R"(
  kernel void raise(texture2d<float, access::read_write> both, uint2 p [[thread_position_in_grid]]) {
    both.write(both.read(p) + 100, p);
  }
  kernel void levels(texture2d_array<float> in, sampler how, device float* out,
                     uint i [[thread_position_in_grid]]) {
    out[i] = in.sample(how, float2(1.25, 0.25), 1, level(0.5f * i)).x;
  }
  struct Table { texture2d<float, access::read_write> both; sampler how; texture2d<float> in; };
  kernel void indirect(constant Table& table) {
    table.both.write(table.in.sample(table.how, float2(1.25, 0)), uint2(1, 0));
  })";

// Metal can lay a texture over the first crop's memory, and has to mirror the second.
TEST_P(Textures, AKernelWritesThroughAViewOfACrop) {
  std::vector<float> expected(std::size_t{3} * 64);
  std::iota(expected.begin(), expected.end(), 0.F);
  const Array picture = upload(expected);
  const Function raise = load(kTextureKernels).function("raise");
  for (const std::size_t first : {0, 65}) {
    const Array crop = Array::strided(picture.buffer(), DType::float32, {2, 3}, {64, 1},
                                      picture.byte_offset() + first * sizeof(float));
    raise.dispatch(stream(), Dispatch(Threads(4, 4), 4).texture(0, Texture::view(crop)));
    for (const std::size_t texel : {0, 1, 2, 64, 65, 66}) expected[first + texel] += 100;
  }
  EXPECT_EQ(stream().read<float>(picture), expected);
}

TEST_P(Textures, LayersAndLevelsAreSampledThroughABoundSampler) {
  const Texture texture(stream(), {.type = TextureType::texture2d_array,
                                   .format = PixelFormat::r32float,
                                   .width = 2,
                                   .array_length = 2,
                                   .mip_levels = 2});
  texture.write(stream(), reshape(stream(), upload<float>({1, 2, 3, 4}), {2, 1, 2, 1}));
  texture.write(stream(), reshape(stream(), upload<float>({5, 7}), {2, 1, 1, 1}), 1);
  const Sampler sampler({.mip_filter = MipFilter::linear, .s_address = AddressMode::repeat});
  const Array out = zeros(stream(), {3}, DType::float32);
  load(kTextureKernels)
      .function("levels")
      .dispatch(stream(),
                Dispatch(Threads(3), 3).texture(0, texture).sampler(0, sampler).buffer(0, out));
  EXPECT_THAT(stream().read<float>(out), ElementsAre(3, 5, 7));
}

TEST_P(Textures, AnArgumentBufferNamesThemByTheirIds) {
  const Texture in = Texture::view(reshape(stream(), upload<float>({1, 2}), {1, 2}));
  const Texture out(stream(), {.format = PixelFormat::r32float, .width = 2});
  const Sampler repeating({.s_address = AddressMode::repeat});
  const std::array table = {out.resource_id(), repeating.resource_id(stream().device()),
                            in.resource_id()};
  load(kTextureKernels)
      .function("indirect")
      .dispatch(
          stream(),
          Dispatch(Threads(1), 1).value(0, table).use(in, Usage::read).use(out, Usage::write));
  EXPECT_THAT(stream().read<float>(out.texels()), ElementsAre(0, 1));
}

TEST_P(Textures, AnInlineTensorNeedsNoHostObject) {
  const auto products = run<float>(R"(
    #include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>
    using namespace mpp::tensor_ops;
    kernel void test(device float* in, device float* out) {
      auto factor = tensor(in, dextents<int, 2>(2, 2));
      auto result = tensor(out, dextents<int, 2>(2, 2));
      matmul2d<matmul2d_descriptor(8, 8), execution_thread>().run(factor, factor, result);
    })",
                                   {.threads = 1, .outputs = 4}, std::vector{1.F, 2.F, 3.F, 4.F});
  EXPECT_THAT(products, ElementsAre(7, 10, 15, 22));
}

}  // namespace
}  // namespace ingot::test
