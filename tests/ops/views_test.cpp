#include <gmock/gmock.h>

#include <cmath>

#include "ops/reference.hpp"

namespace ingot::test {
namespace {

using ::testing::ElementsAre;

INGOT_OPERATION_SUITE(Views);

TEST_P(Views, ReshapeKeepsRowMajorOrder) {
  const std::array<Shape, 7> shapes = {
      {{24}, {2, 12}, {6, 4}, {2, 3, 4}, {4, 1, 6}, {2, 3, 2, 2}, {1, 3, 8, 1}}};
  for (int round = 0; round < 150; ++round) {
    const Sample x = sample(shapes[pick(0, 6)], DType::int16, {Layout::broadcast, -999, 999});
    const Shape& shape = shapes[pick(0, 6)];
    EXPECT_TRUE(matches(reshape(stream(), x.array, shape), DType::int16, {shape, x.values}));
  }
}

TEST_P(Views, ReshapeCopiesOnlyWhenItMust) {
  const Array x = transpose(stream(), zeros(stream(), {4, 6}, DType::int16));
  EXPECT_EQ(reshape(stream(), x, {2, 3, 1, 4}).buffer(), x.buffer());
  EXPECT_NE(reshape(stream(), x, {24}).buffer(), x.buffer());
  EXPECT_EQ(reshape(stream(), zeros(stream(), {0, 3}, DType::int8), {5, 0}).shape(), Shape(5, 0));
  EXPECT_EQ(flatten(stream(), zeros(stream(), {2, 3, 4}, DType::int8), 1).shape(), Shape(2, 12));
  EXPECT_REFUSED(invalid_shape, "[6, 4] has 24 elements", reshape(stream(), x, {5, 5}));
}

TEST_P(Views, AxesMove) {
  const Sample x = sample({2, 3, 4}, DType::float32, {Layout::strided});
  const auto check = [&](const Array& view, const Shape& shape, const auto& source) {
    EXPECT_EQ(view.buffer(), x.array.buffer());
    EXPECT_TRUE(matches(view, DType::float32,
                        tabulate(shape, [&](const Index& i) { return x(source(i)); })));
  };
  check(transpose(stream(), x.array, {1, 2, 0}), {3, 4, 2},
        [](const Index& i) { return Index{i[2], i[0], i[1]}; });
  check(transpose(stream(), x.array), {4, 3, 2},
        [](const Index& i) { return Index{i[2], i[1], i[0]}; });
  check(swap_axes(stream(), x.array, -1, 1), {2, 4, 3},
        [](const Index& i) { return Index{i[0], i[2], i[1]}; });
  const Array wider = expand_dims(stream(), x.array, -2);
  check(broadcast_to(stream(), wider, {7, 2, 3, 5, 4}), {7, 2, 3, 5, 4},
        [](const Index& i) { return Index{i[1], i[2], i[4]}; });
  check(squeeze_axis(stream(), wider, 2), x.shape, [](const Index& i) { return i; });
  check(depends(stream(), x.array, {wider}), x.shape, [](const Index& i) { return i; });

  EXPECT_REFUSED(invalid_operation, "permutation", transpose(stream(), x.array, {0, 1, 1}));
  EXPECT_REFUSED(invalid_operation, "no axis 4", expand_dims(stream(), x.array, 4));
  EXPECT_REFUSED(invalid_shape, "length 1", squeeze_axis(stream(), x.array, 0));
  EXPECT_REFUSED(invalid_shape, "does not broadcast", broadcast_to(stream(), x.array, {3, 4}));
}

TEST_P(Views, SlicesAreAsInPython) {
  const Array x = array<int>(stream(), {0, 1, 2, 3, 4, 5});
  const auto part = [&](std::int64_t start, std::int64_t stop, std::int64_t step) {
    return stream().read<int>(slice(stream(), x, {start}, {stop}, {step}));
  };
  EXPECT_THAT(part(1, 99, 2), ElementsAre(1, 3, 5));
  EXPECT_THAT(part(-2, 6, 1), ElementsAre(4, 5));
  EXPECT_THAT(part(-99, -4, 1), ElementsAre(0, 1));
  EXPECT_THAT(part(99, -99, -2), ElementsAre(5, 3, 1));
  EXPECT_THAT(part(4, 1, -1), ElementsAre(4, 3, 2));
  EXPECT_THAT(part(4, 1, 1), ElementsAre());
  EXPECT_THAT(part(6, 9, 1), ElementsAre());
  EXPECT_REFUSED(invalid_operation, "step", part(0, 1, 0));
  EXPECT_REFUSED(invalid_operation, "2 starts", slice(stream(), x, {0, 0}, {1}));
}

TEST_P(Views, BytesAreReinterpreted) {
  const Array words = array<std::uint32_t>(stream(), {0x04030201, 0x3f800000}, {2, 1});
  const Array bytes = view_dtype(stream(), words, DType::uint8);
  EXPECT_EQ(bytes.buffer(), words.buffer());
  EXPECT_TRUE(matches(bytes, DType::uint8, {{2, 4}, {1, 2, 3, 4, 0, 0, 0x80, 0x3f}}));
  EXPECT_EQ(stream().read<float>(view_dtype(stream(), words, DType::float32))[1], 1);
  EXPECT_TRUE(matches(view_dtype(stream(), slice(stream(), bytes, {0, 1}, {2, 3}), DType::uint16),
                      DType::uint16, {{2, 1}, {0x0302, 0x8000}}));
  EXPECT_REFUSED(invalid_shape, "whole number", view_dtype(stream(), words, DType::int64));
}

TEST_P(Views, ArraysJoin) {
  const Sample a = sample({2, 3}, DType::int8, {Layout::strided});
  const Sample b = sample({2, 1}, DType::float16, {Layout::strided});
  const Array none = zeros(stream(), {2, 0}, DType::int8);
  EXPECT_TRUE(matches(concatenate(stream(), {a.array, none, b.array}, -1), DType::float16,
                      tabulate({2, 4}, [&](const Index& i) { return i[1] < 3 ? a(i) : b(i); })));
  EXPECT_TRUE(matches(
      stack(stream(), {a.array, negative(stream(), a.array)}, 1), DType::int8,
      tabulate({2, 2, 3}, [&](const Index& i) { return (i[1] == 0 ? 1 : -1) * a({i[0], i[2]}); })));
  EXPECT_TRUE(matches(repeat(stream(), a.array, 3, 0), DType::int8,
                      tabulate({6, 3}, [&](const Index& i) { return a({i[0] / 3, i[1]}); })));
  EXPECT_REFUSED(invalid_operation, "no arrays", concatenate(stream(), {}));
  EXPECT_REFUSED(invalid_shape, "[2, 3] and [2, 1]", concatenate(stream(), {a.array, b.array}));
  EXPECT_REFUSED(invalid_shape, "stack", stack(stream(), {a.array, b.array}));
  EXPECT_REFUSED(invalid_operation, "not positive", repeat(stream(), a.array, 0, 0));
}

TEST_P(Views, AColumnIsUpdatedInPlace) {
  const Array x = array<int>(stream(), {1, 2, 3, 4, 5, 6}, {2, 3});
  const Array updated = slice_update(stream(), x, array<float>(stream(), {9.5}), {1, 1}, {2, 9});
  const Array column = slice(stream(), x, {0, 1}, {2, 2});
  assign(stream(), column, add_scalar(stream(), column, 10));
  EXPECT_THAT(stream().read<int>(x), ElementsAre(1, 12, 3, 4, 15, 6));
  EXPECT_THAT(stream().read<int>(updated), ElementsAre(1, 2, 3, 4, 9, 9));
  EXPECT_REFUSED(invalid_operation, "broadcast",
                 assign(stream(), broadcast_to(stream(), column, {2, 3}), x));
}

TEST_P(Views, AnAssignmentMayOverlap) {
  const Sample x = sample({5000}, DType::int32, {Layout::contiguous, 0, 1e6});
  assign(stream(), x.array, slice(stream(), x.array, {-1}, {-9999}, {-1}));
  EXPECT_TRUE(matches(x.array, DType::int32, {x.shape, {x.values.rbegin(), x.values.rend()}}));
}

TEST_P(Views, ArraysAreMadeFromNumbers) {
  EXPECT_TRUE(matches(ones(stream(), {2}, DType::bfloat16), DType::bfloat16, {{2}, {1, 1}}));
  EXPECT_TRUE(matches(arange(stream(), 5, -2, -3, DType::int8), DType::int8, {{3}, {5, 2, -1}}));
  EXPECT_TRUE(
      matches(arange(stream(), 0, 1.1, 0.5, DType::float16), DType::float16, {{3}, {0, 0.5, 1}}));
  EXPECT_TRUE(matches(arange(stream(), 3, 1, 1, DType::int8), DType::int8, {{0}, {}}));
  constexpr std::int64_t kBig = (std::int64_t{1} << 60) + 1;
  EXPECT_THAT(stream().read<std::int64_t>(arange(stream(), kBig, kBig + 2, 1, DType::int64)),
              ElementsAre(kBig, kBig + 1));
  EXPECT_REFUSED(invalid_operation, "nonzero step", arange(stream(), 0, 1, 0, DType::int8));
  EXPECT_REFUSED(invalid_operation, "finite", arange(stream(), 0, INFINITY, 1, DType::int8));
  EXPECT_REFUSED(unsupported_dtype, "bool", arange(stream(), 0, 1, 1, DType::boolean));
}

}  // namespace
}  // namespace ingot::test
