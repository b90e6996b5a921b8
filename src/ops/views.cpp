#include "ingot/ops/views.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "ops/elementwise/expression.hpp"
#include "ops/operation.hpp"
#include "ops/reshaping.hpp"
#include "ops/walk.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::checked_axis;
using detail::fail;

/// The parts of a view, to be edited.
struct View {
  explicit View(const Array& array)
      : base(array),
        dtype(array.dtype()),
        lengths(array.shape().lengths().begin(), array.shape().lengths().end()),
        strides(array.strides().begin(), array.strides().end()),
        offset(array.byte_offset()) {}

  [[nodiscard]] Array finish() const {
    return Array::strided(base.buffer(), dtype, lengths, strides, offset);
  }

  const Array& base;
  DType dtype;
  std::vector<std::int64_t> lengths;
  std::vector<std::int64_t> strides;
  std::size_t offset;
};

struct Range {
  std::int64_t first;
  std::int64_t count;
};

Range python_range(std::int64_t start, std::int64_t stop, std::int64_t step, std::int64_t length) {
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const auto bounded = [&](std::int64_t index) {
    return std::clamp(index < 0 ? index + length : index, lowest, length + lowest);
  };
  const std::int64_t span = bounded(stop) - bounded(start);
  if (span == 0 || (span > 0) != (step > 0)) return {0, 0};
  return {bounded(start), (span - (step > 0 ? 1 : -1)) / step + 1};
}

bool can_reinterpret(const Array& x, std::size_t bytes) {
  const auto old_bytes = static_cast<std::int64_t>(size_of(x.dtype()));
  const std::size_t last = x.rank() - 1;
  if (x.empty() || (x.shape()[last] != 1 && x.strides()[last] != 1)) return false;
  for (std::size_t axis = 0; axis < last; ++axis) {
    if (x.shape()[axis] != 1 && x.strides()[axis] * old_bytes % bytes != 0) return false;
  }
  return detail::is_aligned(x, bytes) && x.byte_offset() % bytes == 0;
}

}  // namespace

std::optional<Array> detail::reshaped_view(const Array& x, const Shape& shape) {
  if (x.is_contiguous()) return Array(x.buffer(), x.dtype(), shape, x.byte_offset());
  // Each run of the old view must be covered by whole axes of the new one.
  const Walk runs(x.shape().lengths(), {x.strides()});
  std::vector<std::int64_t> strides(shape.rank());
  std::size_t run = runs.rank() - 1;
  std::int64_t covered = 1;
  for (std::size_t axis = shape.rank(); axis-- > 0;) {
    if (covered == runs.length(run) && run > 0) {
      --run;
      covered = 1;
    }
    strides[axis] = runs.stride(run, 0) * covered;
    covered *= shape[axis];
    if (runs.length(run) % covered != 0) return std::nullopt;
  }
  return Array::strided(x.buffer(), x.dtype(), shape, strides, x.byte_offset());
}

Array reshape(const Stream& stream, const Array& x, const Shape& shape) {
  INGOT_VIEW_OPERATION(reshape, x, shape);
  if (shape.elements() != x.size()) {
    fail(ErrorKind::invalid_shape, "reshape: {} has {} elements, but {} has {}",
         to_string(x.shape()), x.size(), to_string(shape), shape.elements());
  }
  if (std::optional<Array> view = detail::reshaped_view(x, shape)) return *view;
  return {contiguous(stream, x).buffer(), x.dtype(), shape};
}

Array flatten(const Stream& stream, const Array& x, int first, int last) {
  INGOT_VIEW_OPERATION(flatten, x, first, last);
  std::vector<std::int64_t> lengths =
      x.rank() == 0 ? std::vector<std::int64_t>{1} : View(x).lengths;
  const auto begin = lengths.begin() + checked_axis("flatten", first, lengths.size());
  const auto end = lengths.begin() + checked_axis("flatten", last, lengths.size()) + 1;
  if (begin >= end) {
    fail(ErrorKind::invalid_operation, "flatten: axis {} comes after axis {}", first, last);
  }
  *begin = static_cast<std::int64_t>(Shape(std::vector(begin, end)).elements());
  lengths.erase(begin + 1, end);
  return reshape(stream, x, lengths);
}

Array transpose(const Stream& stream, const Array& x, List<int> axes) {
  INGOT_VIEW_OPERATION(transpose, x, axes);
  std::vector<int> all(x.rank());
  std::iota(all.begin(), all.end(), 0);
  if (!std::ranges::is_permutation(axes, all)) {
    fail(ErrorKind::invalid_operation, "transpose: [{}] is not a permutation of the {} axes of {}",
         fmt::format("{}", fmt::join(axes, ", ")), x.rank(), to_string(x.shape()));
  }
  View view(x);
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    view.lengths[axis] = x.shape()[axes[axis]];
    view.strides[axis] = x.strides()[axes[axis]];
  }
  return view.finish();
}

Array transpose(const Stream& stream, const Array& x) {
  INGOT_VIEW_OPERATION(transpose, x);
  View view(x);
  std::ranges::reverse(view.lengths);
  std::ranges::reverse(view.strides);
  return view.finish();
}

Array swap_axes(const Stream& stream, const Array& x, int first, int second) {
  INGOT_VIEW_OPERATION(swap_axes, x, first, second);
  const std::size_t a = checked_axis("swap_axes", first, x.rank());
  const std::size_t b = checked_axis("swap_axes", second, x.rank());
  View view(x);
  std::swap(view.lengths[a], view.lengths[b]);
  std::swap(view.strides[a], view.strides[b]);
  return view.finish();
}

Array expand_dims(const Stream& stream, const Array& x, int axis) {
  INGOT_VIEW_OPERATION(expand_dims, x, axis);
  const std::size_t place = checked_axis("expand_dims", axis, x.rank() + 1);
  View view(x);
  // Kernels may be given any stride, so a contiguous array keeps row-major ones.
  view.strides.insert(view.strides.begin() + place,
                      place < x.rank() ? x.strides()[place] * x.shape()[place] : 1);
  view.lengths.insert(view.lengths.begin() + place, 1);
  return view.finish();
}

Array squeeze_axis(const Stream& stream, const Array& x, int axis) {
  INGOT_VIEW_OPERATION(squeeze_axis, x, axis);
  const std::size_t place = checked_axis("squeeze_axis", axis, x.rank());
  if (x.shape()[place] != 1) {
    fail(ErrorKind::invalid_shape, "squeeze_axis: axis {} of {} does not have length 1", axis,
         to_string(x.shape()));
  }
  View view(x);
  view.lengths.erase(view.lengths.begin() + place);
  view.strides.erase(view.strides.begin() + place);
  return view.finish();
}

Array broadcast_to(const Stream& stream, const Array& x, const Shape& shape) {
  INGOT_VIEW_OPERATION(broadcast_to, x, shape);
  return detail::broadcast("broadcast_to", x, shape);
}

Array slice(const Stream& stream, const Array& x, List<std::int64_t> starts,
            List<std::int64_t> stops, List<std::int64_t> steps) {
  INGOT_VIEW_OPERATION(slice, x, starts, stops, steps);
  if (x.rank() == 0 || starts.size() != x.rank() || stops.size() != x.rank() ||
      (!steps.empty() && steps.size() != x.rank())) {
    fail(ErrorKind::invalid_operation,
         "slice: expected at least one axis, and bounds for each axis of {}, but there are {} "
         "starts, {} stops and {} steps",
         to_string(x.shape()), starts.size(), stops.size(), steps.size());
  }
  View view(x);
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t step = steps.empty() ? 1 : steps[axis];
    if (step == 0) fail(ErrorKind::invalid_operation, "slice: the step of axis {} is 0", axis);
    const auto [first, count] = python_range(starts[axis], stops[axis], step, x.shape()[axis]);
    view.offset += first * view.strides[axis] * size_of(x.dtype());
    view.lengths[axis] = count;
    if (count > 1) view.strides[axis] *= step;
  }
  if (std::ranges::count(view.lengths, 0) != 0) view.offset = x.byte_offset();
  return view.finish();
}

Array view_dtype(const Stream& stream, const Array& x, DType dtype) {
  INGOT_VIEW_OPERATION(view_dtype, x, dtype);
  const auto old_bytes = static_cast<std::int64_t>(size_of(x.dtype()));
  const auto new_bytes = static_cast<std::int64_t>(size_of(dtype));
  if (old_bytes == new_bytes) {
    return Array::strided(x.buffer(), dtype, x.shape(), x.strides(), x.byte_offset());
  }
  if (x.rank() == 0 || x.shape().lengths().back() * old_bytes % new_bytes != 0) {
    fail(ErrorKind::invalid_shape, "view_dtype: the last axis of {} {} is not a whole number of {}",
         to_string(x.dtype()), to_string(x.shape()), to_string(dtype));
  }
  const Array source = can_reinterpret(x, new_bytes) ? x : detail::copy_as(stream, x, x.dtype());
  View view(source);
  view.dtype = dtype;
  view.lengths.back() = view.lengths.back() * old_bytes / new_bytes;
  for (std::int64_t& stride : view.strides) stride = stride * old_bytes / new_bytes;
  view.strides.back() = 1;
  return view.finish();
}

Array contiguous(const Stream& stream, const Array& x) {
  INGOT_VIEW_OPERATION(contiguous, x);
  return x.is_contiguous() ? x : detail::copy_as(stream, x, x.dtype());
}

Array depends(const Stream& stream, const Array& x, List<Array> dependencies) {
  INGOT_VIEW_OPERATION(depends, x, dependencies);
  for (const Array& dependency : dependencies) {
    const detail::Operand read{&detail::state_of(dependency.buffer()), 0, detail::Effect::read};
    detail::submit(detail::state_of(stream), "depends", std::array{read},
                   [](backend::Queue& /*queue*/, detail::Addresses /*addresses*/) {});
  }
  return x;
}

}  // namespace ingot
