#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "reference.hpp"

namespace ingot::test {
namespace {

constexpr std::array kBits = {2, 3, 4, 5, 6, 8};
constexpr float kFloatInfinity = std::numeric_limits<float>::infinity();
constexpr float kFloatNan = std::numeric_limits<float>::quiet_NaN();
using Words = std::vector<std::uint32_t>;
using Bytes = std::vector<std::uint8_t>;

Shape with_last(const Shape& shape, std::int64_t length) {
  Index lengths(shape.lengths().begin(), shape.lengths().end());
  lengths.back() = length;
  return lengths;
}

/// One bit at a time.
Host pack(const Host& codes, int bits) {
  Host words{with_last(codes.shape, codes.shape.lengths().back() * bits / 32), {}};
  words.values.resize(words.shape.elements());
  for (std::size_t bit = 0; bit < codes.values.size() * bits; ++bit) {
    const auto code = static_cast<unsigned>(codes.values[bit / bits]);
    words.values[bit / 32] += std::ldexp(code >> bit % bits & 1, static_cast<int>(bit % 32));
  }
  return words;
}

double e4m3(int code) {
  const int exponent = code >> 3 & 15;
  const double magnitude =
      std::ldexp((code & 7) + (exponent > 0 ? 8 : 0), std::max(exponent, 1) - 10);
  return code >= 128 ? -magnitude : magnitude;
}

int nearest_e4m3(double value) {
  int best = 0;
  for (int code = 1; code <= 0x7e; ++code) {
    const double middle = std::midpoint(e4m3(code - 1), e4m3(code));
    if (std::abs(value) > middle || (std::abs(value) == middle && code % 2 == 0)) best = code;
  }
  return best + (std::signbit(value) ? 128 : 0);
}

/// `matrix` maps the batch indices of the result to those of `w`.
Host product(const Shape& shape, const Host& x, const Host& w, bool transpose,
             const std::function<Index(const Index&)>& matrix = std::identity()) {
  return tabulate(shape, [&](const Index& index) {
    Index in_x = index;
    Index in_w = matrix({index.begin(), index.end() - 2});
    in_w.insert(in_w.end(), 2, index.back());
    double sum = 0;
    for (std::int64_t k = 0; k < x.shape.lengths().back(); ++k) {
      in_x.back() = in_w[in_w.size() - (transpose ? 1 : 2)] = k;
      sum += x(in_x) * w(in_w);
    }
    return sum;
  });
}

/// For sums of terms of about 1. Many rows may round each weight to the dtype.
Tolerance product_tolerance(DType dtype, std::int64_t depth) {
  return {epsilon(dtype), std::max(epsilon(dtype), 3e-5) * std::sqrt(depth)};
}

template <class Packed>
struct Weights {
  Packed packed;
  Host values;
};

class QuantizationTest : public OperationTest {
 protected:
  Host random_codes(const Shape& shape, int bits) {
    return tabulate(shape, [&](const Index&) { return pick(0, (1 << bits) - 1); });
  }

  Weights<QuantizedArray> affine(const Shape& shape, Quantization format, DType dtype,
                                 Layout layout = Layout::contiguous) {
    const int group = format.group_size();
    const Shape groups = with_last(shape, shape.lengths().back() / group);
    const double step = std::ldexp(1, -format.bits());
    const Sample scales = sample(groups, dtype, {layout, -step, step});
    const Sample biases = sample(groups, dtype, {layout, -0.5, 0.5});
    Host values = random_codes(shape, format.bits());
    const Sample words = place(pack(values, format.bits()), DType::uint32, layout);
    for (std::size_t i = 0; i < values.values.size(); ++i) {
      values.values[i] = values.values[i] * scales.values[i / group] + biases.values[i / group];
    }
    return {{words.array, scales.array, biases.array, format}, values};
  }

  Weights<Mxfp8Array> mxfp8(const Shape& shape, Layout layout) {
    const Sample scales =
        sample(with_last(shape, shape.lengths().back() / 32), DType::uint8, {layout, 116, 119});
    Host values = random_codes(shape, 8);
    const Sample words = place(pack(values, 8), DType::uint32, layout);
    for (std::size_t i = 0; i < values.values.size(); ++i) {
      values.values[i] =
          e4m3(static_cast<int>(values.values[i])) * std::exp2(scales.values[i / 32] - 127);
    }
    return {{words.array, scales.array}, values};
  }

  Sample inputs(const Shape& shape, DType dtype, Layout layout = Layout::contiguous) {
    return sample(shape, dtype, {layout, -1, 1});
  }

  void check_product(const Sample& x, const Weights<QuantizedArray>& w, bool transpose,
                     const Shape& shape) {
    SCOPED_TRACE(to_string(x.shape) + " times " + to_string(w.values.shape));
    const DType dtype = promote(x.array.dtype(), w.packed.scales.dtype());
    EXPECT_TRUE(matches(quantized_matmul(stream(), x.array, w.packed, transpose), dtype,
                        product(shape, x, w.values, transpose),
                        product_tolerance(dtype, x.shape.lengths().back())));
  }
};

INSTANTIATE_TEST_SUITE_P(, QuantizationTest, ::testing::ValuesIn(device_names()), device_suffix);

TEST_P(QuantizationTest, PacksCodesAsOneLittleEndianStream) {
  for (const int bits : {3, 4}) {
    // From -top to 0 the scale is 1, and a code is the value plus top.
    const int top = (1 << bits) - 1;
    const Host x = tabulate({1, 32}, [&](const Index& i) { return i[1] % (top + 1) - top; });
    const QuantizedArray w = quantize(stream(), place(x, DType::float32).array, {32, bits});
    const std::uint32_t first = stream().read<std::uint32_t>(w.weights)[0];
    EXPECT_EQ(bits == 4 ? first : first & 0xffffff, bits == 4 ? 0x76543210 : 0xfac688);
    EXPECT_TRUE(matches(dequantize(stream(), w), DType::float32, x));
  }
}

TEST_P(QuantizationTest, RoundsTiesAwayFromZeroAndKeepsZeroInRange) {
  std::vector<float> values(64, -15);
  values[1] = -14.5;
  values[2] = -12.5;
  values[3] = kFloatNan;
  std::fill(values.begin() + 32, values.end(), 0);
  const QuantizedArray w = quantize(stream(), array<float>(stream(), values, {2, 32}), {32, 4});
  EXPECT_EQ(stream().read<std::uint32_t>(w.weights), Words({0x310, 0, 0, 0, 0, 0, 0, 0}));
  EXPECT_EQ(stream().read<float>(w.scales), std::vector({1.0F, -1e-7F}));
  EXPECT_EQ(stream().read<float>(w.biases), std::vector({-15.0F, 0.0F}));
}

TEST_P(QuantizationTest, QuantizesEveryWidth) {
  for (const int bits : kBits) {
    const int group = 32 << bits % 3;
    const DType dtype = kFloats[bits / 2 % 3];
    const Sample x = sample({3, 7, 3 * group}, dtype, {Layout::strided, -3.9, 4});
    Host codes = x;
    Host scales{{3, 7, 3}, {}};
    Host biases = scales;
    const auto top = static_cast<float>((1 << bits) - 1);
    for (auto first = codes.values.begin(); first != codes.values.end(); first += group) {
      const auto low = static_cast<float>(*std::min_element(first, first + group));
      const auto high = static_cast<float>(*std::max_element(first, first + group));
      const float edge = -low > high ? low : high;
      const float scale = edge / -std::round(std::abs(edge) / ((high - low) / top));
      scales.values.push_back(rounded(scale, dtype));
      biases.values.push_back(edge);
      std::transform(first, first + group, first, [&](double value) {
        return std::min(std::round((static_cast<float>(value) - edge) / scale), top);
      });
    }
    const QuantizedArray w = quantize(stream(), x.array, {group, bits});
    EXPECT_TRUE(matches(w.weights, DType::uint32, pack(codes, bits))) << bits;
    EXPECT_TRUE(matches(w.scales, dtype, scales)) << bits;
    EXPECT_TRUE(matches(w.biases, dtype, biases)) << bits;
  }
}

TEST_P(QuantizationTest, DequantizesEveryWidthAndAnyGroupSize) {
  for (const int bits : kBits) {
    const DType dtype = kFloats[bits % 3];
    const auto w = affine({2, 5, 192}, {bits == 5 ? 12 : 64, bits}, dtype, Layout::strided);
    EXPECT_TRUE(matches(dequantize(stream(), w.packed), dtype, w.values, {epsilon(dtype), 1e-7}));
  }
  const auto row = affine({64}, {32, 4}, DType::float32);
  EXPECT_TRUE(matches(dequantize(stream(), row.packed), DType::float32, row.values, {1e-7}));
}

TEST_P(QuantizationTest, MultipliesEveryWidth) {
  for (const int bits : kBits) {
    const Quantization format(32 << bits % 3, bits);
    const DType dtype = bits == 4 ? DType::bfloat16 : DType::float32;
    for (const std::int64_t groups : {1, 9, 67}) {
      const std::int64_t length = groups * format.group_size();
      const std::int64_t other = pick(1, 70);
      const auto w = affine({other, length}, format, dtype);
      check_product(inputs({1, length}, dtype), w, true, {1, other});
      check_product(inputs({1, other}, dtype), w, false, {1, length});
      if (device().kind() == DeviceKind::cpu) continue;
      // A GPU has another kernel for several rows of short floats.
      check_product(inputs({5, length}, DType::float16),
                    affine({other, length}, format, DType::float16), true, {5, other});
    }
  }
}

TEST_P(QuantizationTest, MultipliesAnyNumberOfRows) {
  const auto w = affine({37, 192}, {64, 4}, DType::bfloat16);
  for (const std::int64_t rows : {2, 3, 7, 13, 45, 100}) {
    check_product(inputs({rows, 192}, DType::bfloat16), w, true, {rows, 37});
    check_product(inputs({rows, 37}, DType::bfloat16), w, false, {rows, 192});
  }
}

TEST_P(QuantizationTest, MultipliesOneRowOfAnyDepth) {
  const std::int64_t many = device().kind() == DeviceKind::gpu ? 9001 : 301;
  for (const auto& [columns, depth, group, dtype] : {std::tuple{many, 4096, 64, DType::bfloat16},
                                                     {37, 544, 32, DType::float16},
                                                     {6, 1024, 128, DType::bfloat16},
                                                     {1, 14336, 64, DType::float16}}) {
    check_product(inputs({1, depth}, dtype), affine({columns, depth}, {group, 4}, dtype), true,
                  {1, columns});
  }
}

TEST_P(QuantizationTest, MultipliesManyColumns) {
  const auto w = affine({16390, 32}, {32, 4}, DType::bfloat16);
  for (const std::int64_t rows : {1, 3, 17}) {
    check_product(inputs({rows, 32}, DType::bfloat16), w, true, {rows, 16390});
  }
}

TEST_P(QuantizationTest, MultipliesVeryLongRows) {
  for (const std::int64_t depth : {64000, 64032}) {
    check_product(inputs({1, depth}, DType::float32), affine({5, depth}, {32, 3}, DType::float32),
                  true, {1, 5});
  }
}

TEST_P(QuantizationTest, MultipliesWeightsThatFillSeveralSlabs) {
  // Every row of weights is the same, but for a scale that tells the columns of the result apart.
  const std::int64_t side = device().kind() == DeviceKind::cpu ? 2112 : 5952;
  const DType dtype = DType::float32;
  const Host codes = random_codes({1, side}, 4);
  const Sample steps = inputs({side, 1}, dtype);
  const Array scales = broadcast_to(stream(), steps.array, {side, side / 64});
  const Array words = place(pack(codes, 4), DType::uint32).array;
  const QuantizedArray w{broadcast_to(stream(), words, {side, side / 8}), scales, scales, {64, 4}};
  const Array x =
      place(tabulate({17, side}, [](const Index& i) { return i[1] == 100 * i[0]; }), dtype).array;
  for (const bool transpose : {true, false}) {
    const Host expected = tabulate({17, side}, [&](const Index& i) {
      const std::int64_t k = 100 * i[0];
      return (codes.values[transpose ? k : i[1]] + 1) * steps.values[transpose ? i[1] : k];
    });
    EXPECT_TRUE(matches(quantized_matmul(stream(), x, w, transpose), dtype, expected, {1e-6}));
  }
}

TEST_P(QuantizationTest, MultipliesBatchesOfViews) {
  const DType dtype = DType::float32;
  for (const std::int64_t rows : {1, 100}) {
    const auto w = affine({3, 1, 5, 64}, {32, 3}, dtype, Layout::strided);
    check_product(inputs({2, 1, 4, rows, 64}, dtype, Layout::broadcast), w, true,
                  {2, 3, 4, rows, 5});
    check_product(inputs({rows, 5}, dtype, Layout::strided), w, false, {3, 1, rows, 64});
    const auto shared = affine({5, 64}, {32, 3}, dtype, Layout::strided);
    check_product(inputs({2, rows, 64}, dtype, Layout::strided), shared, true, {2, rows, 5});
  }
}

TEST_P(QuantizationTest, MultipliesSlicedRowsAndVectors) {
  auto w = affine({2, 9, 256}, {64, 4}, DType::bfloat16);
  const auto part = [&](const Array& whole) {
    return slice(stream(), whole, {0, 8, whole.shape()[2] / 4}, {2, 0, 256}, {1, -2, 1});
  };
  const QuantizedArray sliced{part(w.packed.weights), part(w.packed.scales), part(w.packed.biases),
                              w.packed.quantization};
  const Host values = tabulate(
      {2, 4, 192}, [&](const Index& i) { return w.values({i[0], 8 - 2 * i[1], 64 + i[2]}); });
  const Sample x = inputs({192}, DType::float32);
  EXPECT_TRUE(matches(quantized_matmul(stream(), x.array, sliced, true), DType::float32,
                      {{2, 4}, product({2, 1, 4}, x, values, true).values},
                      product_tolerance(DType::float32, 192)));
}

TEST_P(QuantizationTest, MultipliesAnyGroupSize) {
  const auto w = affine({11, 96}, {12, 5}, DType::float16);
  check_product(sample({2, 96}, DType::int8), w, true, {2, 11});
  check_product(inputs({2, 11}, DType::float16), w, false, {2, 96});
}

TEST_P(QuantizationTest, NanStaysInItsRow) {
  Host x = inputs({2, 64}, DType::bfloat16);
  x.values[70] = kFloatNan;
  check_product(place(x, DType::bfloat16), affine({3, 64}, {64, 4}, DType::bfloat16), true, {2, 3});
}

TEST_P(QuantizationTest, GathersMatricesAndClampsIndices) {
  const auto w = affine({2, 3, 10, 128}, {64, 4}, DType::float16);
  const Host picks{{2, 4}, {5, 0, -1, -6, 6, -7, 0x1p40, 2}};
  const Host picked{{2, 4}, {5, 0, 5, 0, 5, 0, 5, 2}};
  const Array indices = place(picks, DType::int64, Layout::strided).array;
  const auto matrix = [&](const Index& batch) {
    const auto number = static_cast<std::int64_t>(picked(batch));
    return Index{number / 3, number % 3};
  };
  for (const bool transpose : {true, false}) {
    for (const std::int64_t rows : {1, 19}) {
      const Sample x = inputs({2, 1, rows, transpose ? 128 : 10}, DType::float16);
      EXPECT_TRUE(
          matches(gather_qmm(stream(), x.array, w.packed, indices, {.transpose = transpose}),
                  DType::float16,
                  product({2, 4, rows, transpose ? 10 : 128}, x, w.values, transpose, matrix),
                  product_tolerance(DType::float16, 128)));
    }
  }
}

TEST_P(QuantizationTest, MultipliesEveryWidthForManyRows) {
  for (const int bits : kBits) {
    const DType dtype = bits % 2 == 0 ? DType::bfloat16 : DType::float16;
    const Quantization format(32 << bits % 3, bits);
    // A depth like the second is divided among threadgroups.
    const std::int64_t depth = format.group_size() * (bits == 4 ? 19 : 3);
    check_product(inputs({40, depth}, dtype), affine({23, depth}, format, dtype), true, {40, 23});
  }
}

TEST_P(QuantizationTest, GathersMatricesForManyRows) {
  const auto w = affine({3, 18, 128}, {64, 4}, DType::bfloat16);
  // They are out of order, and no row picks the second.
  const Host picks = tabulate({110}, [&](const Index&) { return pick(0, 4) == 0 ? 0 : 2; });
  const Sample x = inputs({110, 1, 128}, DType::bfloat16);
  const auto matrix = [&](const Index& batch) {
    return Index{static_cast<std::int64_t>(picks(batch))};
  };
  EXPECT_TRUE(matches(gather_qmm(stream(), x.array, w.packed, place(picks, DType::uint32).array,
                                 {.transpose = true}),
                      DType::bfloat16, product({110, 1, 18}, x, w.values, true, matrix),
                      product_tolerance(DType::bfloat16, 128)));
}

TEST_P(QuantizationTest, RunsInACompiledFunction) {
  const auto function = [](const Stream& s, const Array& x, const Array& dense) {
    return std::array{quantized_matmul(s, x, quantize(s, dense, {32, 3}), true)};
  };
  const auto compiled = compile<2, 1>(stream(), function);
  for (const std::int64_t rows : {1, 1, 1, 100}) {
    const Array x = inputs({rows, 64}, DType::float32).array;
    const Array dense = inputs({9, 64}, DType::float32).array;
    EXPECT_TRUE(matches(compiled(stream(), {x, dense})[0], DType::float32,
                        download(function(stream(), x, dense)[0])));
  }
}

TEST_P(QuantizationTest, TakesEmptyArrays) {
  const DType dtype = DType::float32;
  for (const Shape& shape : {Shape{0, 64}, Shape{3, 0}}) {
    const Sample x = inputs(shape, dtype);
    const QuantizedArray w = quantize(stream(), x.array, {64, 4});
    EXPECT_TRUE(matches(dequantize(stream(), w), dtype, x));
    EXPECT_TRUE(
        matches(dequantize_mxfp8(stream(), quantize_mxfp8(stream(), x.array), dtype), dtype, x));
    check_product(inputs({2, shape[1]}, dtype), {w, x}, true, {2, shape[0]});
    check_product(inputs({0, shape[0]}, dtype), {w, x}, false, {0, shape[1]});
  }
}

TEST_P(QuantizationTest, ConvertsE4m3) {
  const Host codes = tabulate({256}, [](const Index& i) { return i[0]; });
  const Host values = tabulate({256}, [](const Index& i) { return e4m3(static_cast<int>(i[0])); });
  EXPECT_EQ(values.values[0x7f], 480);
  EXPECT_TRUE(matches(from_fp8(stream(), place(codes, DType::uint8).array, DType::bfloat16),
                      DType::bfloat16, values));

  std::vector<float> x = {0, 1, 2, -1, 1e9, -kFloatInfinity, kFloatNan, -0.0F};
  Bytes expected = {0x00, 0x38, 0x40, 0xb8, 0x7e, 0xfe, 0x7e, 0x80};
  for (int code = 0; code < 0x7f; ++code) {
    const auto tie = static_cast<float>(std::midpoint(e4m3(code), e4m3(code + 1)));
    for (const float value :
         {tie, -std::nextafter(tie, 0.0F), std::nextafter(tie, kFloatInfinity)}) {
      x.push_back(value);
      expected.push_back(nearest_e4m3(value));
    }
  }
  EXPECT_EQ(stream().read<std::uint8_t>(to_fp8(stream(), array<float>(stream(), x))), expected);
}

TEST_P(QuantizationTest, QuantizesMxfp8) {
  Host x = inputs({64, 32}, DType::float32);
  for (std::size_t i = 0; i < x.values.size(); ++i) {
    const std::size_t block = i / 32;
    x.values[i] *= block == 0 ? 0 : std::exp2(4.1 * static_cast<double>(block) - 131);
    x.values[i] = rounded(x.values[i], DType::float32);
  }
  Host codes = x;
  Host scales{{64, 1}, {}};
  for (auto first = codes.values.begin(); first != codes.values.end(); first += 32) {
    const auto [low, high] = std::minmax_element(first, first + 32);
    const double exponent =
        std::max(std::round(std::log2(std::max(std::abs(*low), *high) / 448)), -127.0);
    scales.values.push_back(exponent + 127);
    std::transform(first, first + 32, first,
                   [&](double value) { return nearest_e4m3(value / std::exp2(exponent)); });
  }
  const Mxfp8Array w = quantize_mxfp8(stream(), place(x, DType::float32, Layout::strided).array);
  EXPECT_TRUE(matches(w.scales, DType::uint8, scales));
  EXPECT_TRUE(matches(w.weights, DType::uint32, pack(codes, 8)));
}

TEST_P(QuantizationTest, DecodesAndMultipliesMxfp8) {
  const auto w = mxfp8({2, 13, 160}, Layout::strided);
  EXPECT_TRUE(matches(dequantize_mxfp8(stream(), w.packed), DType::bfloat16, w.values));
  for (const bool transpose : {true, false}) {
    for (const std::int64_t rows : {1, 100}) {
      const Sample x = inputs({rows, transpose ? 160 : 13}, DType::float16);
      EXPECT_TRUE(matches(mxfp8_matmul(stream(), x.array, w.packed, transpose), DType::float16,
                          product({2, rows, transpose ? 13 : 160}, x, w.values, transpose),
                          product_tolerance(DType::float16, 160)));
    }
  }
}

TEST(Quantization, ChecksItsNumbers) {
  EXPECT_REFUSED(invalid_quantization, "not 7", Quantization(64, 7));
  EXPECT_REFUSED(invalid_quantization, "group size, not 0", Quantization(0, 4));
  EXPECT_REFUSED(invalid_quantization, "4 or 8 bits, not 3", SymmetricQuantization(3));
  EXPECT_EQ(SymmetricQuantization(8).elements_per_word(), 4);
  EXPECT_EQ(SymmetricQuantization(4).packed_words(17), 3);
}

TEST_P(QuantizationTest, RefusesWhatDoesNotFit) {
  const Stream& s = stream();
  const Array x = empty(s, {2, 64}, DType::float32);
  const Array integers = empty(s, {3, 64}, DType::int32);
  EXPECT_REFUSED(invalid_quantization, "not 16", quantize(s, x, {16, 4}));
  EXPECT_REFUSED(invalid_quantization, "multiple of 128, not [2, 64]", quantize(s, x, {128, 4}));
  EXPECT_REFUSED(invalid_quantization, "two axes", quantize_mxfp8(s, flatten(s, x)));
  EXPECT_REFUSED(unsupported_dtype, "not int32", quantize(s, integers, {64, 4}));
  EXPECT_REFUSED(unsupported_dtype, "not int32", to_fp8(s, integers));
  EXPECT_REFUSED(unsupported_dtype, "must be uint8", from_fp8(s, x, DType::float32));

  const QuantizedArray w = affine({2, 5, 64}, {64, 4}, DType::float32).packed;
  const auto& [words, scales, biases, format] = w;
  EXPECT_REFUSED(invalid_quantization, "scales of shape [2, 5, 2], not [2, 5, 1]",
                 dequantize(s, {words, scales, biases, {32, 4}}));
  EXPECT_REFUSED(invalid_quantization, "biases of shape",
                 dequantize(s, {words, scales, x, format}));
  EXPECT_REFUSED(invalid_quantization, "whole groups",
                 dequantize(s, {words, scales, biases, {64, 3}}));
  EXPECT_REFUSED(unsupported_dtype, "must be uint32", dequantize(s, {x, scales, biases, format}));
  EXPECT_REFUSED(unsupported_dtype, "must be uint8", dequantize_mxfp8(s, {words, scales}));
  EXPECT_REFUSED(invalid_shape, "last axis of 5, but x is [2, 64]",
                 quantized_matmul(s, x, w, false));
  EXPECT_REFUSED(invalid_shape, "broadcast",
                 quantized_matmul(s, empty(s, {3, 1, 64}, DType::float32), w, true));
  EXPECT_REFUSED(unsupported_dtype, "indices", gather_qmm(s, x, w, x, {.transpose = true}));
  EXPECT_REFUSED(invalid_operation, "no matrix",
                 gather_qmm(s, x, affine({0, 5, 64}, format, DType::float32).packed, integers,
                            {.transpose = true}));
}

}  // namespace
}  // namespace ingot::test
