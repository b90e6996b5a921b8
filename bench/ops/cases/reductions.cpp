#include "case.hpp"

namespace bench {
namespace {

using ingot::Array;
using ingot::Stream;
using ingot::TensorFile;

/// A case that applies `function` to the input `x` and the option `axis`.
Case along_axis(Array (*function)(const Stream&, const Array&, int)) {
  return [=](const Stream& stream, const TensorFile& inputs) {
    return [=, x = inputs.get("x"), axis = integer_option(inputs, "axis")] {
      return Arrays{function(stream, x, axis)};
    };
  };
}

const Registration kSum("sum", along_axis([](const Stream& stream, const Array& x, int axis) {
                          return ingot::sum(stream, x, axis);
                        }));

const Registration kArgmax("argmax", along_axis([](const Stream& stream, const Array& x, int axis) {
                             return ingot::argmax(stream, x, axis);
                           }));

const Registration kScan("cumulative_sum",
                         along_axis([](const Stream& stream, const Array& x, int axis) {
                           return ingot::cumulative_sum(stream, x, axis);
                         }));

const Registration kSoftmax("softmax",
                            along_axis([](const Stream& stream, const Array& x, int axis) {
                              return ingot::softmax(stream, x, axis);
                            }));

const Registration kRmsNorm("rms_norm", [](const Stream& stream, const TensorFile& inputs) {
  return
      [=, x = inputs.get("x"), weight = inputs.get("weight"), eps = float_option(inputs, "eps")] {
        return Arrays{ingot::rms_norm(stream, x, weight, eps)};
      };
});

const Registration kLayerNorm("layer_norm", [](const Stream& stream, const TensorFile& inputs) {
  return [=, x = inputs.get("x"), weight = inputs.get("weight"), bias = inputs.get("bias"),
          eps = float_option(inputs, "eps")] {
    return Arrays{ingot::layer_norm(stream, x, weight, bias, eps)};
  };
});

}  // namespace
}  // namespace bench
