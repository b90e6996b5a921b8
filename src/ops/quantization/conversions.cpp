// To and from the packed formats.
#include "kernels/geometry.hpp"
#include "ops/builtin.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/quantization/packed.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::fail;
using detail::kWordBits;

/// Checks `x`, and allocates the parts that it is packed into.
detail::Packed allocate_parts(std::string_view operation, const Stream& stream, const Array& x,
                              Quantization format, DType scale) {
  detail::check_float(operation, "x", x.dtype());
  if (x.rank() < 2 || x.shape().lengths().back() % format.group_size() != 0) {
    fail(ErrorKind::invalid_quantization,
         "{}: expected at least two axes, the last a multiple of {}, not {}", operation,
         format.group_size(), to_string(x.shape()));
  }
  const auto part = [&](std::int64_t length, DType dtype) {
    return empty(stream, detail::with_last_axis(x.shape(), length), dtype);
  };
  const std::int64_t length = x.shape().lengths().back();
  return {part(length / kWordBits * format.bits(), DType::uint32),
          part(length / format.group_size(), scale), std::nullopt, format.group_size(),
          format.bits()};
}

detail::Packed quantize_microscaled(std::string_view operation, const Stream& stream,
                                    const Array& x, int bits) {
  detail::Packed w =
      allocate_parts(operation, stream, x, {detail::kMicroscaledGroup, bits}, DType::uint8);
  if (x.empty()) return w;
  const Array values = detail::packed_tightly(stream, x, x.dtype(), 16);
  detail::Builtin(stream, "quantize.metal", "quantize_microscaled", {x.dtype(), bits})
      .buffer(values)
      .buffer(w.weights)
      .buffer(w.scales)
      .value(std::uint64_t{w.scales.size()})
      .launch(detail::linear_grid(w.scales.size()), detail::kLinearThreadgroup);
  return w;
}

}  // namespace

Quantization::Quantization(int group_size, int bits) : group_size_(group_size), bits_(bits) {
  if (group_size <= 0) {
    fail(ErrorKind::invalid_quantization, "Quantization: expected a positive group size, not {}",
         group_size);
  }
  if (bits < 2 || bits == 7 || bits > 8) {
    fail(ErrorKind::invalid_quantization, "Quantization: expected 2, 3, 4, 5, 6 or 8 bits, not {}",
         bits);
  }
}

SymmetricQuantization::SymmetricQuantization(int bits) : bits_(bits) {
  if (bits != 4 && bits != 8) {
    fail(ErrorKind::invalid_quantization, "SymmetricQuantization: expected 4 or 8 bits, not {}",
         bits);
  }
}

std::size_t SymmetricQuantization::elements_per_word() const noexcept { return kWordBits / bits_; }

std::size_t SymmetricQuantization::packed_words(std::size_t elements) const noexcept {
  return detail::divide_rounding_up(elements, elements_per_word());
}

QuantizedArray quantize(const Stream& stream, const Array& x, Quantization quantization) {
  INGOT_OPERATION(quantize, x, quantization);
  const int group = quantization.group_size();
  if (group != 32 && group != 64 && group != 128) {
    fail(ErrorKind::invalid_quantization, "quantize: expected groups of 32, 64 or 128, not {}",
         group);
  }
  const detail::Packed parts = allocate_parts("quantize", stream, x, quantization, x.dtype());
  QuantizedArray w{parts.weights, parts.scales, empty(stream, parts.scales.shape(), x.dtype()),
                   quantization};
  if (x.empty()) return w;
  const Array values = detail::packed_tightly(stream, x, x.dtype(), 16);
  detail::Builtin(stream, "quantize.metal", "quantize", {x.dtype(), quantization.bits(), group})
      .buffer(values)
      .buffer(w.weights)
      .buffer(w.scales)
      .buffer(w.biases)
      .value(std::uint64_t{w.scales.size()})
      .launch(detail::linear_grid(w.scales.size()), detail::kLinearThreadgroup);
  return w;
}

Array dequantize(const Stream& stream, const QuantizedArray& w) {
  INGOT_OPERATION(dequantize, w);
  const detail::Packed parts = detail::checked_parts("dequantize", w);
  return detail::decode(stream, parts, parts.scale_dtype());
}

Array to_fp8(const Stream& stream, const Array& x) {
  INGOT_OPERATION(to_fp8, x);
  detail::check_float("to_fp8", "x", x.dtype());
  return detail::evaluate(stream, "to_fp8", DType::uint8, {{x, x.dtype()}});
}

Array from_fp8(const Stream& stream, const Array& x, DType dtype) {
  INGOT_OPERATION(from_fp8, x, dtype);
  if (x.dtype() != DType::uint8) {
    fail(ErrorKind::unsupported_dtype, "from_fp8: x must be uint8, not {}", to_string(x.dtype()));
  }
  detail::check_float("from_fp8", "the result", dtype);
  return detail::evaluate(stream, "from_fp8", dtype, {{x, x.dtype()}});
}

Mxfp8Array quantize_mxfp8(const Stream& stream, const Array& x) {
  INGOT_OPERATION(quantize_mxfp8, x);
  const detail::Packed parts = quantize_microscaled("quantize_mxfp8", stream, x, 8);
  return {parts.weights, parts.scales};
}

Mxfp4Array quantize_mxfp4(const Stream& stream, const Array& x) {
  INGOT_OPERATION(quantize_mxfp4, x);
  const detail::Packed parts = quantize_microscaled("quantize_mxfp4", stream, x, 4);
  return {parts.weights, parts.scales};
}

Array dequantize_mxfp4(const Stream& stream, const Mxfp4Array& w, DType dtype) {
  INGOT_OPERATION(dequantize_mxfp4, w, dtype);
  detail::check_float("dequantize_mxfp4", "the result", dtype);
  return detail::decode(stream, detail::checked_parts("dequantize_mxfp4", w), dtype);
}

Array dequantize_mxfp8(const Stream& stream, const Mxfp8Array& w, DType dtype) {
  INGOT_OPERATION(dequantize_mxfp8, w, dtype);
  detail::check_float("dequantize_mxfp8", "the result", dtype);
  return detail::decode(stream, detail::checked_parts("dequantize_mxfp8", w), dtype);
}

}  // namespace ingot
