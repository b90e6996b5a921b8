#include <gmock/gmock.h>

#include <limits>
#include <unordered_set>

#include "support/device_test.hpp"
#include "support/refusal.hpp"

namespace ingot {
namespace {

using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(Constants);

constexpr std::string_view kGain = R"(
  constant float kGain [[function_constant(7)]];
  kernel void test(device float* y) { y[0] = kGain; })";

TEST(ConstantValues, FromBitsEqualsTheTypedValue) {
  EXPECT_EQ(ConstantValue::from_bits(DType::int8, {~std::uint64_t{0}}),
            ConstantValue(std::int8_t{-1}));
  EXPECT_EQ(ConstantValue::from_bits(DType::float32, {0x3F800000, 0x40000000}),
            ConstantValue(std::array{1.0F, 2.0F}));
  EXPECT_NE(ConstantValue(1), ConstantValue(1U));
  EXPECT_REFUSED(invalid_constant, "bfloat", ConstantValue::from_bits(DType::bfloat16, {0}));
  EXPECT_REFUSED(invalid_constant, "not 0", ConstantValue::from_bits(DType::int32, {}));
  EXPECT_REFUSED(invalid_constant, "not 5",
                 ConstantValue::from_bits(DType::int32, {1, 2, 3, 4, 5}));
  EXPECT_REFUSED(invalid_constant, "65535", FunctionConstants().set(65536, true));
}

TEST(ConstantValues, AreNeverConverted) {
  const Library library = test::load(kGain);
  EXPECT_REFUSED(invalid_constant, "'kGain' (index 7) has type float, but its value has type int",
                 library.function("test", FunctionConstants().set(7, 1)));
  EXPECT_REFUSED(invalid_constant, "float2",
                 library.function("test", FunctionConstants().set("kGain", std::array{1.F, 2.F})));
}

TEST(ConstantValues, SpecializationsAreSharedByBits) {
  const Library library = test::load(kGain);
  const auto handle = [&](const FunctionConstants& values) {
    return library.function("test", values).native_handle();
  };
  const float nan = std::numeric_limits<float>::quiet_NaN();
  EXPECT_EQ(handle(FunctionConstants().set(7, nan)), handle(FunctionConstants().set("kGain", nan)));
  EXPECT_EQ(handle(FunctionConstants().set(7, 1.0F)),
            handle(FunctionConstants().set(7, 1.0F).set(8, true).set("kSurplus", 3)));
  EXPECT_NE(handle(FunctionConstants().set(7, 0.0F)), handle(FunctionConstants().set(7, -0.0F)));
}

TEST_P(Constants, TheLastValueByIndexWins) {
  const auto values = FunctionConstants().set(7, 1.0F).set(7, 2.5F).set("kGain", 9.0F);
  EXPECT_THAT(run<float>(kGain, {.threads = 1, .constants = values}), ElementsAre(2.5F));
}

TEST_P(Constants, AMissingOneIsRefusedWhenCodeIsNeeded) {
  const Function function = test::load(kGain).function("test");
  EXPECT_REFUSED(missing_constant, "kGain", function.prepare(device(), Dispatch(Threads(1), 1)));
}

TEST_P(Constants, ScalarsAndVectorsArriveIntact) {
  const auto values = FunctionConstants()
                          .set(0, std::int8_t{-100})
                          .set(1, std::uint16_t{60000})
                          .set(2, -(std::int64_t{1} << 53) - 1)
                          .set(3, Float16(-0.375F))
                          .set(4, std::array{false, true})
                          .set(5, std::array<std::int16_t, 3>{-1, 2, -3})
                          .set(6, std::array{1.0F, 2.0F, 3.0F, -4.0F});
  constexpr std::string_view kSource = R"(
    constant char a [[function_constant(0)]];
    constant ushort b [[function_constant(1)]];
    constant long c [[function_constant(2)]];
    constant half d [[function_constant(3)]];
    constant bool2 e [[function_constant(4)]];
    constant short3 f [[function_constant(5)]];
    constant float4 g [[function_constant(6)]];
    kernel void test(device long* y) {
      y[0] = a; y[1] = b; y[2] = c; y[3] = long(d * 8); y[4] = e.x; y[5] = e.y;
      y[6] = f.x; y[7] = f.z; y[8] = long(g.w);
    })";
  EXPECT_THAT(run<std::int64_t>(kSource, {.threads = 1, .outputs = 9, .constants = values}),
              ElementsAre(-100, 60000, -(1LL << 53) - 1, -3, 0, 1, -1, -3, -4));
}

TEST_P(Constants, DecideWhetherAnOptionalArgumentIsNeeded) {
  const Library library = test::load(R"(
    constant int kBias [[function_constant(0)]];
    constant bool kHasBias = is_function_constant_defined(kBias);
    kernel void test(device int* y [[buffer(0)]],
                     constant int& scale [[buffer(1), function_constant(kHasBias)]]) {
      y[0] = kHasBias ? kBias * scale : -1;
    })");
  const Array y = zeros(stream(), {1}, DType::int32);
  Dispatch dispatch = Dispatch(Threads(1), 1).buffer(0, y);
  library.function("test").dispatch(stream(), dispatch);
  EXPECT_THAT(stream().read<int>(y), ElementsAre(-1));

  const Function biased = library.function("test", FunctionConstants().set("kBias", 6));
  EXPECT_REFUSED(invalid_dispatch, "'scale'", biased.dispatch(stream(), dispatch));
  biased.dispatch(stream(), dispatch.value(1, 7));
  EXPECT_THAT(stream().read<int>(y), ElementsAre(42));
}

TEST(FunctionConstantSets, AreKeysByTheirValuesAndTypes) {
  const std::unordered_set<FunctionConstants> distinct = {
      FunctionConstants().set(0, 1).set("gain", 2.0F),
      FunctionConstants().set("gain", 2.0F).set(0, 5).set(0, 1),
      FunctionConstants().set(0, 1U).set("gain", 2.0F),
      FunctionConstants().set(1, 1).set("gain", 2.0F), FunctionConstants()};
  EXPECT_EQ(distinct.size(), 4);
  EXPECT_NE(FunctionConstants().set(0, 1).hash(), FunctionConstants().set(0, 2).hash());
}

}  // namespace
}  // namespace ingot
