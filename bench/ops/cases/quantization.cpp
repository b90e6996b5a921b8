#include "case.hpp"

namespace bench {
namespace {

using ingot::Array;
using ingot::Stream;
using ingot::TensorFile;

ingot::Quantization format_of(const TensorFile& inputs) {
  return {integer_option(inputs, "group_size"), integer_option(inputs, "bits")};
}

/// The words may be stored as any 32-bit dtype.
ingot::QuantizedArray weights_of(const Stream& stream, const TensorFile& inputs) {
  return {ingot::view_dtype(stream, inputs.get("weights"), ingot::DType::uint32),
          inputs.get("scales"), inputs.get("biases"), format_of(inputs)};
}

const Registration kQuantize("quantize", [](const Stream& stream, const TensorFile& inputs) {
  return [=, x = inputs.get("x"), format = format_of(inputs)] {
    const ingot::QuantizedArray w = ingot::quantize(stream, x, format);
    return Arrays{w.weights, w.scales, w.biases};
  };
});

const Registration kDequantize("dequantize", [](const Stream& stream, const TensorFile& inputs) {
  return [=, w = weights_of(stream, inputs)] { return Arrays{ingot::dequantize(stream, w)}; };
});

const Registration kQuantizedMatmul("quantized_matmul", [](const Stream& stream,
                                                           const TensorFile& inputs) {
  const Array x = inputs.get("x");
  const bool transpose = integer_option(inputs, "transpose") != 0;
  return [=, w = weights_of(stream, inputs)] {
    return Arrays{ingot::quantized_matmul(stream, x, w, transpose)};
  };
});

const Registration kGather("gather_qmm", [](const Stream& stream, const TensorFile& inputs) {
  const Array x = inputs.get("x");
  const Array indices = inputs.get("indices");
  const bool transpose = integer_option(inputs, "transpose") != 0;
  return [=, w = weights_of(stream, inputs)] {
    return Arrays{ingot::gather_qmm(stream, x, w, indices, {.transpose = transpose})};
  };
});

/// The parts of `w`, their values, and `x` times their transpose.
const Registration kMxfp8("mxfp8", [](const Stream& stream, const TensorFile& inputs) {
  return [=, x = inputs.get("x"), values = inputs.get("w")] {
    const ingot::Mxfp8Array w = ingot::quantize_mxfp8(stream, values);
    return Arrays{w.weights, w.scales, ingot::dequantize_mxfp8(stream, w, x.dtype()),
                  ingot::mxfp8_matmul(stream, x, w, true)};
  };
});

}  // namespace
}  // namespace bench
