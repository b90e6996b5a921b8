#include <algorithm>
#include <string_view>
#include <vector>

#include "ingot/ndarray.hpp"
#include "ingot/ops/joining.hpp"
#include "ingot/ops/matmul.hpp"
#include "ingot/ops/views.hpp"
#include "ndarray/lengths.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/matmul/product.hpp"
#include "ops/operation.hpp"
#include "runtime/array_state.hpp"
#include "runtime/storage.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::fail;
using detail::lengths_text;

constexpr std::string_view kName = "NDArrayMatrixMultiplication";

/// Checks the sources.
NDArrayDescriptor result_of(const Stream& stream, List<NDArray> sources, std::size_t count) {
  if (sources.size() != count) {
    fail(ErrorKind::arity, "{}: expected {} sources, not {}", kName, count, sources.size());
  }
  const NDArray& a = sources[0];
  const NDArray& b = sources[1];
  if (a.length(0) != b.length(1)) {
    fail(ErrorKind::invalid_shape, "{}: expected lengths [K, M] and [N, K], not {} and {}", kName,
         lengths_text(a.array().shape()), lengths_text(b.array().shape()));
  }
  DType dtype = a.dtype();
  std::vector<std::int64_t> lengths = {b.length(0), a.length(1)};
  for (std::size_t i = 0; i < count; ++i) {
    const NDArray& source = sources[i];
    detail::check_device(kName, stream, source.array());
    dtype = promote(dtype, source.dtype());
    lengths.resize(std::max(lengths.size(), source.rank()), 1);
    for (std::size_t dimension = i < 2 ? 2 : 0; dimension < source.rank(); ++dimension) {
      const std::int64_t length = source.length(dimension);
      if (dimension >= 2 && lengths[dimension] == 1) lengths[dimension] = length;
      if (length == 1 || length == lengths[dimension]) continue;
      fail(ErrorKind::invalid_shape, "{}: expected length 1 or {} in dimension {} of {}, not {}",
           kName, lengths[dimension], dimension, "ABC"[i], length);
    }
  }
  detail::check_float(kName, "the result", dtype);
  return {dtype, lengths};
}

/// Adds slow axes of length 1.
Array with_rank(const Stream& stream, const NDArray& x, std::size_t rank) {
  Array result = x.array();
  while (result.rank() < rank) result = expand_dims(stream, result, 0);
  return result;
}

/// Whether the kernels may write the destination while they read the terms. In a trace, which
/// inputs share memory may change from call to call.
bool can_write_directly(const Stream& stream, const Array& out, const detail::ProductTerms& terms) {
  const auto is_apart = [&](const Array& x) {
    return !detail::state_of(x.buffer()).overlaps(detail::state_of(out.buffer()));
  };
  return detail::tracer_of(stream) == nullptr && !detail::state_of(out).broadcast &&
         is_apart(terms.a) && is_apart(terms.b) &&
         (!terms.c || is_apart(*terms.c) || detail::is_same_view(*terms.c, out));
}

}  // namespace

NDArrayMatrixMultiplication::NDArrayMatrixMultiplication(std::size_t source_count)
    : source_count_(source_count) {
  if (source_count != 2 && source_count != 3) {
    fail(ErrorKind::arity, "{}: expected 2 or 3 sources, not {}", kName, source_count);
  }
}

NDArray NDArrayMatrixMultiplication::encode(const Stream& stream, List<NDArray> sources) const {
  const NDArrayDescriptor descriptor = result_of(stream, sources, source_count_);
  const Array bytes =
      empty(stream, {std::max<std::size_t>(descriptor.buffer_size(), 1)}, DType::uint8);
  NDArray result(bytes.buffer(), 0, descriptor);
  encode(stream, sources, result);
  return result;
}

void NDArrayMatrixMultiplication::encode(const Stream& stream, List<NDArray> sources,
                                         const NDArray& destination) const {
  const NDArrayDescriptor result = result_of(stream, sources, source_count_);
  detail::check_device(kName, stream, destination.array());
  const std::size_t rank = std::max(result.rank(), destination.rank());
  for (std::size_t dimension = 0; dimension < rank; ++dimension) {
    if (destination.length(dimension) == result.length(dimension)) continue;
    fail(ErrorKind::invalid_shape, "{}: expected a destination of lengths {}, not {}", kName,
         to_string(Shape(result.lengths())), lengths_text(destination.array().shape()));
  }

  const Array out = with_rank(stream, destination, rank);
  detail::ProductTerms terms{.a = with_rank(stream, sources[0], rank),
                             .b = with_rank(stream, sources[1], rank),
                             .alpha = static_cast<float>(alpha_),
                             .beta = static_cast<float>(beta_)};
  if (source_count_ == 3 && terms.beta != 0) {
    terms.c = broadcast_to(stream, sources[2].array(), out.shape());
  }
  if (out.dtype() == result.dtype() && can_write_directly(stream, out, terms)) {
    return detail::multiply_into(stream, out, terms);
  }

  // C may have the longest batch, and it has a say in the dtype even when it is not read.
  std::vector<std::int64_t> lengths(out.shape().lengths().begin(), out.shape().lengths().end());
  lengths.back() = sources[0].length(0);
  const Array c = terms.c ? *terms.c : empty(stream, {}, result.dtype());
  assign(stream, out,
         addmm(stream, c, broadcast_to(stream, terms.a, lengths), terms.b, terms.alpha,
               terms.c ? terms.beta : 0));
}

}  // namespace ingot
