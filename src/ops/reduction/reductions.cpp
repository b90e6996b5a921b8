#include "ingot/ops/reductions.hpp"

#include <algorithm>
#include <limits>

#include "ingot/ops/creation.hpp"
#include "ingot/ops/views.hpp"
#include "ops/operation.hpp"
#include "ops/reduction/passes.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::fail;

struct Kind {
  std::string_view operation;
  detail::Reducer reducer;
  DType dtype;
  std::optional<Scalar> of_nothing = {};
};

std::vector<bool> marked_axes(std::string_view operation, const Axes& axes, std::size_t rank) {
  const auto& listed = axes.listed();
  std::vector<bool> marked(rank, !listed);
  if (!listed) return marked;
  for (const int named : *listed) {
    const std::size_t axis = detail::checked_axis(operation, named, rank);
    if (marked[axis]) {
      fail(ErrorKind::invalid_operation, "{}: axis {} is named twice", operation, axis);
    }
    marked[axis] = true;
  }
  return marked;
}

Array reduce(const Stream& stream, const Array& x, const Axes& axes, bool keepdims,
             const Kind& kind) {
  const std::vector<bool> is_reduced = marked_axes(kind.operation, axes, x.rank());
  std::vector<std::int64_t> lengths;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (is_reduced[axis] && x.shape()[axis] == 0 && !kind.of_nothing) {
      fail(ErrorKind::invalid_shape,
           "{}: expected at least one element, but axis {} of {} is empty", kind.operation, axis,
           to_string(x.shape()));
    }
    if (!is_reduced[axis] || keepdims) lengths.push_back(is_reduced[axis] ? 1 : x.shape()[axis]);
  }
  if (x.empty()) return full(stream, lengths, kind.of_nothing.value_or(0), kind.dtype);
  Array result = empty(stream, lengths, kind.dtype);
  detail::run_reduction(stream, kind.reducer, x, is_reduced, result);
  return result;
}

DType total_dtype(DType dtype) {
  if (is_float(dtype) || size_of(dtype) >= 4) return dtype;
  return dtype == DType::uint8 || dtype == DType::uint16 ? DType::uint32 : DType::int32;
}

std::size_t widened_bytes(const Array& x) { return std::max<std::size_t>(size_of(x.dtype()), 4); }

Array extreme_index(std::string_view operation, std::string_view reducer, const Stream& stream,
                    const Array& x, int axis, bool keepdims) {
  const std::int64_t length = x.shape()[detail::checked_axis(operation, axis, x.rank())];
  if (length - 1 > std::numeric_limits<std::uint32_t>::max()) {
    fail(ErrorKind::invalid_shape, "{}: a uint32 indexes at most 2^32 elements, not {}", operation,
         length);
  }
  return reduce(stream, x, axis, keepdims,
                {operation, {reducer, 2 * widened_bytes(x)}, DType::uint32});
}

}  // namespace

Array sum(const Stream& stream, const Array& x, const Axes& axes, bool keepdims) {
  INGOT_OPERATION(sum, x, axes, keepdims);
  return reduce(stream, x, axes, keepdims,
                {"sum", {"Sum", widened_bytes(x)}, total_dtype(x.dtype()), 0});
}

Array prod(const Stream& stream, const Array& x, const Axes& axes, bool keepdims) {
  INGOT_OPERATION(prod, x, axes, keepdims);
  return reduce(stream, x, axes, keepdims,
                {"prod", {"Product", widened_bytes(x)}, total_dtype(x.dtype()), 1});
}

Array mean(const Stream& stream, const Array& x, const Axes& axes, bool keepdims) {
  INGOT_OPERATION(mean, x, axes, keepdims);
  return reduce(stream, x, axes, keepdims,
                {"mean",
                 {"Mean", 4},
                 detail::at_least_float(x.dtype()),
                 std::numeric_limits<double>::quiet_NaN()});
}

Array all(const Stream& stream, const Array& x, const Axes& axes, bool keepdims) {
  INGOT_OPERATION(all, x, axes, keepdims);
  return reduce(stream, x, axes, keepdims, {"all", {"All", 4}, DType::boolean, 1});
}

Array any(const Stream& stream, const Array& x, const Axes& axes, bool keepdims) {
  INGOT_OPERATION(any, x, axes, keepdims);
  return reduce(stream, x, axes, keepdims, {"any", {"Any", 4}, DType::boolean, 0});
}

Array max(const Stream& stream, const Array& x, const Axes& axes, bool keepdims) {
  INGOT_OPERATION(max, x, axes, keepdims);
  return reduce(stream, x, axes, keepdims, {"max", {"Max", widened_bytes(x)}, x.dtype()});
}

Array min(const Stream& stream, const Array& x, const Axes& axes, bool keepdims) {
  INGOT_OPERATION(min, x, axes, keepdims);
  return reduce(stream, x, axes, keepdims, {"min", {"Min", widened_bytes(x)}, x.dtype()});
}

Array logsumexp(const Stream& stream, const Array& x, const Axes& axes, bool keepdims) {
  INGOT_OPERATION(logsumexp, x, axes, keepdims);
  return reduce(stream, x, axes, keepdims,
                {"logsumexp", {"LogSumExp", 8}, detail::at_least_float(x.dtype())});
}

Array argmax(const Stream& stream, const Array& x, int axis, bool keepdims) {
  INGOT_OPERATION(argmax, x, axis, keepdims);
  return extreme_index("argmax", "ArgMax", stream, x, axis, keepdims);
}

Array argmax(const Stream& stream, const Array& x) {
  INGOT_OPERATION(argmax, x);
  return extreme_index("argmax", "ArgMax", stream, reshape(stream, x, {x.size()}), 0, false);
}

Array argmin(const Stream& stream, const Array& x, int axis, bool keepdims) {
  INGOT_OPERATION(argmin, x, axis, keepdims);
  return extreme_index("argmin", "ArgMin", stream, x, axis, keepdims);
}

Array argmin(const Stream& stream, const Array& x) {
  INGOT_OPERATION(argmin, x);
  return extreme_index("argmin", "ArgMin", stream, reshape(stream, x, {x.size()}), 0, false);
}

}  // namespace ingot
