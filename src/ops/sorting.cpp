#include "ingot/ops/sorting.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>

#include "ingot/ops/views.hpp"
#include "ops/bits.hpp"
#include "ops/builtin.hpp"
#include "ops/operation.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::Builtin;
using detail::divide_rounding_up;
using detail::fail;

// As in merge_sort.metal.
constexpr std::size_t kThreads = 256;
constexpr std::size_t kTile = 2048;

enum class Wanted : std::uint8_t { values, places };

/// As in sort_keys.h.
struct Rows {
  std::uint64_t count;
  std::uint64_t length;
  std::uint64_t sign;
  std::uint64_t infinity;
};

struct ItemType {
  std::string_view name;
  std::size_t words;
};

Rows describe_rows(const Array& x) {
  const DType dtype = x.dtype();
  const auto length = static_cast<std::uint64_t>(x.shape().lengths().back());
  Rows rows{x.size() / length, length, 0, 0};
  if (is_float(dtype) || detail::is_signed_integer(dtype)) {
    rows.sign = std::uint64_t{1} << (8 * size_of(dtype) - 1);
  }
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  if (dtype == DType::float16) rows.infinity = Float16(kInfinity).bits;
  if (dtype == DType::bfloat16) rows.infinity = BFloat16(kInfinity).bits;
  if (dtype == DType::float32) rows.infinity = std::bit_cast<std::uint32_t>(kInfinity);
  return rows;
}

ItemType smallest_item(DType dtype, std::size_t length) {
  if (size_of(dtype) == 8) return {"LongItem", 3};
  if (size_of(dtype) == 4 || length > 0xffff) return {"Packed<ulong>", 2};
  return {"Packed<uint>", 1};
}

/// Sorts along the last axis of a contiguous array that has elements.
class RowSorter {
 public:
  RowSorter(const Stream& stream, const Array& x, const Array& result, Wanted wanted)
      : stream_(stream),
        x_(x),
        rows_(describe_rows(x)),
        item_(smallest_item(x.dtype(), rows_.length)),
        tiles_per_row_(divide_rounding_up(rows_.length, kTile)) {
    (wanted == Wanted::places ? places_ : values_) = result;
  }

  void merge_sort() const {
    const std::size_t segment = std::min<std::size_t>(std::bit_ceil(rows_.length), kTile);
    const Threadgroups grid(tiles_per_row_, divide_rounding_up(rows_.count, kTile / segment));
    std::optional<Array> runs = scratch_unless_sorted(1);
    start("sort_tiles", runs).value(std::countr_zero(segment)).launch(grid, kThreads);
    for (std::uint32_t run_tiles = 1; runs; run_tiles *= 2) {
      std::optional<Array> merged = scratch_unless_sorted(2 * run_tiles);
      start("merge_runs", merged).buffer(runs).value(run_tiles).launch(grid, kThreads);
      runs = std::move(merged);
    }
  }

 private:
  [[nodiscard]] std::optional<Array> scratch_unless_sorted(std::uint32_t run_tiles) const {
    if (run_tiles >= tiles_per_row_) return std::nullopt;
    return empty(stream_, {rows_.count, tiles_per_row_ * kTile, item_.words}, DType::uint32);
  }

  [[nodiscard]] Builtin start(std::string_view name, const std::optional<Array>& items) const {
    Builtin kernel(stream_, "merge_sort.metal", name,
                   {detail::bits_type(size_of(x_.dtype())), item_.name});
    kernel.buffer(x_).buffer(places_).buffer(values_).buffer(items);
    kernel.value(rows_).value(tiles_per_row_);
    return kernel;
  }

  const Stream& stream_;
  const Array& x_;
  std::optional<Array> places_;
  std::optional<Array> values_;
  Rows rows_;
  ItemType item_;
  std::uint32_t tiles_per_row_;
};

Array sort_along(std::string_view operation, const Stream& stream, const Array& x, int axis,
                 Wanted wanted) {
  const std::int64_t length = x.shape()[detail::checked_axis(operation, axis, x.rank())];
  if (length > std::numeric_limits<std::uint32_t>::max()) {
    fail(ErrorKind::integer_overflow, "{}: a row must have fewer than 2^32 elements, not {}",
         operation, length);
  }
  const DType dtype = wanted == Wanted::places ? DType::uint32 : x.dtype();
  if (x.empty()) return empty(stream, x.shape(), dtype);
  const Array rows = contiguous(stream, swap_axes(stream, x, axis, -1));
  const Array result = empty(stream, rows.shape(), dtype);
  RowSorter(stream, rows, result, wanted).merge_sort();
  return contiguous(stream, swap_axes(stream, result, axis, -1));
}

/// A sorted row is partitioned at every place.
Array partition_along(std::string_view operation, const Stream& stream, const Array& x,
                      std::int64_t kth, int axis, Wanted wanted) {
  const std::int64_t length = x.shape()[detail::checked_axis(operation, axis, x.rank())];
  if (kth < -length || kth >= length) {
    fail(ErrorKind::invalid_operation, "{}: kth is {}, but the axis has length {}", operation, kth,
         length);
  }
  return sort_along(operation, stream, x, axis, wanted);
}

}  // namespace

Array sort(const Stream& stream, const Array& x, int axis) {
  INGOT_OPERATION(sort, x, axis);
  return sort_along("sort", stream, x, axis, Wanted::values);
}

Array argsort(const Stream& stream, const Array& x, int axis) {
  INGOT_OPERATION(argsort, x, axis);
  return sort_along("argsort", stream, x, axis, Wanted::places);
}

Array partition(const Stream& stream, const Array& x, std::int64_t kth, int axis) {
  INGOT_OPERATION(partition, x, kth, axis);
  return partition_along("partition", stream, x, kth, axis, Wanted::values);
}

Array argpartition(const Stream& stream, const Array& x, std::int64_t kth, int axis) {
  INGOT_OPERATION(argpartition, x, kth, axis);
  return partition_along("argpartition", stream, x, kth, axis, Wanted::places);
}

}  // namespace ingot
