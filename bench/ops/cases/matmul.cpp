#include "case.hpp"

namespace bench {
namespace {

/// `x` times each matrix of the stack `w`, or its transpose.
const Registration kMatmul("matmul", [](const ingot::Stream& stream,
                                        const ingot::TensorFile& inputs) {
  const ingot::Array x = inputs.get("x");
  const ingot::Array stack = inputs.get("w");
  const ingot::Shape& shape = stack.shape();
  Arrays weights;
  for (std::int64_t i = 0; i < shape[0]; ++i) {
    const ingot::Array w =
        squeeze_axis(stream, slice(stream, stack, {i, 0, 0}, {i + 1, shape[1], shape[2]}), 0);
    weights.push_back(integer_option(inputs, "transposed") != 0 ? transpose(stream, w) : w);
  }
  return [=] {
    Arrays products;
    for (const ingot::Array& w : weights) products.push_back(matmul(stream, x, w));
    return products;
  };
});

}  // namespace
}  // namespace bench
