#include <cmath>
#include <limits>
#include <string>

#include "ops/reference.hpp"

namespace ingot::test {
namespace {

/// How a factor lies in memory.
enum class Order : std::uint8_t { rows, columns, padded_rows, padded_columns, any };

/// `alpha * a * b` for matrices, whose batch axes broadcast to those of `shape`.
Host product(const Host& a, const Host& b, const Shape& shape, double alpha = 1) {
  const std::int64_t depth = a.shape.lengths().back();
  const std::int64_t columns = b.shape.lengths().back();
  const auto offset = [](const Host& x, const Index& index) {
    std::int64_t matrix = 0;
    for (std::size_t axis = 0; axis + 2 < x.shape.rank(); ++axis) {
      matrix = matrix * x.shape[axis] + index[index.size() - x.shape.rank() + axis] % x.shape[axis];
    }
    return matrix * x.shape[x.shape.rank() - 2] * x.shape[x.shape.rank() - 1];
  };
  return tabulate(shape, [&](const Index& index) {
    const std::int64_t row = offset(a, index) + index[index.size() - 2] * depth;
    const std::int64_t column = offset(b, index) + index.back();
    double sum = 0;
    for (std::int64_t i = 0; i < depth; ++i) {
      sum += a.values[row + i] * b.values[column + i * columns];
    }
    return alpha * sum;
  });
}

/// One rounding of a sum that was kept in float32. TF32, or sums in a short float, would exceed it.
Tolerance tolerance(DType dtype, std::int64_t depth) {
  return {epsilon(dtype), 1e-6 * static_cast<double>(depth + 8)};
}

class Matmul : public OperationTest {
 protected:
  Sample factor(const Shape& shape, DType dtype, Order order = Order::rows) {
    if (order == Order::any) return sample(shape, dtype, {Layout::broadcast, -1, 1});
    const bool transposed = order == Order::columns || order == Order::padded_columns;
    Index lengths(shape.lengths().begin(), shape.lengths().end());
    if (transposed) std::swap(lengths.back(), lengths[lengths.size() - 2]);
    const Index stops = lengths;
    if (order != Order::rows && order != Order::columns) lengths.back() += 8;
    Array view = slice(stream(), sample(lengths, dtype, {.low = -1, .high = 1}).array,
                       Index(stops.size()), stops);
    if (transposed) view = swap_axes(stream(), view, -1, -2);
    return {download(view), view};
  }

  void check(const Sample& a, const Sample& b, const Shape& shape) {
    const DType dtype = promote(a.array.dtype(), b.array.dtype());
    EXPECT_TRUE(matches(matmul(stream(), a.array, b.array), dtype, product(a, b, shape),
                        tolerance(dtype, a.shape.lengths().back())))
        << to_string(dtype) << to_string(a.shape) << to_string(b.shape);
  }

  void check(DType dtype, std::int64_t m, std::int64_t n, std::int64_t k, Order left, Order right) {
    SCOPED_TRACE(testing::Message() << "orders " << int(left) << ", " << int(right));
    const Sample a = factor({m, k}, dtype, left);
    check(a, factor({k, n}, dtype, right), {m, n});
  }
};
INSTANTIATE_TEST_SUITE_P(, Matmul, testing::ValuesIn(device_names()), device_suffix);

TEST_P(Matmul, TakesEveryOrderAndSize) {
  for (int round = 0; round < 60; ++round) {
    const std::int64_t unit = round % 2 == 0 ? 1 : 8;
    const std::int64_t m = unit * pick(1, 80 / unit);
    const std::int64_t n = unit * pick(1, 80 / unit);
    const std::int64_t k = unit * pick(1, 80 / unit);
    const auto left = static_cast<Order>(pick(0, 4));
    check(DType::float32, m, n, k, left, static_cast<Order>(pick(0, 4)));
  }
  check(DType::float32, 1, 1, 1, Order::rows, Order::rows);
  check(DType::float32, 9, 7, 1, Order::rows, Order::rows);
}

TEST_P(Matmul, SumsShortFloatsInFloat32) {
  check(DType::bfloat16, 72, 136, 520, Order::rows, Order::columns);
  check(DType::bfloat16, 67, 35, 301, Order::padded_columns, Order::rows);
  check(DType::bfloat16, 35, 67, 275, Order::padded_rows, Order::padded_columns);
  check(DType::float16, 136, 72, 520, Order::rows, Order::padded_rows);
}

TEST_P(Matmul, MultipliesFewRowsOrColumns) {
  for (const Order order : {Order::padded_columns, Order::padded_rows}) {
    check(DType::bfloat16, 1, 200, 576, Order::rows, order);
    check(DType::bfloat16, 1, 72, 2600, Order::rows, order);
    check(DType::float16, 2, 131, 77, Order::padded_rows, order);
    check(DType::float16, 4, 64, 200, Order::rows, order);
    check(DType::float32, 3, 300, 1100, Order::padded_rows, order);
    check(DType::float32, 70, 1, 36, order, Order::rows);
  }
}

TEST_P(Matmul, MultipliesOneRowOfAnyDepth) {
  for (const std::int64_t depth : {512, 1024, 1544, 5120, 16384})
    check(DType::bfloat16, 1, 37, depth, Order::rows, Order::padded_columns);
  check(DType::float16, 1, 1, 2048, Order::rows, Order::columns);
  // Teams take several turns, and the last threadgroups fewer than the others.
  check(DType::float16, 1, device().kind() == DeviceKind::gpu ? 20001 : 701, 4096, Order::rows,
        Order::columns);
}

TEST_P(Matmul, MultipliesBfloatsAcrossTheEdgesOfBlocks) {
  for (const Order order : {Order::rows, Order::columns}) {
    check(DType::bfloat16, 70, 97, 523, Order::rows, order);
    check(DType::bfloat16, 33, 32, 256, Order::columns, order);
  }
}

TEST_P(Matmul, TakesTheSchedulesOfLargeProducts) {
  check(DType::float32, 400, 270, 140, Order::rows, Order::columns);
  check(DType::bfloat16, 264, 256, 256, Order::rows, Order::columns);
  for (const std::int64_t n : {4200, 8800})
    check(DType::bfloat16, 1, n, 24, Order::rows, Order::rows);
  check(DType::bfloat16, 1, 9, 40000, Order::rows, Order::columns);
  // Two batch axes that cannot merge.
  const Sample a = factor({3, 1, 150, 256}, DType::float32);
  check(a, factor({3, 256, 150}, DType::float32), {3, 3, 150, 150});
  if (device().kind() == DeviceKind::gpu) {
    check(DType::bfloat16, 2056, 1928, 40, Order::columns, Order::rows);
  }
}

TEST_P(Matmul, BroadcastsBatches) {
  for (int round = 0; round < 60; ++round) {
    const Shape batch = pick_shape(pick(1, 3), 3);
    const auto stacked = [&](std::int64_t rows, std::int64_t columns) {
      Index lengths(batch.lengths().begin() + pick(0, 1), batch.lengths().end());
      for (std::int64_t& length : lengths) length = pick(0, 2) == 0 ? 1 : length;
      lengths.insert(lengths.end(), {rows, columns});
      return factor(lengths, DType::float32, static_cast<Order>(pick(0, 4)));
    };
    const std::int64_t m = round % 3 == 0 ? 1 : pick(1, 40);
    const std::int64_t k = pick(1, 40);
    const Sample a = stacked(m, k);
    const Sample b = stacked(k, pick(1, 40));
    Index lengths(std::max(a.shape.rank(), b.shape.rank()), 1);
    for (const Shape& shape : {a.shape, b.shape}) {
      for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
        std::int64_t& length = lengths[lengths.size() - shape.rank() + axis];
        if (shape[axis] != 1) length = shape[axis];
      }
    }
    lengths[lengths.size() - 2] = m;
    lengths.back() = b.shape.lengths().back();
    check(a, b, lengths);
  }
}

TEST_P(Matmul, DropsTheAxisOfAVector) {
  const Array vector = array<float>(stream(), {1, 2});
  const Array matrices = array<float>(stream(), {1, 2, 3, 4, 5, 6, 7, 8}, {2, 2, 2});
  EXPECT_TRUE(matches(matmul(stream(), vector, vector), DType::float32, {{}, {5}}));
  EXPECT_TRUE(
      matches(matmul(stream(), vector, matrices), DType::float32, {{2, 2}, {7, 10, 19, 22}}));
  EXPECT_TRUE(
      matches(matmul(stream(), matrices, vector), DType::float32, {{2, 2}, {5, 11, 17, 23}}));
  EXPECT_TRUE(matches(addmm(stream(), vector, matrices, vector), DType::float32,
                      {{2, 2}, {6, 13, 18, 25}}));
}

TEST_P(Matmul, PromotesItsOperands) {
  const Sample brain = factor({20, 30}, DType::bfloat16);
  check(brain, factor({30, 40}, DType::float16), {20, 40});
  check(sample({2, 20}, DType::int8), brain, {2, 30});
}

TEST_P(Matmul, TakesEmptyArrays) {
  const auto none = [&](const Shape& shape) { return empty(stream(), shape, DType::float32); };
  EXPECT_TRUE(matches(matmul(stream(), none({2, 0}), none({0, 2})), DType::float32,
                      {{2, 2}, {0, 0, 0, 0}}));
  EXPECT_TRUE(
      matches(addmm(stream(), array<float>(stream(), {1, 2}), none({2, 0}), none({0, 2}), 5, 3),
              DType::float32, {{2, 2}, {3, 6, 3, 6}}));
  EXPECT_EQ(matmul(stream(), none({0, 3}), none({3, 2})).shape(), Shape(0, 2));
  EXPECT_EQ(matmul(stream(), none({0, 2, 3}), none({3, 2})).shape(), Shape(0, 2, 2));
}

TEST_P(Matmul, KeepsNanAndInfinityToTheirRowAndColumn) {
  for (const std::int64_t m : {3, 45}) {
    for (const bool transposed : {false, true}) {
      Host a = tabulate({m, 37}, [](const Index&) { return 1; });
      Host b = tabulate({37, 37}, [](const Index&) { return 2; });
      a.values[37] = std::nan("");
      b.values.back() = std::numeric_limits<double>::infinity();
      Sample right = place(b, DType::float32);
      if (transposed) right.array = transpose(stream(), right.array);
      check(place(a, DType::float32), right, {m, 37});
    }
  }
}

TEST_P(Matmul, AddsAScaledTerm) {
  for (const std::int64_t m : {2, 48}) {
    const Shape shape{2, m, 40};
    for (const Shape& term : {shape, Shape(m, 40), Shape(40), Shape(m, 1), Shape()}) {
      for (const DType dtype : {DType::float32, DType::bfloat16}) {
        const Sample a = factor({2, m, 64}, dtype);
        const Sample b = factor({64, 40}, dtype, Order::columns);
        const Sample c = sample(term, dtype, {pick(0, 1) ? Layout::contiguous : Layout::strided});
        const Host scaled = product(a, b, shape, -0.5);
        const Host expected = tabulate(shape, [&](const Index& i) { return scaled(i) + 3 * c(i); });
        EXPECT_TRUE(matches(addmm(stream(), c.array, a.array, b.array, -0.5F, 3), dtype, expected,
                            tolerance(dtype, 64)))
            << m << to_string(term);
      }
    }
  }
}

TEST_P(Matmul, IgnoresATermScaledByZero) {
  const Sample a = factor({40, 40}, DType::float32);
  const Array c = full(stream(), {40, 40}, std::nan(""), DType::float32);
  EXPECT_TRUE(matches(addmm(stream(), c, a.array, a.array, 2, 0), DType::float32,
                      product(a, a, {40, 40}, 2), tolerance(DType::float32, 40)));
}

TEST_P(Matmul, ReplaysOnOtherArrays) {
  const auto compiled =
      compile<2, 1>(stream(), [](const Stream& on, const Array& a, const Array& b) {
        return addmm(on, matmul(on, a, b), a, b, 1, 2);
      });
  // A long sum in a small result makes a library ask for a workspace.
  for (int call = 0; call < 4; ++call) {
    const Sample a = factor({16, 4096}, DType::float32);
    const Sample b = factor({4096, 24}, DType::float32);
    EXPECT_TRUE(matches(compiled(stream(), {a.array, b.array})[0], DType::float32,
                        product(a, b, {16, 24}, 3), tolerance(DType::float32, 4096)));
  }
  EXPECT_EQ(compiled.trace_count(), 1);
}

TEST_P(Matmul, RefusesWhatDoesNotFit) {
  const auto x = [&](const Shape& shape, DType dtype = DType::float32) {
    return empty(stream(), shape, dtype);
  };
  EXPECT_REFUSED(invalid_shape, "matmul: expected at least one axis",
                 matmul(stream(), x({}), x({2})));
  EXPECT_REFUSED(invalid_shape, "[2, 3] has 3 columns, but [2, 3] has 2 rows",
                 matmul(stream(), x({2, 3}), x({2, 3})));
  EXPECT_REFUSED(invalid_shape, "matmul", matmul(stream(), x({2, 1, 1}), x({3, 1, 1})));
  EXPECT_REFUSED(invalid_shape, "addmm", addmm(stream(), x({3}), x({2, 2}), x({2, 2})));
  EXPECT_REFUSED(unsupported_dtype, "int32",
                 matmul(stream(), x({2}, DType::int32), x({2}, DType::int32)));
  const Array endless = broadcast_to(stream(), x({1}), {std::int64_t{1} << 31});
  EXPECT_REFUSED(integer_overflow, "2147483648", matmul(stream(), endless, endless));
}

}  // namespace
}  // namespace ingot::test
