#include <gmock/gmock.h>

#include <numeric>

#include "ops/reference.hpp"

namespace ingot::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class NDArrays : public DeviceTest {
 protected:
  /// A buffer of the floats 0, 1, 2 and so on.
  [[nodiscard]] Buffer counting(std::size_t count) const {
    std::vector<float> values(count);
    std::iota(values.begin(), values.end(), 0.0F);
    return upload(values).buffer();
  }

  /// With padded rows.
  [[nodiscard]] NDArray filled(List<std::int64_t> lengths, const std::vector<float>& values,
                               DType dtype = DType::float32) const {
    NDArray result(device(), {dtype, lengths});
    assign(stream(), result.array(), array<float>(stream(), values, result.array().shape()));
    return result;
  }

  [[nodiscard]] NDArray blank(List<std::int64_t> lengths, DType dtype = DType::float32) const {
    return {device(), {dtype, lengths}};
  }

  [[nodiscard]] std::vector<float> values(const std::optional<NDArray>& x) const {
    return x ? stream().read<float>(x->array()) : std::vector<float>();
  }
};
INSTANTIATE_TEST_SUITE_P(, NDArrays, testing::ValuesIn(device_names()), device_suffix);

TEST(NDArrayDescriptors, ReportLengthsFastestFirst) {
  NDArrayDescriptor descriptor(DType::float32, {2, 3, 4});
  EXPECT_EQ(descriptor.length(7), 1);
  descriptor.transpose(0, 2);
  descriptor.slice(2, 1, 2);
  descriptor.slice(2, 1, 3);
  descriptor.set_rank(4);
  EXPECT_THAT(descriptor.lengths(), ElementsAre(3, 3, 2, 1));
  EXPECT_EQ(descriptor.buffer_size(), 16 * 3 * 4);
  descriptor.set_rank(2);
  EXPECT_THAT(descriptor.lengths(), ElementsAre(3, 3));
  descriptor.reshape({9, 5});
  descriptor.set_dtype(DType::float16);
  EXPECT_EQ(descriptor.buffer_size(), 32 * 5);
  descriptor.set_prefers_packed_rows(true);
  EXPECT_EQ(descriptor.buffer_size(), 18 * 5);
}

TEST(NDArrayDescriptors, StayAsTheyWereWhenTheyRefuse) {
  NDArrayDescriptor descriptor(DType::float32, {2, 3});
  EXPECT_REFUSED(limit_exceeded, "16 dimensions, not 17", descriptor.set_rank(17));
  EXPECT_REFUSED(limit_exceeded, "[65536, 32768]", descriptor.reshape({65536, 32768}));
  EXPECT_REFUSED(invalid_shape, "-1", descriptor.reshape({-1}));
  EXPECT_REFUSED(invalid_operation, "below 2, not 2", descriptor.transpose(0, 2));
  EXPECT_REFUSED(invalid_operation, "below 2, not 2", descriptor.slice(2, 0, 1));
  EXPECT_REFUSED(invalid_operation, "of length 3", descriptor.slice(1, 2, 2));
  EXPECT_REFUSED(invalid_operation, "from -1", descriptor.slice(1, -1, 2));
  EXPECT_THAT(descriptor.lengths(), ElementsAre(2, 3));
}

TEST_P(NDArrays, DescribeThemselves) {
  const NDArray x = blank({3, 2}, DType::float16);
  EXPECT_EQ(x.array().shape(), Shape(2, 3));
  EXPECT_EQ(x.resource_size(), 32);
  EXPECT_EQ(x.length(2), 1);
  x.descriptor().transpose(0, 1);
  EXPECT_THAT(x.descriptor().lengths(), ElementsAre(3, 2));
  EXPECT_EQ(x.descriptor().dtype(), DType::float16);
  EXPECT_THAT(blank({}).lengths(), IsEmpty());
  EXPECT_GT(blank({0, 3}).resource_size(), 0);

  const NDArray scalar = NDArray::scalar(stream(), 2.5);
  EXPECT_EQ(scalar.dtype(), DType::float32);
  EXPECT_THAT(scalar.lengths(), ElementsAre(1));
  EXPECT_THAT(values(scalar), ElementsAre(2.5));
}

TEST_P(NDArrays, AliasABufferWithItsPadding) {
  NDArrayDescriptor descriptor(DType::float32, {3, 2});
  const Buffer buffer = counting(9);
  EXPECT_THAT(values(NDArray(buffer, 4, descriptor)), ElementsAre(1, 2, 3, 5, 6, 7));
  EXPECT_EQ(NDArray(buffer, 4, descriptor).array().buffer(), buffer);
  EXPECT_REFUSED(invalid_shape, "need 32 bytes from byte 8", NDArray(buffer, 8, descriptor));
  EXPECT_REFUSED(invalid_argument, "byte offset 2", NDArray(buffer, 2, descriptor));
  descriptor.set_prefers_packed_rows(true);
  EXPECT_THAT(values(NDArray(buffer, 12, descriptor)), ElementsAre(3, 4, 5, 6, 7, 8));
  descriptor.transpose(0, 1);
  descriptor.slice(0, 1, 2);
  EXPECT_THAT(values(NDArray(buffer, 0, descriptor)), ElementsAre(1, 4, 2, 5));
}

TEST_P(NDArrays, ShareElementsWithArrays) {
  const Array original = transpose(stream(), Array(counting(6), DType::float32, {2, 3}));
  const NDArray x(original);
  EXPECT_THAT(x.lengths(), ElementsAre(2, 3));
  EXPECT_EQ(x.array().native_handle(), original.native_handle());
  NDArrayDescriptor descriptor = x.descriptor();
  descriptor.slice(1, 1, 2);
  descriptor.transpose(0, 1);
  EXPECT_THAT(values(x.view(descriptor)), ElementsAre(1, 2, 4, 5));
  descriptor.set_dtype(DType::int32);
  EXPECT_REFUSED(unsupported_dtype, "float32, not int32", x.view(descriptor));
  EXPECT_REFUSED(limit_exceeded, "17", NDArray(empty(stream(), Index(17, 1), DType::float32)));
}

TEST_P(NDArrays, ReshapeAsAViewOrNotAtAll) {
  const NDArray dense(counting(8), 0, {DType::float32, {4, 2}});
  const std::optional<NDArray> view = NDArrayIdentity::reshape(dense, {2, 4});
  EXPECT_TRUE(view && view->length(0) == 2 && view->array().buffer() == dense.array().buffer());
  const NDArray padded(counting(16), 0, {DType::float32, {1, 4}});
  EXPECT_THAT(values(NDArrayIdentity::reshape(padded, {2, 2})), ElementsAre(0, 4, 8, 12));
  EXPECT_FALSE(NDArrayIdentity::reshape(blank({3, 2}), {6}));
  EXPECT_FALSE(NDArrayIdentity::reshape(NDArray(transpose(stream(), dense.array())), {8}));
  EXPECT_REFUSED(invalid_shape, "[4, 2] have 8 elements", NDArrayIdentity::reshape(dense, {7}));
}

TEST_P(NDArrays, ReshapeIntoADestination) {
  const NDArray source = filled({3, 2}, {1, 2, 3, 4, 5, 6});
  const Buffer buffer = counting(12);
  NDArrayIdentity::reshape_into(stream(), source, {2, 3}, {buffer, 0, {DType::float32, {2, 3}}});
  EXPECT_THAT(stream().read<float>(Array(buffer, DType::float32, {12})),
              ElementsAre(1, 2, 2, 3, 3, 4, 6, 7, 5, 6, 10, 11));
  EXPECT_REFUSED(invalid_shape, "lengths [2, 3], not [3, 2]",
                 NDArrayIdentity::reshape_into(stream(), source, {2, 3}, source));
  EXPECT_REFUSED(unsupported_dtype, "not int32",
                 NDArrayIdentity::reshape_into(stream(), source, {6}, blank({6}, DType::int32)));
}

TEST_P(NDArrays, Multiply) {
  const NDArray a = filled({3, 2}, {1, 2, 3, 4, 5, 6});
  const NDArray b = filled({2, 3}, {7, 8, 9, 10, 11, 12});
  NDArrayMatrixMultiplication two(2);
  EXPECT_THAT(values(two.encode(stream(), {a, b})), ElementsAre(58, 64, 139, 154));
  two.set_alpha(2);
  const NDArray row = two.encode(stream(), {filled({3}, {1, 0, 0}, DType::float16), b});
  EXPECT_THAT(row.lengths(), ElementsAre(2, 1));
  EXPECT_THAT(values(row), ElementsAre(14, 16));

  NDArrayMatrixMultiplication three(3);
  const NDArray c = filled({2, 2}, {1, 2, 3, 4});
  EXPECT_THAT(values(three.encode(stream(), {a, b, c})), ElementsAre(59, 66, 142, 158));
  three.set_beta(10);
  const NDArray batch = filled({1, 1, 2}, {1, 2});
  const auto expected = ElementsAre(68, 74, 149, 164, 78, 84, 159, 174);
  EXPECT_THAT(values(three.encode(stream(), {a, b, batch})), expected);
  const NDArray halves = blank({2, 2, 2, 1}, DType::float16);
  three.encode(stream(), {a, b, batch}, halves);
  EXPECT_THAT(values(halves), expected);
}

TEST_P(NDArrays, MultiplyIntoASource) {
  for (const std::int64_t side : {2, 70}) {
    for (const bool transposed : {false, true}) {
      // X[i][j] = i + 1, so X * X is the sum of 1 to `side` times X.
      std::vector<float> ramp;
      for (int i = 1; i <= side; ++i) ramp.insert(ramp.end(), side, static_cast<float>(i));
      const auto times = [&](std::int64_t factor) {
        std::vector<float> result = ramp;
        for (float& value : result) value *= static_cast<float>(factor);
        return result;
      };
      const std::int64_t sum = side * (side + 1) / 2;
      const NDArray x = filled({side, side}, ramp);
      NDArrayDescriptor descriptor = x.descriptor();
      if (transposed) descriptor.transpose(0, 1);
      const NDArray c(device(), descriptor);
      assign(stream(), c.array(), x.array());

      NDArrayMatrixMultiplication three(3);
      three.set_beta(-2);
      three.encode(stream(), {x, x, c}, c);
      EXPECT_EQ(values(c), times(sum - 2));
      three.encode(stream(), {x, x, x}, c);
      EXPECT_EQ(values(c), times(sum - 2));
      NDArrayMatrixMultiplication(2).encode(stream(), {x, x}, x);
      EXPECT_EQ(values(x), times(sum));
    }
  }
}

TEST_P(NDArrays, RefuseProductsThatDoNotFit) {
  const NDArrayMatrixMultiplication two(2);
  const NDArrayMatrixMultiplication three(3);
  const NDArray a = blank({3, 2});
  const NDArray b = blank({4, 3});
  EXPECT_REFUSED(arity, "2 or 3 sources, not 1", NDArrayMatrixMultiplication(1));
  EXPECT_REFUSED(arity, "expected 3 sources, not 2", three.encode(stream(), {a, b}));
  EXPECT_REFUSED(invalid_shape, "not [4, 3] and [3, 2]", two.encode(stream(), {b, a}));
  EXPECT_REFUSED(invalid_shape, "dimension 2 of B",
                 two.encode(stream(), {blank({1, 1, 2}), blank({1, 1, 3})}));
  EXPECT_REFUSED(invalid_shape, "dimension 0 of C", three.encode(stream(), {a, b, a}));
  EXPECT_REFUSED(invalid_shape, "[4, 2], not [4, 3]", two.encode(stream(), {a, b}, b));
  const NDArray integers = blank({2, 2}, DType::int32);
  EXPECT_REFUSED(unsupported_dtype, "int32", two.encode(stream(), {integers, integers}));
}

}  // namespace
}  // namespace ingot::test
