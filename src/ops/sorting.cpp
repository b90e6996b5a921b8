#include "ingot/ops/sorting.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>
#include <utility>

#include "ingot/ops/reductions.hpp"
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

/// Fewer elements do not fill a GPU for the many launches of a radix sort.
constexpr std::size_t kLeastDistributed = 1 << 20;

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

/// Launches the kernels of radix.metal, on a contiguous array.
class RowDistributor {
 public:
  RowDistributor(const Stream& stream, const Array& x, const Array& result, Wanted wanted)
      : stream_(stream), x_(x), result_(result), wanted_(wanted), rows_(describe_rows(x)) {
    constexpr std::size_t kPartsPerProcessor = 8;
    constexpr std::size_t kLargestTile = 4096;
    const std::size_t parts =
        divide_rounding_up(kPartsPerProcessor * detail::processor_count(stream), rows_.count);
    pass_.part_length = divide_rounding_up(rows_.length, parts * kLargestTile) * kLargestTile;
    pass_.parts = divide_rounding_up(rows_.length, pass_.part_length);
  }

  void sort() {
    Array values = x_;
    std::optional<Array> places;
    for (; pass_.byte + 1 < key_bytes(); ++pass_.byte) {
      const Array next_values = empty(stream_, x_.shape(), x_.dtype());
      std::optional<Array> next_places;
      if (wanted_ == Wanted::places) next_places = empty(stream_, x_.shape(), DType::uint32);
      distribute(values, {}, places, next_places, next_values);
      values = next_values;
      places = next_places;
    }
    distribute_to_result(values, {}, places);
  }

  void partition(std::uint32_t kth) {
    pass_.kth = kth;
    const Array histograms = zeros(stream_, {rows_.count, key_bytes(), kDigits}, DType::uint32);
    for (; pass_.byte < key_bytes(); ++pass_.byte) {
      launch(start("narrow_pivot", {bits()}, x_).buffer(histograms));
    }
    distribute_to_result(x_, histograms, {});
  }

 private:
  static constexpr std::size_t kDigits = 256;

  /// As in radix.metal.
  struct Pass {
    std::uint32_t parts;
    std::uint32_t byte;
    std::uint64_t part_length;
    std::uint64_t kth;
  };

  [[nodiscard]] std::size_t key_bytes() const { return size_of(x_.dtype()); }
  [[nodiscard]] detail::TemplateArgument bits() const { return detail::bits_type(key_bytes()); }

  Builtin start(std::string_view name, std::initializer_list<detail::TemplateArgument> templates,
                const Array& x) const {
    Builtin kernel(stream_, "radix.metal", name, templates);
    kernel.buffer(x).value(rows_).value(pass_);
    return kernel;
  }

  void launch(Builtin& kernel) const {
    kernel.launch(Threadgroups(pass_.parts, rows_.count), kThreads);
  }

  /// With `histograms` it partitions, and otherwise it sorts by one byte.
  void distribute(const Array& x, const std::optional<Array>& histograms,
                  const std::optional<Array>& old_places, const std::optional<Array>& places,
                  const std::optional<Array>& values) const {
    const bool partitions = histograms.has_value();
    const Array totals =
        empty(stream_, {rows_.count, (partitions ? 4 : kDigits) * pass_.parts}, DType::uint32);
    launch(start("count_classes", {bits(), partitions}, x).buffer(histograms).buffer(totals));
    const Array starts = cumulative_sum(stream_, totals, -1, {.inclusive = false});
    launch(start("distribute", {bits(), partitions}, x)
               .buffer(histograms)
               .buffer(starts)
               .buffer(old_places)
               .buffer(places)
               .buffer(values));
  }

  void distribute_to_result(const Array& x, const std::optional<Array>& histograms,
                            const std::optional<Array>& old_places) const {
    if (wanted_ == Wanted::places) return distribute(x, histograms, old_places, result_, {});
    distribute(x, histograms, {}, {}, result_);
  }

  const Stream& stream_;
  const Array& x_;
  const Array& result_;
  Wanted wanted_;
  Rows rows_;
  Pass pass_{};
};

/// With a `kth`, a row need only be partitioned there, which a sorted one is too.
Array sort_along(std::string_view operation, const Stream& stream, const Array& x, int axis,
                 Wanted wanted, std::optional<std::uint32_t> kth = {}) {
  const std::int64_t length = x.shape()[detail::checked_axis(operation, axis, x.rank())];
  if (length > std::numeric_limits<std::uint32_t>::max()) {
    fail(ErrorKind::integer_overflow, "{}: a row must have fewer than 2^32 elements, not {}",
         operation, length);
  }
  const DType dtype = wanted == Wanted::places ? DType::uint32 : x.dtype();
  if (x.empty()) return empty(stream, x.shape(), dtype);
  const Array rows = contiguous(stream, swap_axes(stream, x, axis, -1));
  const Array result = empty(stream, rows.shape(), dtype);
  // Merging takes fewer launches for short rows, and fewer passes over memory.
  const bool is_long =
      detail::strengths_of(stream).many_threads && std::cmp_greater(length, 8 * kTile);
  if (is_long && kth) {
    RowDistributor(stream, rows, result, wanted).partition(*kth);
  } else if (is_long && x.size() >= kLeastDistributed) {
    RowDistributor(stream, rows, result, wanted).sort();
  } else {
    RowSorter(stream, rows, result, wanted).merge_sort();
  }
  return contiguous(stream, swap_axes(stream, result, axis, -1));
}

Array partition_along(std::string_view operation, const Stream& stream, const Array& x,
                      std::int64_t kth, int axis, Wanted wanted) {
  const std::int64_t length = x.shape()[detail::checked_axis(operation, axis, x.rank())];
  if (kth < -length || kth >= length) {
    fail(ErrorKind::invalid_operation, "{}: kth is {}, but the axis has length {}", operation, kth,
         length);
  }
  return sort_along(operation, stream, x, axis, wanted, kth < 0 ? kth + length : kth);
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
