#include "ingot/ops/joining.hpp"

#include <vector>

#include "ingot/ops/views.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/operation.hpp"
#include "runtime/array_state.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::checked_axis;
using detail::fail;
using Lengths = std::vector<std::int64_t>;

Lengths lengths_of(const Array& array) {
  return {array.shape().lengths().begin(), array.shape().lengths().end()};
}

Array join(std::string_view operation, const Stream& stream, List<Array> arrays, int along) {
  if (arrays.empty()) fail(ErrorKind::invalid_operation, "{}: there are no arrays", operation);
  const std::size_t axis = checked_axis(operation, along, arrays[0].rank());
  Lengths lengths = lengths_of(arrays[0]);
  lengths[axis] = 0;
  DType dtype = arrays[0].dtype();
  for (const Array& array : arrays) {
    Lengths others = lengths_of(array);
    if (others.size() == lengths.size()) others[axis] = lengths[axis];
    if (others != lengths) {
      fail(ErrorKind::invalid_shape, "{}: shapes {} and {} differ on an axis other than {}",
           operation, to_string(arrays[0].shape()), to_string(array.shape()), along);
    }
    if (__builtin_add_overflow(lengths[axis], array.shape()[axis], &lengths[axis])) {
      fail(ErrorKind::invalid_shape, "{}: the result is too long to count", operation);
    }
    dtype = promote(dtype, array.dtype());
  }
  Array result = empty(stream, lengths, dtype);
  Lengths starts(lengths.size());
  for (const Array& array : arrays) {
    lengths[axis] = starts[axis] + array.shape()[axis];
    detail::store(stream, operation, slice(stream, result, starts, lengths), array);
    starts[axis] = lengths[axis];
  }
  return result;
}

bool may_overlap(const Stream& stream, const Array& a, const Array& b) {
  // Which of a compiled function's inputs share memory may change from call to call.
  if (detail::tracer_of(stream) != nullptr) return true;
  const detail::ArrayState& first = detail::state_of(a);
  const detail::ArrayState& second = detail::state_of(b);
  const std::uint64_t one = a.buffer().device_address();
  const std::uint64_t other = b.buffer().device_address();
  return one + first.begin < other + second.end && other + second.begin < one + first.end;
}

}  // namespace

Array concatenate(const Stream& stream, List<Array> arrays, int axis) {
  INGOT_OPERATION(concatenate, arrays, axis);
  return join("concatenate", stream, arrays, axis);
}

Array stack(const Stream& stream, List<Array> arrays, int axis) {
  INGOT_OPERATION(stack, arrays, axis);
  std::vector<Array> expanded;
  for (const Array& array : arrays) {
    checked_axis("stack", axis, array.rank() + 1);
    if (array.shape() != arrays[0].shape()) {
      fail(ErrorKind::invalid_shape, "stack: shapes {} and {} differ", to_string(arrays[0].shape()),
           to_string(array.shape()));
    }
    expanded.push_back(expand_dims(stream, array, axis));
  }
  return join("stack", stream, expanded, axis);
}

Array repeat(const Stream& stream, const Array& x, std::int64_t count, int axis) {
  INGOT_OPERATION(repeat, x, count, axis);
  const auto place = static_cast<int>(checked_axis("repeat", axis, x.rank()));
  if (count < 1) fail(ErrorKind::invalid_operation, "repeat: the count {} is not positive", count);
  Lengths lengths = lengths_of(x);
  lengths.insert(lengths.begin() + place + 1, count);
  const Array copies = broadcast_to(stream, expand_dims(stream, x, place + 1), lengths);
  return flatten(stream, detail::copy_as(stream, copies, x.dtype()), place, place + 1);
}

Array slice_update(const Stream& stream, const Array& x, const Array& update,
                   List<std::int64_t> starts, List<std::int64_t> stops) {
  INGOT_OPERATION(slice_update, x, update, starts, stops);
  const Array values =
      detail::broadcast("slice_update", update, slice(stream, x, starts, stops).shape());
  Array result = detail::copy_as(stream, x, x.dtype());
  detail::store(stream, "slice_update", slice(stream, result, starts, stops), values);
  return result;
}

Array assign(const Stream& stream, const Array& destination, const Array& source) {
  INGOT_OPERATION(assign, destination, source);
  if (detail::state_of(destination).broadcast) {
    fail(ErrorKind::invalid_operation, "assign: the destination, of shape {}, is a broadcast view",
         to_string(destination.shape()));
  }
  detail::broadcast("assign", source, destination.shape());
  const bool overlaps = may_overlap(stream, destination, source);
  detail::store(stream, "assign", destination,
                overlaps ? detail::copy_as(stream, source, source.dtype()) : source);
  return destination;
}

}  // namespace ingot
