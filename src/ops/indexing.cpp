#include "ingot/ops/indexing.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "ingot/ops/views.hpp"
#include "kernels/geometry.hpp"
#include "ops/bits.hpp"
#include "ops/builtin.hpp"
#include "ops/operation.hpp"
#include "ops/walk.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::Builtin;
using detail::fail;
using detail::Walk;
using Lengths = std::vector<std::int64_t>;

constexpr std::size_t kMost32Bit = std::numeric_limits<std::int32_t>::max();

struct IndexedAxis {
  std::int64_t length;
  std::int64_t stride;
};

/// For each axis of the result, its length and how far a step moves in the source and the indices.
struct Gather {
  IndexedAxis axis;
  Lengths lengths;
  Lengths source_strides;
  Lengths index_strides;

  [[nodiscard]] Walk walk() const { return {lengths, {source_strides, index_strides}}; }
};

std::string_view row_kind(const Walk& walk, const IndexedAxis& axis) {
  const std::int64_t in_source = walk.stride(walk.rank() - 1, 0);
  const std::int64_t in_indices = walk.stride(walk.rank() - 1, 1);
  if (in_source == 1 && in_indices == 0) return "Row::whole";
  return in_source == 0 && in_indices == 1 && axis.stride == 1 ? "Row::picked" : "Row::strided";
}

/// Restates the gather in words of twice the size, if its rows consist of such words.
bool pair_up(Gather& gather) {
  if (gather.lengths.empty() || gather.lengths.back() % 2 != 0 || gather.axis.stride % 2 != 0 ||
      gather.source_strides.back() != 1 || gather.index_strides.back() != 0) {
    return false;
  }
  const auto outer = std::span(gather.source_strides).first(gather.lengths.size() - 1);
  if (std::ranges::any_of(outer, [](std::int64_t stride) { return stride % 2 != 0; })) return false;
  for (std::int64_t& stride : outer) stride /= 2;
  gather.axis.stride /= 2;
  gather.lengths.back() /= 2;
  return true;
}

Array run(std::string_view operation, const Stream& stream, const Array& x, const Array& indices,
          Gather gather) {
  detail::check_integer(operation, "the indices", indices.dtype());
  Array result = empty(stream, gather.lengths, x.dtype());
  if (result.empty()) return result;
  if (gather.axis.length == 0) {
    fail(ErrorKind::invalid_operation, "{}: the indexed axis of shape {} is empty", operation,
         to_string(x.shape()));
  }

  // A GPU reaches its bandwidth only with 16 bytes for each thread.
  const std::size_t widest = detail::strengths_of(stream).wide_accesses ? 16 : 8;
  std::size_t word_bytes = size_of(x.dtype());
  while (word_bytes < widest && detail::is_aligned(x, 2 * word_bytes) && pair_up(gather)) {
    word_bytes *= 2;
  }
  const std::string_view word = detail::bits_type(word_bytes);
  const std::size_t count = result.buffer().size() / word_bytes;
  const Walk walk = gather.walk();
  const auto bind = [&](Builtin& kernel) {
    kernel.buffer(x).buffer(indices).buffer(result).value(gather.axis).bytes(walk.bytes());
  };

  const auto columns = static_cast<std::size_t>(walk.length(walk.rank() - 1));
  if (!detail::strengths_of(stream).many_threads && columns >= 16 && count <= kMost32Bit) {
    constexpr std::size_t kThreads = 32;
    Builtin kernel(stream, "gather.metal", "gather_rows",
                   {word, indices.dtype(), walk.rank(), row_kind(walk, gather.axis)});
    bind(kernel);
    kernel.launch(Threadgroups(detail::divide_rounding_up(columns, kThreads), count / columns),
                  kThreads);
  } else {
    Builtin kernel(stream, "gather.metal", "gather",
                   {word, indices.dtype(), walk.rank(), count <= kMost32Bit ? "uint" : "ulong"});
    bind(kernel);
    kernel.value(count).launch(detail::linear_grid(count), detail::kLinearThreadgroup);
  }
  return result;
}

}  // namespace

Array take(const Stream& stream, const Array& x, const Array& indices, int axis) {
  INGOT_OPERATION(take, x, indices, axis);
  const std::size_t indexed = detail::checked_axis("take", axis, x.rank());
  Gather gather{{x.shape()[indexed], x.strides()[indexed]}, {}, {}, {}};
  const auto add_axes = [&](const Array& array, std::size_t first, std::size_t end,
                            bool is_source) {
    for (std::size_t i = first; i < end; ++i) {
      gather.lengths.push_back(array.shape()[i]);
      gather.source_strides.push_back(is_source ? array.strides()[i] : 0);
      gather.index_strides.push_back(is_source ? 0 : array.strides()[i]);
    }
  };
  add_axes(x, 0, indexed, true);
  add_axes(indices, 0, indices.rank(), false);
  add_axes(x, indexed + 1, x.rank(), true);
  return run("take", stream, x, indices, std::move(gather));
}

Array take(const Stream& stream, const Array& x, const Array& indices) {
  INGOT_OPERATION(take, x, indices);
  return take(stream, reshape(stream, x, {x.size()}), indices, 0);
}

Array take_along_axis(const Stream& stream, const Array& x, const Array& indices, int axis) {
  INGOT_OPERATION(take_along_axis, x, indices, axis);
  const std::size_t indexed = detail::checked_axis("take_along_axis", axis, x.rank());
  if (indices.rank() != x.rank()) {
    fail(ErrorKind::invalid_shape, "take_along_axis: the indices need rank {}, but have shape {}",
         x.rank(), to_string(indices.shape()));
  }
  Gather gather{{x.shape()[indexed], x.strides()[indexed]}, {}, {}, {}};
  for (std::size_t i = 0; i < x.rank(); ++i) {
    const std::int64_t in_source = i == indexed ? 1 : x.shape()[i];
    const std::int64_t in_indices = indices.shape()[i];
    if (in_source != in_indices && in_source != 1 && in_indices != 1) {
      fail(ErrorKind::invalid_shape,
           "take_along_axis: shapes {} and {} do not broadcast on axis {}", to_string(x.shape()),
           to_string(indices.shape()), i);
    }
    gather.lengths.push_back(in_source == 1 ? in_indices : in_source);
    gather.source_strides.push_back(in_source == 1 ? 0 : x.strides()[i]);
    gather.index_strides.push_back(in_indices == 1 ? 0 : indices.strides()[i]);
  }
  return run("take_along_axis", stream, x, indices, std::move(gather));
}

}  // namespace ingot
