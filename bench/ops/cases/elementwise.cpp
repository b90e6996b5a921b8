#include "case.hpp"

namespace bench {
namespace {

using ingot::Array;
using ingot::Stream;
using ingot::TensorFile;

Case unary(Array (*operation)(const Stream&, const Array&)) {
  return [=](const Stream& stream, const TensorFile& inputs) -> Operation {
    return [=, x = inputs.get("x")] { return Arrays{operation(stream, x)}; };
  };
}

Array transposed_copy(const Stream& stream, const Array& x) {
  return contiguous(stream, transpose(stream, x));
}

const Registration kExp("exp", unary(ingot::exp));
const Registration kTanh("tanh", unary(ingot::tanh));
const Registration kSilu("silu", unary(ingot::silu));
const Registration kGelu("gelu", unary(ingot::gelu));
const Registration kTransposed("transposed_copy", unary(transposed_copy));

const Registration kAdd("add", [](const Stream& stream, const TensorFile& inputs) {
  return [=, x = inputs.get("x"), y = inputs.get("y")] { return Arrays{add(stream, x, y)}; };
});

const Registration kChain("fused_chain", [](const Stream& stream, const TensorFile& inputs) {
  const auto chain =
      ingot::compile<2, 1>(stream, [](const Stream& s, const Array& x, const Array& y) {
        return add(s, multiply(s, silu(s, x), y), x);
      });
  return [=, x = inputs.get("x"), y = inputs.get("y")] { return Arrays{chain(stream, {x, y})[0]}; };
});

}  // namespace
}  // namespace bench
