#include <gmock/gmock.h>

#include <limits>
#include <numeric>

#include "support/device_test.hpp"
#include "support/refusal.hpp"

namespace ingot {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

INGOT_DEVICE_SUITE(Arrays);

Buffer counting(const Stream& stream, std::size_t count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  return array<int>(stream, values).buffer();
}

TEST(Shapes, CountElements) {
  EXPECT_EQ(Shape().elements(), 1);
  EXPECT_EQ(Shape(2, 3, 4).elements(), 24);
  EXPECT_EQ(Shape(2, 0).elements(), 0);
  EXPECT_EQ(to_string(Shape(2, 3)), "[2, 3]");
  EXPECT_REFUSED(invalid_shape, "negative", Shape(2, -1));
  EXPECT_REFUSED(invalid_shape, "too many", Shape(1LL << 32, 1LL << 32));
  EXPECT_REFUSED(invalid_argument, "axis 2", Shape(2, 3)[2]);
}

TEST_P(Arrays, DescribeThemselves) {
  const Array x = array<float>(stream(), {1, 2, 3, 4, 5, 6}, {2, 3});
  EXPECT_EQ(x.device(), device());
  EXPECT_EQ(x.dtype(), DType::float32);
  EXPECT_EQ(x.shape(), Shape(2, 3));
  EXPECT_THAT(std::vector(x.strides().begin(), x.strides().end()), ElementsAre(3, 1));
  EXPECT_TRUE(x.is_contiguous());
  EXPECT_EQ(x.buffer().size(), 24);
  if (!is_metal()) EXPECT_EQ(x.native_handle() % 128, 0);
  EXPECT_THAT(stream().read<float>(x), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_P(Arrays, HoldEveryDtype) {
  const auto round_trip = [&]<class T>(T low, T high) {
    EXPECT_THAT(stream().read<T>(array<T>(stream(), {low, high})), ElementsAre(low, high));
  };
  const auto extremes = [&]<class... T>(T...) {
    (round_trip(std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max()), ...);
  };
  extremes(bool{}, std::int8_t{}, std::uint8_t{}, std::int16_t{}, std::uint16_t{}, std::int32_t{},
           std::uint32_t{}, std::int64_t{}, std::uint64_t{}, float{});
  EXPECT_THAT(stream().read<float>(array<Float16>(stream(), {Float16(0.375F)})),
              ElementsAre(0.375F));
  EXPECT_THAT(stream().read<float>(array<BFloat16>(stream(), {BFloat16(-0x1p100F)})),
              ElementsAre(-0x1p100F));
}

TEST_P(Arrays, ReadingConverts) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const Array x = array<float>(stream(), {-1.75F, 0, 300, 1e30F, nan});
  EXPECT_THAT(stream().read<int>(x), ElementsAre(-1, 0, 300, std::numeric_limits<int>::max(), 0));
  EXPECT_THAT(stream().read<std::uint8_t>(x), ElementsAre(0, 0, 255, 255, 0));
  EXPECT_THAT(stream().read<bool>(x), ElementsAre(true, false, true, true, true));
  EXPECT_THAT(stream().read<float>(array<std::int8_t>(stream(), {-3, 4})), ElementsAre(-3, 4));
}

TEST_P(Arrays, MayBeScalarOrEmpty) {
  EXPECT_THAT(stream().read<int>(array<int>(stream(), {7}, {})), ElementsAre(7));
  const Array nothing = zeros(stream(), {3, 0}, DType::float16);
  EXPECT_TRUE(nothing.empty());
  EXPECT_THAT(stream().read<float>(nothing), IsEmpty());
  EXPECT_THAT(stream().read_bytes(copy(stream(), nothing)), IsEmpty());
}

TEST_P(Arrays, ZerosClearRecycledMemory) {
  stream().fill(empty(stream(), {5000}, DType::int32).buffer(), std::byte{0xFF});
  EXPECT_THAT(stream().read<int>(zeros(stream(), {5000}, DType::int32)), Each(0));
}

TEST_P(Arrays, ViewsReadInRowMajorOrder) {
  const Buffer buffer = counting(stream(), 24);
  const auto read = [&](const Shape& shape, List<std::int64_t> strides, std::size_t first) {
    const Array view = Array::strided(buffer, DType::int32, shape, strides, first * sizeof(int));
    std::vector<int> values = stream().read<int>(view);
    EXPECT_EQ(stream().read<int>(copy(stream(), view)), values);
    return values;
  };
  EXPECT_THAT(read({3}, {1}, 21), ElementsAre(21, 22, 23));
  EXPECT_THAT(read({3, 2}, {1, 3}, 0), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(read({2, 2}, {0, 5}, 1), ElementsAre(1, 6, 1, 6));
  EXPECT_THAT(read({3}, {-4}, 10), ElementsAre(10, 6, 2));
  EXPECT_THAT(read({2, 2, 2}, {12, -4, 2}, 4), ElementsAre(4, 6, 0, 2, 16, 18, 12, 14));
}

TEST_P(Arrays, RefuseViewsOutsideTheirBuffer) {
  const Buffer buffer = counting(stream(), 6);
  const DType type = DType::int32;
  EXPECT_REFUSED(invalid_shape, "24 bytes", Array(buffer, type, {7}));
  EXPECT_REFUSED(invalid_shape, "does not fit", Array(buffer, type, {6}, 4));
  EXPECT_REFUSED(invalid_shape, "does not fit", Array(buffer, type, {0}, 28));
  EXPECT_REFUSED(invalid_shape, "does not fit", Array::strided(buffer, type, {2}, {-1}));
  EXPECT_REFUSED(invalid_shape, "does not fit", Array::strided(buffer, type, {2}, {1LL << 62}));
  EXPECT_REFUSED(invalid_shape, "2 strides", Array::strided(buffer, type, {2, 3}, {1}));
  EXPECT_REFUSED(invalid_argument, "offset 2", Array(buffer, type, {1}, 2));
}

TEST_P(Arrays, RefuseValuesThatDoNotFillTheShape) {
  EXPECT_REFUSED(invalid_shape, "[2, 2]", array<float>(stream(), {1, 2, 3}, {2, 2}));
  EXPECT_REFUSED(invalid_shape, "too many", empty(stream(), {1LL << 62}, DType::int64));
  std::vector<std::byte> too_small(4);
  EXPECT_REFUSED(invalid_argument, "2 elements",
                 stream().read_into(too_small, upload<int>({1, 2}), DType::int32));
}

}  // namespace
}  // namespace ingot
