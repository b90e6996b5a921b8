// A long axis is scanned in three steps: sum its parts, scan those sums, then scan each part from
// its sum. Unlike a single pass that looks back at its neighbours, that is deterministic.
#include <algorithm>
#include <optional>

#include "ingot/ops/reductions.hpp"
#include "ingot/ops/views.hpp"
#include "kernels/geometry.hpp"
#include "ops/operation.hpp"
#include "ops/reduction/team.hpp"
#include "ops/walk.hpp"

namespace ingot {
namespace {

using detail::divide_rounding_up;
using detail::kLanes;

/// As in scan.metal.
struct Scan {
  std::uint64_t outer = 1;
  std::uint64_t length = 1;
  std::uint64_t inner = 1;
  std::uint64_t parts = 1;
  std::uint64_t part_length = 1;
  std::uint64_t inclusive = 0;

  [[nodiscard]] bool has_rows() const { return inner == 1 && length >= kLanes / 2; }
};

/// Cutting costs a second read, so it is done only to occupy the device or to bound the rounding.
std::size_t part_length(const Stream& stream, const Scan& scan) {
  constexpr std::size_t kCpuThreads = 64 * kLanes;
  constexpr std::size_t kFewestSteps = 64;
  constexpr std::size_t kMostSteps = 4096;
  const std::size_t wanted =
      detail::strengths_of(stream).many_threads ? detail::kGpuThreads : kCpuThreads;
  const std::size_t lanes = scan.has_rows() ? kLanes : 1;
  const std::size_t threads = scan.outer * scan.inner * lanes;
  // A few parts would not make up for the second read.
  const std::size_t parts = threads * 8 > wanted ? 1 : wanted / threads;
  const std::size_t steps = divide_rounding_up(scan.length, parts * lanes);
  return std::clamp(detail::round_up(steps, kFewestSteps), kFewestSteps, kMostSteps) * lanes;
}

/// Both arrays are contiguous.
void run_scan(const Stream& stream, const Array& x, const Array& y, Scan scan, bool reverse) {
  scan.part_length = part_length(stream, scan);
  scan.parts = divide_rounding_up(scan.length, scan.part_length);
  const std::size_t tasks = scan.outer * scan.parts * scan.inner;
  const auto launch = [&](const std::optional<Array>& totals, const std::optional<Array>& carries) {
    const auto bind = [&](detail::Builtin& kernel) -> detail::Builtin& {
      return kernel.buffer(x).buffer(y).buffer(totals).buffer(carries).value(scan);
    };
    if (!scan.has_rows()) {
      detail::Builtin kernel(stream, "scan.metal", "scan_columns", {x.dtype(), y.dtype(), reverse});
      return bind(kernel).launch(detail::linear_grid(tasks), detail::kLinearThreadgroup);
    }
    const bool few_threads = !detail::strengths_of(stream).many_threads;
    const std::size_t width = std::min<std::size_t>(16 / size_of(y.dtype()), 8);
    const bool chunked = !few_threads && scan.length % width == 0 && detail::is_aligned(x, 16);
    const detail::TeamGrid grid = detail::team_grid(stream, tasks, kLanes);
    detail::Builtin kernel(stream, "scan.metal", "scan_rows",
                           {x.dtype(), y.dtype(), reverse, few_threads, chunked ? width : 1});
    bind(kernel).launch(Threadgroups(grid.groups), grid.threads);
  };
  if (scan.parts == 1) return launch({}, {});

  const DType integer = size_of(x.dtype()) == 8 ? DType::uint64 : DType::uint32;
  const Array totals = empty(stream, {tasks}, is_float(x.dtype()) ? DType::float32 : integer);
  const Array carries = empty(stream, {tasks}, totals.dtype());
  launch(totals, {});
  run_scan(stream, totals, carries,
           {.outer = scan.outer, .length = scan.parts, .inner = scan.inner}, false);
  launch({}, carries);
}

}  // namespace

Array cumulative_sum(const Stream& stream, const Array& x, int axis, CumulativeOptions options) {
  INGOT_OPERATION(cumulative_sum, x, axis, options);
  const std::size_t along = detail::checked_axis("cumulative_sum", axis, x.rank());
  Array result = empty(stream, x.shape(), x.dtype() == DType::boolean ? DType::int32 : x.dtype());
  if (result.empty()) return result;
  Scan scan{.length = static_cast<std::uint64_t>(x.shape()[along]),
            .inclusive = options.inclusive ? 1U : 0U};
  for (const std::int64_t length : x.shape().lengths().first(along)) scan.outer *= length;
  scan.inner = x.size() / (scan.outer * scan.length);
  run_scan(stream, contiguous(stream, x), result, scan, options.reverse);
  return result;
}

}  // namespace ingot
