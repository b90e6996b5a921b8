// Indexing, sorting and printing.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <sstream>

#include "reference.hpp"

namespace ingot::test {
namespace {

using ::testing::ElementsAre;

INGOT_OPERATION_SUITE(Indexing);
INGOT_OPERATION_SUITE(Sorting);
INGOT_OPERATION_SUITE(Printing);

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
constexpr float kFloatInfinity = std::numeric_limits<float>::infinity();

std::int64_t resolved(double index, std::int64_t length) {
  return std::clamp<std::int64_t>(index < 0 ? index + length : index, 0, length - 1);
}

Host taken(const Host& x, const Host& indices, std::size_t axis) {
  const auto picks = indices.shape.lengths();
  Index lengths(x.shape.lengths().begin(), x.shape.lengths().end());
  lengths.insert(lengths.erase(lengths.begin() + axis), picks.begin(), picks.end());
  return tabulate(lengths, [&](Index index) {
    const auto first = index.begin() + axis, last = first + picks.size();
    const std::int64_t picked = resolved(indices(Index(first, last)), x.shape[axis]);
    index.insert(index.erase(first, last), picked);
    return x(index);
  });
}

TEST_P(Indexing, TakesAlongAnyAxisOfAnyView) {
  for (std::size_t trial = 0; trial < kDTypes.size(); ++trial) {
    const Sample x = sample(pick_shape(1 + trial % 3, 6), kDTypes[trial], {Layout(pick(0, 2))});
    const Sample indices = sample(pick_shape(pick(0, 2), 5), kIntegers[trial % kIntegers.size()],
                                  {Layout(pick(0, 2)), -8, 8});
    const int axis = pick(0, x.shape.rank() - 1);
    EXPECT_TRUE(matches(take(stream(), x.array, indices.array, axis), kDTypes[trial],
                        taken(x, indices, axis)));
  }
}

TEST_P(Indexing, TakesRowsOfAnyWidthAndAlignment) {
  const Sample indices = sample({2, 5}, DType::int32, {.low = -9, .high = 9});
  for (const std::int64_t width : {1, 6, 37, 64, 1100}) {
    const Sample table = sample({9, width}, DType::bfloat16);
    EXPECT_TRUE(matches(take(stream(), table.array, indices.array, 0), DType::bfloat16,
                        taken(table, indices, 0)));
  }
  const Sample table = sample({9, 80}, DType::bfloat16);
  for (const Array& view :
       {slice(stream(), table.array, {0, 1}, {9, 65}),
        slice(stream(), table.array, {8, 8}, {0, 72}, {-1, 1}), transpose(stream(), table.array)}) {
    EXPECT_TRUE(matches(take(stream(), view, indices.array, -2), DType::bfloat16,
                        taken(download(view), indices, 0)));
  }
}

TEST_P(Indexing, TakesFromTheFlattenedArray) {
  const Array x = transpose(stream(), array<int>(stream(), {1, 2, 3, 4, 5, 6}, {2, 3}));
  EXPECT_THAT(stream().read<int>(take(stream(), x, upload<int>({1, 2, -1}))), ElementsAre(4, 2, 6));
}

TEST_P(Indexing, AnIndexOutOfRangePicksTheNearestEnd) {
  using Limits = std::numeric_limits<std::int64_t>;
  const Array x = slice(stream(), upload<int>({0, 1, 2, 3, 4}), {1}, {4});
  const Array indices = upload<std::int64_t>({Limits::min(), -4, 3, Limits::max(), -1});
  EXPECT_THAT(stream().read<int>(take(stream(), x, indices)), ElementsAre(1, 1, 3, 3, 3));
  EXPECT_THAT(stream().read<int>(take(stream(), x, view_dtype(stream(), indices, DType::uint64))),
              ElementsAre(3, 3, 3, 3, 3));
}

TEST_P(Indexing, TakeAlongAxisBroadcastsTheOtherAxes) {
  for (const std::int64_t last : {3, 41}) {
    for (const auto& [axis, layout] : {std::pair(0, Layout::strided),
                                       {1, Layout::broadcast},
                                       {2, Layout::strided},
                                       {2, Layout::contiguous}}) {
      const Sample x = sample({4, 1, last}, DType::float32, {layout});
      const Index lengths = {axis == 0 ? 6 : 1, 5, axis == 2 ? last + 2 : last};
      const Sample indices = sample(lengths, DType::int16, {layout, -45, 45});
      const Host expected = tabulate({axis == 0 ? 6 : 4, 5, lengths[2]}, [&](Index index) {
        index[axis] = resolved(indices(index), x.shape[axis]);
        return x(index);
      });
      EXPECT_TRUE(matches(take_along_axis(stream(), x.array, indices.array, axis), DType::float32,
                          expected));
    }
  }
}

TEST_P(Indexing, HandlesEmptyArraysAndRefusesBadArguments) {
  const Array x = zeros(stream(), {0, 3}, DType::float32);
  const Array indices = upload<int>({0, 1});
  EXPECT_EQ(take(stream(), x, indices, 1).shape(), Shape(0, 2));
  EXPECT_EQ(take(stream(), x, upload<int>({}), 0).shape(), Shape(0, 3));
  EXPECT_REFUSED(invalid_operation, "is empty", take(stream(), x, indices, 0));
  EXPECT_REFUSED(invalid_operation, "axis", take(stream(), x, indices, 2));
  EXPECT_REFUSED(unsupported_dtype, "indices", take(stream(), x, x, 1));
  EXPECT_REFUSED(invalid_shape, "need rank 2", take_along_axis(stream(), x, indices, 1));
  EXPECT_REFUSED(invalid_shape, "do not broadcast",
                 take_along_axis(stream(), x, zeros(stream(), {2, 2}, DType::int32), 0));
}

struct Sorted {
  Host values;
  Host places;
};

Sorted sorted(const Host& x, std::size_t axis) {
  const auto length = static_cast<std::size_t>(x.shape[axis]);
  std::size_t step = 1;
  for (std::size_t inner = axis + 1; inner < x.shape.rank(); ++inner) step *= x.shape[inner];
  Sorted result{x, x};
  std::vector<std::tuple<bool, double, std::size_t>> row(length);
  for (std::size_t number = 0; number < x.values.size() / length; ++number) {
    const std::size_t start = number / step * step * length + number % step;
    for (std::size_t i = 0; i < length; ++i) {
      const double value = x.values[start + i * step];
      row[i] = {std::isnan(value), std::isnan(value) ? 0 : value, i};
    }
    std::ranges::sort(row);
    for (std::size_t i = 0; i < length; ++i) {
      const std::size_t place = std::get<2>(row[i]);
      result.places.values[start + i * step] = place;
      result.values.values[start + i * step] = x.values[start + place * step];
    }
  }
  return result;
}

TEST_P(Sorting, SortsEveryDtypeAlongAnyAxisOfAnyView) {
  for (const DType dtype : kDTypes) {
    const Sample x = sample(pick_shape(3, 20), dtype, {Layout(pick(0, 2)), -100, 100});
    const int axis = pick(0, 2);
    const Sorted expected = sorted(x, axis);
    EXPECT_TRUE(matches(sort(stream(), x.array, axis), dtype, expected.values));
    EXPECT_TRUE(matches(argsort(stream(), x.array, axis - 3), DType::uint32, expected.places));
  }
}

TEST_P(Sorting, SortsRowsOfAnyLength) {
  const std::vector<Shape> shapes = {{1},       {3000, 1}, {3001, 2}, {1001, 3}, {700, 8},
                                     {300, 9},  {70, 33},  {41, 100}, {5, 1024}, {3, 2048},
                                     {3, 2049}, {2, 9000}, {65'535},  {150'000}};
  const std::array<std::pair<DType, double>, 4> ranges = {
      {{DType::float32, 4}, {DType::bfloat16, 4}, {DType::int64, 0x1p50}, {DType::int32, 300}}};
  for (const auto& [dtype, range] : ranges) {
    for (const Shape& shape : shapes) {
      const Sample x = sample(shape, dtype, {.low = -range, .high = range});
      const Sorted expected = sorted(x, shape.rank() - 1);
      EXPECT_TRUE(matches(sort(stream(), x.array), dtype, expected.values));
      EXPECT_TRUE(matches(argsort(stream(), x.array), DType::uint32, expected.places));
    }
  }
}

TEST_P(Sorting, SortsRowsThatAreAlreadyInOrderOrReversedOrEqual) {
  const Host host = tabulate({3, 20'000}, [](const Index& i) { return (i[0] - 1.0) * i[1]; });
  EXPECT_TRUE(matches(argsort(stream(), place(host, DType::float32).array), DType::uint32,
                      sorted(host, 1).places));
}

TEST_P(Sorting, PutsNaNLastAndKeepsZerosInOrder) {
  const std::vector<double> special = {kNaN, 0.0, -kNaN, kFloatInfinity, -0.0, -kFloatInfinity,
                                       0.0,  -1};
  for (const DType dtype : kFloats) {
    for (const std::int64_t length : {8, 5000}) {
      const Host host = tabulate({length}, [&](const Index& i) { return special[i[0] % 8]; });
      const Array x = place(host, dtype).array;
      const Sorted expected = sorted(host, 0);
      EXPECT_TRUE(matches(argsort(stream(), x), DType::uint32, expected.places));
      EXPECT_TRUE(std::ranges::equal(
          download(sort(stream(), x)).values, expected.values.values, [](double a, double b) {
            return std::isnan(a) ? std::isnan(b) : std::signbit(a) == std::signbit(b);
          }));
    }
  }
}

TEST_P(Sorting, OrdersTheExtremesOfIntegers) {
  using Limits = std::numeric_limits<std::int64_t>;
  const Array x = upload<std::int64_t>({-1, Limits::max(), Limits::min(), Limits::max() - 1, -1});
  EXPECT_THAT(stream().read<int>(argsort(stream(), x)), ElementsAre(2, 0, 4, 3, 1));
  EXPECT_THAT(stream().read<int>(argsort(stream(), view_dtype(stream(), x, DType::uint64))),
              ElementsAre(3, 1, 2, 0, 4));
}

TEST_P(Sorting, PartitionsAroundTheKthElement) {
  const Sample x = sample({300}, DType::float32);
  const std::vector<double> ordered = sorted(x, 0).values.values;
  for (const std::int64_t kth : {0, 17, -1}) {
    const std::vector<double> values = download(partition(stream(), x.array, kth)).values;
    const std::size_t at = (kth + 300) % 300;
    EXPECT_EQ(values[at], ordered[at]);
    EXPECT_TRUE(std::is_permutation(values.begin(), values.begin() + at, ordered.begin()));
    EXPECT_TRUE(std::ranges::is_permutation(values, ordered));
    EXPECT_EQ(download(take(stream(), x.array, argpartition(stream(), x.array, kth))).values,
              values);
  }
}

TEST_P(Sorting, SortsMillionsInLongRows) {
  for (const DType dtype : {DType::float32, DType::int8}) {
    Host host = sample({3, 350'001}, dtype, {.low = -100, .high = 100});
    if (is_float(dtype))
      std::ranges::copy(std::array<double, 4>{kNaN, 0.0, -0.0, -kFloatInfinity},
                        host.values.begin() + 9);
    const Array x = place(host, dtype).array;
    const Sorted expected = sorted(host, 1);
    EXPECT_TRUE(matches(sort(stream(), x), dtype, expected.values));
    EXPECT_TRUE(matches(argsort(stream(), x), DType::uint32, expected.places));
  }
}

TEST_P(Sorting, PartitionsLongRows) {
  constexpr std::int64_t kLength = 20'011;
  const std::array<std::pair<DType, double>, 4> ranges = {
      {{DType::float32, 4}, {DType::bfloat16, 4}, {DType::int64, 0x1p50}, {DType::int8, 3}}};
  for (const auto& [dtype, range] : ranges) {
    const Sample x = sample({2, kLength}, dtype, {.low = -range, .high = range});
    const Host ordered = sorted(x, 1).values;
    for (const std::int64_t kth : {std::int64_t{0}, kLength / 3, kLength - 50}) {
      const Array places = argpartition(stream(), x.array, kth);
      const Host values = download(partition(stream(), x.array, kth));
      EXPECT_TRUE(matches(take_along_axis(stream(), x.array, places, 1), dtype, values));
      EXPECT_EQ(sorted(download(places), 1).values.values,
                tabulate({2, kLength}, [](const Index& i) { return 1.0 * i[1]; }).values);
      for (const std::int64_t start : {std::int64_t{0}, kLength}) {
        const std::span row = std::span(values.values).subspan(start, kLength);
        EXPECT_EQ(std::ranges::max(row.first(kth + 1)), ordered.values[start + kth]);
        EXPECT_EQ(std::ranges::min(row.subspan(kth)), ordered.values[start + kth]);
      }
    }
  }
}

TEST_P(Sorting, HandlesEmptyArraysAndRefusesBadArguments) {
  const Array x = zeros(stream(), {0, 3}, DType::float32);
  const Array scalar = zeros(stream(), {}, DType::float32);
  EXPECT_EQ(sort(stream(), x, 0).shape(), x.shape());
  EXPECT_EQ(argsort(stream(), x).dtype(), DType::uint32);
  EXPECT_REFUSED(invalid_operation, "axis", sort(stream(), scalar));
  EXPECT_REFUSED(invalid_operation, "kth is 3", partition(stream(), x, 3));
  EXPECT_REFUSED(invalid_operation, "kth is -4", argpartition(stream(), x, -4));
  EXPECT_REFUSED(integer_overflow, "2^32",
                 argsort(stream(), broadcast_to(stream(), scalar, {1LL << 32})));
}

TEST_P(Printing, AlignsColumns) {
  EXPECT_EQ(to_string(stream(), array<float>(stream(), {1.5, 2, -kFloatInfinity, 40.25}, {2, 2})),
            "array([[ 1.5 ,  2.  ],\n"
            "       [ -inf, 40.25]], shape=[2, 2], dtype=float32)");
  EXPECT_EQ(to_string(stream(), array<int>(stream(), {1, -20, 3, 4}, {2, 1, 2})),
            "array([[[  1, -20]],\n\n"
            "       [[  3,   4]]], shape=[2, 1, 2], dtype=int32)");
}

TEST_P(Printing, SpellsEachKindOfValue) {
  const auto text = [&](const Array& x) { return (std::ostringstream() << x).str(); };
  EXPECT_EQ(text(upload<float>({1e-5, -2.5, kNaN})),
            "array([ 1.0e-05, -2.5e+00,      nan], shape=[3], dtype=float32)");
  EXPECT_EQ(text(upload<BFloat16>({BFloat16(0.1f)})), "array([0.1], shape=[1], dtype=bfloat16)");
  EXPECT_EQ(text(array<bool>(stream(), {true, false})),
            "array([ true, false], shape=[2], dtype=bool)");
  EXPECT_EQ(text(array<std::uint64_t>(stream(), {~0ULL}, {})),
            "array(18446744073709551615, shape=[], dtype=uint64)");
  EXPECT_EQ(text(zeros(stream(), {2, 0}, DType::int8)), "array([], shape=[2, 0], dtype=int8)");
}

TEST_P(Printing, WrapsLongRows) {
  EXPECT_EQ(to_string(stream(), arange(stream(), 1000, 1021, 1, DType::int32)),
            "array([1000, 1001, 1002, 1003, 1004, 1005, 1006, 1007, 1008, 1009, 1010, 1011,\n"
            "       1012, 1013, 1014, 1015, 1016, 1017, 1018, 1019, 1020],\n"
            "      shape=[21], dtype=int32)");
}

TEST_P(Printing, ReadsOnlyTheEdgesOfALargeArray) {
  const Array row = arange(stream(), 0, 100, 1, DType::int32);
  const std::string line = "[ 0,  1,  2, ..., 97, 98, 99]";
  const std::string three = line + ",\n       " + line + ",\n       " + line;
  EXPECT_EQ(to_string(stream(), broadcast_to(stream(), row, {1'000'000'000'000, 100})),
            "array([" + three + ",\n       ...,\n       " + three +
                "], shape=[1000000000000, 100], dtype=int32)");
}

}  // namespace
}  // namespace ingot::test
