#include "ops/reduction/passes.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <optional>
#include <ranges>
#include <utility>

#include "ops/builtin.hpp"
#include "ops/reduction/team.hpp"
#include "ops/walk.hpp"
#include "support/arithmetic.hpp"

namespace ingot::detail {
namespace {

// These are as in reduce.metal.
constexpr std::size_t kBatch = 4;
constexpr std::size_t kColumnThreads = 256;
constexpr std::size_t kStripColumns = 4096;

struct Pass {
  std::int64_t outputs;
  std::int64_t length;
  std::int64_t stride;
  std::int64_t part_length;
  std::int64_t part_stride;
  std::int64_t columns;
  std::int64_t column_stride;
  std::uint32_t rank;
  std::uint32_t team;
  float count;
  std::uint32_t padding = 0;
};

/// No thread adds more batches than this one after another.
constexpr std::size_t kLongestChain = 64;
/// Enough threadgroups that the last few leave little of it idle.
constexpr std::size_t kGpuGroups = 4096;
/// Up to here, one threadgroup finishes a row sooner than a second launch could.
constexpr std::size_t kLongestUncutRow = 1 << 16;
/// A CPU gathers shorter runs than this, rather than leave most of its lanes idle.
constexpr std::size_t kShortestCpuRun = 12;

struct Axis {
  std::size_t length = 1;
  std::int64_t stride = 1;
  std::int64_t result_stride = 0;  ///< 0 if it is reduced.
  std::int64_t destination_stride = 0;

  [[nodiscard]] bool is_reduced() const { return result_stride == 0; }
};

/// Puts the axes in the order of memory, and merges those that form one run.
std::vector<Axis> simplified(std::vector<Axis> axes) {
  std::ranges::sort(axes, std::greater(), [](const Axis& axis) {
    return axis.stride == 0 ? std::numeric_limits<std::int64_t>::max() : std::abs(axis.stride);
  });
  std::vector<Axis> merged;
  for (Axis axis : axes) {
    if (axis.length == 1) continue;
    const auto length = static_cast<std::int64_t>(axis.length);
    if (!merged.empty() && merged.back().stride == axis.stride * length &&
        merged.back().result_stride == axis.result_stride * length) {
      axis.length *= merged.back().length;
      merged.pop_back();
    }
    merged.push_back(axis);
  }
  return merged;
}

/// The longest reduced axis goes first, since that leaves the fewest states.
Axis take_reduced(std::vector<Axis>& axes) {
  const auto longest = std::ranges::max_element(
      axes, {}, [](const Axis& axis) { return axis.is_reduced() ? axis.length : 0; });
  if (longest == axes.end() || !longest->is_reduced()) return {};
  const Axis taken = *longest;
  axes.erase(longest);
  return taken;
}

struct Schedule {
  enum class Kernel : std::uint8_t { rows, columns, strips };

  Kernel kernel;
  std::size_t part_length;
  std::size_t team = kLanes;
  std::size_t width = 1;
};

Schedule cpu_schedule(const Axis& along, const Axis& inner, std::size_t outputs) {
  const Schedule rows{Schedule::Kernel::rows, kLanes * kBatch * kLongestChain};
  if (along.stride == 1 && along.length >= kShortestCpuRun) return rows;
  if (inner.stride == 1 && inner.length >= kShortestCpuRun) {
    // Wide strips are few, so shorter parts keep the cores busy.
    const std::size_t chain = inner.length > kStripColumns / 4 ? kLongestChain / 4 : kLongestChain;
    return {Schedule::Kernel::strips, kBatch * chain};
  }
  if (along.length >= std::min(outputs, kLanes)) return rows;
  return {Schedule::Kernel::columns, kBatch * kLongestChain, kColumnThreads};
}

Schedule gpu_rows(std::size_t length, std::size_t outputs, std::size_t width) {
  const std::size_t chunks = length / width;
  std::size_t team = std::clamp<std::size_t>(std::bit_floor(chunks / kBatch), 1, kLanes);
  if (length <= kLongestUncutRow) {
    while (team < kLargestTeam && team * 2 <= chunks && outputs * team < kGpuThreads) team *= 2;
    while (team * kBatch * kLongestChain < chunks) team *= 2;
    return {Schedule::Kernel::rows, length, team, width};
  }
  const std::size_t batch = kColumnThreads * kBatch * width;
  const std::size_t chain =
      std::clamp<std::size_t>(length * outputs / (batch * kGpuGroups), 1, kLongestChain);
  return {Schedule::Kernel::rows, batch * chain, kColumnThreads, width};
}

Schedule gpu_columns(std::size_t length, std::size_t outputs, std::size_t width) {
  // A shorter chain would not pay for merging the threadgroup's states and storing them.
  constexpr std::size_t kShortestChain = 8;
  const std::size_t chunks = outputs / width;
  std::size_t across = std::min(std::bit_ceil(chunks), kLanes);
  while (across < std::min(chunks, kColumnThreads) && kColumnThreads / across * kBatch > length) {
    across *= 2;
  }
  const std::size_t batch = kColumnThreads / across * kBatch;
  const std::size_t groups = divide_rounding_up(chunks, across);
  const std::size_t chain =
      std::clamp(length * groups / (batch * kGpuGroups), kShortestChain, kLongestChain);
  return {Schedule::Kernel::columns, batch * chain, across, width};
}

class Reduction {
 public:
  Reduction(const Stream& stream, Reducer reducer, const Array& x, const Array& result,
            std::vector<Axis> axes)
      : stream_(stream), reducer_(reducer), x_(x), result_(result), axes_(std::move(axes)) {}

  void run() {
    do {
      axes_ = simplified(std::move(axes_));
      along_ = take_reduced(axes_);
      if (axes_.empty()) axes_.push_back({.result_stride = 1});
      outputs_ = 1;
      for (const Axis& axis : axes_) outputs_ *= axis.length;
      run_pass(choose_schedule());
    } while (partials_);
  }

 private:
  [[nodiscard]] Schedule choose_schedule() const {
    const Axis& inner = axes_.back();
    if (!strengths_of(stream_).many_threads) return cpu_schedule(along_, inner, outputs_);
    const std::size_t bytes = size_of(x_.dtype());
    const std::size_t width = !partials_ && is_aligned(x_, 16) ? 16 / bytes : 1;
    if (along_.stride == 1 && along_.length >= std::max(width, kBatch)) {
      return gpu_rows(along_.length, outputs_, width);
    }
    // Each column has a state of its own, and registers are short.
    const std::size_t columns = std::min<std::size_t>(width, 8);
    const auto keeps_alignment = [&](const Axis& axis) { return axis.stride % columns == 0; };
    const bool chunked = inner.stride == 1 && inner.length % columns == 0 &&
                         keeps_alignment(along_) &&
                         std::all_of(axes_.begin(), axes_.end() - 1, keeps_alignment);
    return gpu_columns(along_.length, outputs_, chunked ? columns : 1);
  }

  /// Launches one pass, and leaves `partials_` and `axes_` describing what remains.
  void run_pass(const Schedule& schedule) {
    Axis parts{.length = divide_rounding_up(along_.length, schedule.part_length)};
    std::optional<Array> destination;
    if (parts.length == 1 && std::ranges::none_of(axes_, &Axis::is_reduced)) {
      for (Axis& axis : axes_) axis.destination_stride = axis.result_stride;
    } else {
      // States lie as their elements did, so that the next pass reads them as well as this one.
      const bool parts_innermost = schedule.kernel == Schedule::Kernel::rows;
      auto stride = static_cast<std::int64_t>(parts_innermost ? parts.length : 1);
      for (Axis& axis : std::views::reverse(axes_)) {
        axis.destination_stride = stride;
        stride *= static_cast<std::int64_t>(axis.length);
      }
      parts.destination_stride = parts_innermost ? 1 : stride;
      destination = empty(stream_, {outputs_, parts.length, reducer_.state_bytes}, DType::uint8);
    }
    launch(schedule, parts, destination);
    partials_ = std::move(destination);
    axes_.push_back(parts);
    for (Axis& axis : axes_) axis.stride = axis.destination_stride;
  }

  /// Over chunks of outputs, or for strips, over all but the innermost axis.
  [[nodiscard]] Walk walk_of(const Schedule& schedule) const {
    std::vector<std::int64_t> lengths;
    std::vector<std::int64_t> sources;
    std::vector<std::int64_t> destinations;
    for (const Axis& axis : axes_) {
      lengths.push_back(static_cast<std::int64_t>(axis.length));
      sources.push_back(axis.stride);
      destinations.push_back(axis.destination_stride);
    }
    if (schedule.kernel == Schedule::Kernel::strips) lengths.back() = 1;
    if (schedule.kernel == Schedule::Kernel::columns) {
      const auto width = static_cast<std::int64_t>(schedule.width);
      lengths.back() /= width;
      sources.back() *= width;
      destinations.back() *= width;
    }
    return {lengths, {sources, destinations}};
  }

  void launch(const Schedule& schedule, const Axis& parts,
              const std::optional<Array>& destination) const {
    const Axis& inner = axes_.back();
    const Walk walk = walk_of(schedule);
    const auto enqueue = [&](Builtin kernel, std::size_t outputs, Threadgroups grid,
                             std::size_t threads) {
      const std::size_t count = x_.size() / result_.size();
      kernel.buffer(partials_.value_or(x_))
          .buffer(destination)
          .buffer(destination ? std::nullopt : std::optional(result_))
          .value(Pass{.outputs = static_cast<std::int64_t>(outputs),
                      .length = static_cast<std::int64_t>(along_.length),
                      .stride = along_.stride,
                      .part_length = static_cast<std::int64_t>(schedule.part_length),
                      .part_stride = parts.destination_stride,
                      .columns = static_cast<std::int64_t>(inner.length),
                      .column_stride = inner.destination_stride,
                      .rank = static_cast<std::uint32_t>(walk.rank()),
                      .team = static_cast<std::uint32_t>(schedule.team),
                      .count = static_cast<float>(count)})
          .bytes(walk.bytes())
          .launch(grid, threads);
    };
    const bool merges = partials_.has_value();
    const bool few_threads = !strengths_of(stream_).many_threads;
    switch (schedule.kernel) {
      case Schedule::Kernel::rows: {
        const TeamGrid grid = team_grid(stream_, outputs_, schedule.team);
        return enqueue(
            {stream_,
             "reduce.metal",
             "reduce_rows",
             {reducer_.name, x_.dtype(), merges, few_threads, schedule.width, along_.stride == 1}},
            outputs_, Threadgroups(grid.groups, parts.length), grid.threads);
      }
      case Schedule::Kernel::columns: {
        const std::size_t chunks = outputs_ / schedule.width;
        return enqueue({stream_,
                        "reduce.metal",
                        "reduce_columns",
                        {reducer_.name, x_.dtype(), merges, few_threads, schedule.width}},
                       chunks,
                       Threadgroups(divide_rounding_up(chunks, schedule.team), parts.length),
                       kColumnThreads);
      }
      case Schedule::Kernel::strips: {
        const std::size_t strips = divide_rounding_up(inner.length, kStripColumns);
        return enqueue(
            {stream_, "reduce.metal", "reduce_strips", {reducer_.name, x_.dtype(), merges}},
            outputs_, Threadgroups(strips, parts.length, outputs_ / inner.length), kLanes);
      }
    }
  }

  const Stream& stream_;
  Reducer reducer_;
  const Array& x_;
  const Array& result_;
  /// What the pass reads instead of `x_`, if it is not the first.
  std::optional<Array> partials_;
  Axis along_;
  std::vector<Axis> axes_;  ///< The others; at least one.
  std::size_t outputs_ = 1;
};

}  // namespace

void run_reduction(const Stream& stream, Reducer reducer, const Array& x,
                   const std::vector<bool>& is_reduced, const Array& result) {
  std::vector<Axis> axes(x.rank());
  std::int64_t result_stride = 1;
  for (std::size_t axis = x.rank(); axis-- > 0;) {
    axes[axis] = {.length = static_cast<std::size_t>(x.shape()[axis]), .stride = x.strides()[axis]};
    if (is_reduced[axis]) continue;
    axes[axis].result_stride = result_stride;
    result_stride *= x.shape()[axis];
  }
  Reduction(stream, reducer, x, result, std::move(axes)).run();
}

}  // namespace ingot::detail
