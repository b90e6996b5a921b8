#include "ingot/ops/attention.hpp"

#include <algorithm>
#include <cmath>

#include "ingot/ops/elementwise.hpp"
#include "ops/attention/attention.hpp"
#include "ops/operation.hpp"
#include "support/fail.hpp"

namespace ingot {

auto array_members(detail::MaybeConst<AttentionOptions> auto& options) {
  return std::tie(options.mask, options.sinks, options.key_length);
}

namespace {

using detail::fail;

constexpr std::string_view kName = "scaled_dot_product_attention";
/// Eight rows of sums must fit in threadgroup memory.
constexpr std::int64_t kLargestHead = 768;
/// Kernels count rows, keys and heads in 32 bits.
constexpr std::int64_t kLargestCount = std::int64_t{1} << 30;

void check_shapes(const Shape& q, const Shape& k, const Shape& v) {
  if (q.rank() != 4 || k.rank() != 4 || v.rank() != 4 || k != Shape(q[0], k[1], k[2], q[3]) ||
      v != Shape(k[0], k[1], k[2], v[3])) {
    fail(ErrorKind::invalid_attention,
         "{}: expected q [B, H, L, D], k [B, G, S, D] and v [B, G, S, V], not {}, {} and {}", kName,
         to_string(q), to_string(k), to_string(v));
  }
  if (k[1] == 0 ? q[1] != 0 : q[1] % k[1] != 0) {
    fail(ErrorKind::invalid_attention, "{}: {} key heads do not divide {} query heads", kName, k[1],
         q[1]);
  }
  if (q[3] == 0) fail(ErrorKind::invalid_attention, "{}: D must be positive, not 0", kName);
  if (std::max(q[3], v[3]) > kLargestHead) {
    fail(ErrorKind::limit_exceeded, "{}: head sizes must be at most {}, not {} and {}", kName,
         kLargestHead, q[3], v[3]);
  }
  const std::int64_t rows = static_cast<std::int64_t>(q.elements()) / q[3];
  if (std::max(rows, k[2]) > kLargestCount) {
    fail(ErrorKind::limit_exceeded, "{}: B * H * L and S must be at most {}, not {} and {}", kName,
         kLargestCount, rows, k[2]);
  }
}

void check_no_wider(std::string_view what, const Array& array, DType dtype) {
  if (promote(array.dtype(), dtype) != dtype) {
    fail(ErrorKind::invalid_attention, "{}: {} must promote to the result's {}, not be {}", kName,
         what, to_string(dtype), to_string(array.dtype()));
  }
}

void check_options(const AttentionOptions& options, const Shape& scores, DType dtype) {
  if (options.scale && !(std::isfinite(*options.scale) && *options.scale > 0)) {
    fail(ErrorKind::invalid_attention, "{}: scale must be finite and positive, not {}", kName,
         *options.scale);
  }
  if (options.mask) {
    check_no_wider("mask", *options.mask, dtype);
    detail::broadcast(kName, *options.mask, scores);
  }
  if (options.sinks) {
    check_no_wider("sinks", *options.sinks, dtype);
    if (options.sinks->shape() != Shape(scores[1])) {
      fail(ErrorKind::invalid_attention, "{}: sinks must have the shape [{}], not {}", kName,
           scores[1], to_string(options.sinks->shape()));
    }
  }
}

}  // namespace

Array scaled_dot_product_attention(const Stream& stream, const Array& q, const Array& k,
                                   const Array& v, const AttentionOptions& options) {
  INGOT_OPERATION(scaled_dot_product_attention, q, k, v, options);
  check_shapes(q.shape(), k.shape(), v.shape());
  const DType dtype = promote(promote(q.dtype(), k.dtype()), v.dtype());
  detail::check_float(kName, "the promoted dtype", dtype);
  const Shape scores(q.shape()[0], q.shape()[1], q.shape()[2], k.shape()[2]);
  check_options(options, scores, dtype);
  detail::BatchIntegers key_length;
  if (options.key_length) {
    key_length = detail::batch_integers(kName, "key_length", ErrorKind::invalid_attention,
                                        *options.key_length, scores[0]);
  }

  Array result = empty(stream, {scores[0], scores[1], scores[2], v.shape()[3]}, dtype);
  if (result.empty()) return result;
  detail::Attention attention{
      .q = astype(stream, q, dtype),
      .k = astype(stream, k, dtype),
      .v = astype(stream, v, dtype),
      .scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(q.shape()[3]))),
      .causal = options.causal,
      .mask = {},
      .sinks = {},
      .key_length = options.key_length,
      .key_length_layout = key_length};
  if (const auto& mask = options.mask) {
    const DType kept = mask->dtype() == DType::boolean ? DType::boolean : dtype;
    attention.mask = detail::broadcast(kName, astype(stream, *mask, kept), scores);
  }
  if (options.sinks) attention.sinks = astype(stream, *options.sinks, dtype);
  if (!detail::submit_to_vendor(stream, attention, result)) {
    detail::launch_attention(stream, attention, result);
  }
  return result;
}

}  // namespace ingot
