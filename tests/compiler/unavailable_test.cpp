// Compute kernels in files that also hold graphics stages, ray tracing, or in Metal 3.2 tensors.
#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include "support/device_test.hpp"
#include "support/refusal.hpp"

namespace ingot::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

INGOT_DEVICE_SUITE(Unavailable);

constexpr const char* kMixedFile = R"(
    #include <metal_raytracing>
    #include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>
    using namespace raytracing;
    struct Corner { float4 where [[position]]; float2 uv; };
    constexpr sampler smooth(filter::linear);
    float twice(float x) { return 2 * x; }
    namespace paint {
    float4 shade(texture2d<float> image, float2 uv) { return image.sample(smooth, uv, level(1)); }
    }
    float hit() { ray probe; return probe.max_distance; }
    template <class T> auto order() { return tensor<T, dextents<int, 2>>::get_rank(); }
    template <class T> void nested(T f) { f(1); }
    using Reduction = mpp::tensor_ops::absent;
    struct Holder { Reduction kind; float after; };

    vertex Corner corners(uint id [[vertex_id]]) { return {}; }
    fragment float4 pixels(Corner in [[stage_in]]) { return twice(in.uv.x); }
    [[intersection(bounding_box)]] bool boxes(ray_data float& payload [[payload]]) { return true; }
    kernel void blur(texture2d_ms<float> image [[texture(0)]]) {}
    kernel void trace(instance_acceleration_structure scene [[buffer(0)]]) {}
    kernel void contract(tensor<device half, dextents<int, 2>> weights) {}
    kernel void staged(Corner in [[stage_in]]) {}
    kernel void dispatch(visible_function_table<int(int)> table [[buffer(0)]]) { table[0](1); }
    kernel void through_call(device float* out) { *out = hit(); }
    kernel void through_auto(device float* out) { *out = order<float>(); }
    kernel void through_auto_again(device float* out) { *out = order<float>(); }
    kernel void through_alias(device float* out) { *out = sizeof(Reduction); }
    kernel void through_member(device Holder* in, device float* out) { *out = in->after; }
    kernel void through_lambdas(device float* out) {
      nested([&](auto) { nested([&](auto) { *out = hit(); }); });
    }
    template <class T> kernel void generic(T image, device float* out) { *out = image.get_width(); }
    template [[host_name("instance")]] kernel void generic(texture2d_ms<half>, device float*);
    template [[host_name("failed")]] kernel void generic(mpp::absent, device float*);
    template <class T> kernel void clear(device T* out) { *out = {}; }
    template [[host_name("misread")]] kernel void clear(device mpp::absent*);
    template [[host_name("unnamed")]] kernel void clear<mpp::absent>(device mpp::absent*);

    kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
      float tensor = i, ray = 1, shade = 3;
      out[i] = tensor < 1 ? twice(ray) : shade;
    })";

Library load_mixed_file() { return load(kMixedFile, {.language = LanguageVersion::metal_3_2}); }

TEST_P(Unavailable, AComputeKernelRunsBesideThem) {
  const Array output = launch(load_mixed_file(), {.threads = 2}, {}, DType::float32);
  EXPECT_THAT(stream().read<float>(output), ElementsAre(2, 3));
}

TEST_P(Unavailable, AKernelThatNeedsOneIsRefusedByItsName) {
  const std::vector<std::pair<std::string, std::string>> needs = {
      {"corners", "graphics stages"},
      {"pixels", "graphics stages"},
      {"boxes", "ray tracing"},
      {"blur", "multisample textures"},
      {"trace", "ray tracing"},
      {"contract", "Metal 4 tensors"},
      {"staged", "graphics stages"},
      {"dispatch", "visible function tables"},
      {"through_call", "ray tracing"},
      {"through_auto", "Metal 4 tensors"},
      {"through_auto_again", "Metal 4 tensors"},
      {"through_alias", "Metal 4 tensors"},
      {"through_member", "Metal 4 tensors"},
      {"through_lambdas", "ray tracing"},
      {"instance", "multisample textures"},
      {"misread", "Metal 4 tensors"},
      {"unnamed", "Metal 4 tensors"},
      {"failed", "Metal 4 tensors"},
  };
  const Library library = load_mixed_file();
  for (const auto& [kernel, feature] : needs) {
    const std::string message = "'" + kernel + "' needs " + feature;
    EXPECT_THAT(library.check(), HasSubstr(message));
    EXPECT_REFUSED(compile_error, message,
                   launch(library, {.threads = 1, .kernel = kernel}, {}, DType::float32));
  }
  EXPECT_THAT(library.check(), Not(HasSubstr("error")));
}

TEST_P(Unavailable, NoDeclarationIsLostToItsNeighboursOrItsWords) {
  const auto output = run<float>(R"(
    template <class T> float weight(T) { return 1; }
    float weight(float x) { struct ray { float t; }; ray r{x}; return r.t; }
    float weight(texture2d<float> image) { return image.get_width(); }

    typedef struct { float2 corner [[attribute(0)]]; float4 where [[position]]; } Corner;
    struct tensor { float value; };
    struct vertex { float x; };
    vertex moved(vertex from) { vertex to = from; return to; }
    constant float filter = 5;

    template <int Bits> struct Storage { using Element = uchar; };
    template <> struct Storage<4> { using Element = int4b_format; };
    template <class T> float bytes() {
      if constexpr (is_same_v<T, int4b_format>) return 0.5; else return sizeof(T);
    }
    template <bool> struct Engine {
      using Mode = mpp::tensor_ops::matmul2d_descriptor::mode;
      enum { kTile = 7 };
    };

    struct Material {
      texture2d<float> image;
      float gain;
      float level() const { return gain; }
      float4 color() const { return image.read(uint2(0)); }
    };
    struct Boxed {
      float get() const thread { return 9; }
      float get() const threadgroup_imageblock { return 0; }
      float get() ray_data const { return 0; }
      float get() const object_data { return 0; }
    };
    float space(thread float*) { return 10; }
    float space(ray_data float*) { return 0; }
    float space(object_data float*) { return 0; }

    kernel void test(device Material* material, device float* out) {
      float own;
      *out++ = weight(2.0f);
      *out++ = Corner{3}.corner.x;
      *out++ = moved({tensor{4}.value}).x;
      *out++ = filter;
      *out++ = 6 * bytes<Storage<8>::Element>();
      *out++ = conditional_t<true, Engine<false>, int>::kTile;
      *out++ = material->level();
      *out++ = Boxed().get();
      *out++ = space(&own);
    })",
                                 {.threads = 1, .outputs = 9}, std::vector{0.F, 0.F, 8.F, 0.F});
  EXPECT_THAT(output, ElementsAre(2, 3, 4, 5, 6, 7, 8, 9, 10));
}

TEST(UnavailableCode, IsFoundByItsAttributesAlone) {
  for (const char* source : {"struct In { float4 c [[color(0)]]; }; kernel void k(In in) {}",
                             "uint id [[vertex_id]]; kernel void k(device uint* p) { *p = id; }",
                             "kernel void k(threadgroup_imageblock float* p) {}"}) {
    EXPECT_THAT(load(source).check(), HasSubstr("'k' needs graphics stages")) << source;
  }
}

TEST(UnavailableCode, ExcusesOnlyItsOwnErrors) {
  std::string many;
  for (int count = 0; count < 30; ++count) many += "image.absent();\n";
  const std::string helper = "void helper(texture2d_ms<float> image) {" + many + "}\n";
  EXPECT_EQ(load(helper).check(), "");
  for (const auto& [statement, message] : std::vector<std::pair<std::string, std::string>>{
           {"*out = nothing;", "undeclared identifier 'nothing'"},
           {"*out = samplr(1);", "undeclared identifier 'samplr'"},
           {"*out = filter;", "'filter' does not refer to a value"},
           {"threadgroup float* p = out;", "threadgroup"}}) {
    EXPECT_REFUSED(compile_error, message,
                   load(helper + "kernel void k(device float* out) {" + statement + "}").check());
  }
}

}  // namespace
}  // namespace ingot::test
