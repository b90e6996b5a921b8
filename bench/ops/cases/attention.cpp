#include "case.hpp"

namespace bench {
namespace {

using ingot::Stream;
using ingot::TensorFile;

const Registration kAttention("attention", [](const Stream& stream, const TensorFile& inputs) {
  ingot::AttentionOptions options{.causal = integer_option(inputs, "causal") != 0};
  if (inputs.contains("key_length")) options.key_length = inputs.get("key_length");
  if (inputs.contains("mask")) options.mask = inputs.get("mask");
  if (inputs.contains("sinks")) options.sinks = inputs.get("sinks");
  return [stream, options, q = inputs.get("q"), k = inputs.get("k"), v = inputs.get("v")] {
    return Arrays{ingot::scaled_dot_product_attention(stream, q, k, v, options)};
  };
});

const Registration kRope("rope", [](const Stream& stream, const TensorFile& inputs) {
  return [stream, x = inputs.get("x"), base = float_option(inputs, "base")] {
    return Arrays{ingot::rope(stream, x, base)};
  };
});

}  // namespace
}  // namespace bench
