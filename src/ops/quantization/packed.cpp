#include "ops/quantization/packed.hpp"

#include <algorithm>
#include <vector>

#include "kernels/geometry.hpp"
#include "ops/builtin.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/walk.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
namespace {

void check_fit(std::string_view operation, const Packed& w) {
  if (w.weights.dtype() != DType::uint32) {
    fail(ErrorKind::unsupported_dtype, "{}: packed weights must be uint32, not {}", operation,
         to_string(w.weights.dtype()));
  }
  const Shape& words = w.weights.shape();
  const std::int64_t group_bits = std::int64_t{w.group_size} * w.bits;
  std::int64_t row_bits = 0;
  if (words.rank() == 0 || __builtin_mul_overflow(words.lengths().back(), kWordBits, &row_bits) ||
      row_bits % group_bits != 0) {
    fail(ErrorKind::invalid_quantization,
         "{}: rows of weights {} do not hold whole groups of {} codes of {} bits", operation,
         to_string(words), w.group_size, w.bits);
  }
  const Shape groups = with_last_axis(words, row_bits / group_bits);
  const auto check = [&](std::string_view what, const Array& part) {
    if (part.shape() == groups) return;
    fail(ErrorKind::invalid_quantization,
         "{}: weights {} with {} bits and groups of {} need {} of shape {}, not {}", operation,
         to_string(words), w.bits, w.group_size, what, to_string(groups), to_string(part.shape()));
  };
  check("scales", w.scales);
  if (w.biases) check("biases", *w.biases);
}

Packed microscaled_parts(std::string_view operation, const Array& weights, const Array& scales,
                         int bits) {
  if (scales.dtype() != DType::uint8) {
    fail(ErrorKind::unsupported_dtype, "{}: scales must be uint8, not {}", operation,
         to_string(scales.dtype()));
  }
  Packed parts{weights, scales, std::nullopt, kMicroscaledGroup, bits};
  check_fit(operation, parts);
  return parts;
}

}  // namespace

Shape Packed::shape() const {
  return with_last_axis(scales.shape(), scales.shape().lengths().back() * group_size);
}

DType Packed::scale_dtype() const {
  return biases ? promote(scales.dtype(), biases->dtype()) : scales.dtype();
}

Packed checked_parts(std::string_view operation, const QuantizedArray& w) {
  check_float(operation, "scales", w.scales.dtype());
  check_float(operation, "biases", w.biases.dtype());
  Packed parts{w.weights, w.scales, w.biases, w.quantization.group_size(), w.quantization.bits()};
  check_fit(operation, parts);
  return parts;
}

Packed checked_parts(std::string_view operation, const Mxfp8Array& w) {
  return microscaled_parts(operation, w.weights, w.scales, 8);
}

Packed checked_parts(std::string_view operation, const Mxfp4Array& w) {
  return microscaled_parts(operation, w.weights, w.scales, 4);
}

Shape with_last_axis(const Shape& shape, std::int64_t length) {
  std::vector<std::int64_t> lengths(shape.lengths().begin(), shape.lengths().end());
  lengths.back() = length;
  return lengths;
}

Array with_plain_rows(const Stream& stream, const Array& x, DType dtype, std::size_t alignment) {
  const std::size_t last = x.rank() - 1;
  bool plain = x.dtype() == dtype && is_aligned(x, alignment) &&
               (x.shape()[last] == 1 || x.strides()[last] == 1);
  for (std::size_t axis = 0; plain && axis < last; ++axis) {
    plain = x.shape()[axis] == 1 || x.strides()[axis] * size_of(dtype) % alignment == 0;
  }
  return plain ? x : copy_as(stream, x, dtype);
}

Array packed_tightly(const Stream& stream, const Array& x, DType dtype, std::size_t alignment) {
  const bool is_tight = x.dtype() == dtype && x.is_contiguous() && is_aligned(x, alignment);
  return is_tight ? x : copy_as(stream, x, dtype);
}

Array decode(const Stream& stream, const Packed& w, DType dtype) {
  Array values = empty(stream, w.shape(), dtype);
  if (values.empty()) return values;
  const DType scale = w.scale_dtype();
  const Array weights = packed_tightly(stream, w.weights, DType::uint32, 1);
  const Array scales = packed_tightly(stream, w.scales, scale, 1);
  const Array biases = w.biases ? packed_tightly(stream, *w.biases, scale, 1) : scales;
  const std::uint64_t runs = values.size() / w.run_width();
  Builtin(stream, "quantize.metal", "dequantize",
          {dtype, scale, w.bits, w.group_size, w.run_width()})
      .buffer(weights)
      .buffer(scales)
      .buffer(biases)
      .buffer(values)
      .value(runs)
      .launch(linear_grid(runs), kLinearThreadgroup);
  return values;
}

}  // namespace ingot::detail
