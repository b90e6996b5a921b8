// Chooses an attention kernel, its block sizes and how many threadgroups share a row's keys.
#include <algorithm>
#include <array>
#include <bit>
#include <numbers>

#include "backends/cpu/executor.hpp"
#include "ops/attention/attention.hpp"
#include "ops/builtin.hpp"
#include "ops/walk.hpp"

namespace ingot::detail {
namespace {

constexpr std::int64_t kLanes = 32;
/// Metal's 32 KiB, less room for padding and small variables.
constexpr std::int64_t kThreadgroupBytes = 31 << 10;

/// As in attention.h.
struct Problem {
  std::array<std::int64_t, 4> q, k, v, mask;
  std::int64_t sink_stride;
  BatchIntegers key_length;
  std::int32_t groups, group_heads, queries, keys;
  std::int32_t splits;
  std::int32_t is_causal;
  float scale;
};

/// What a choice depends on.
struct Sizes {
  DType dtype;
  std::int64_t key_size, value_size;
  bool packed;
  std::int64_t rows;       ///< The queries of all heads that share a key head.
  std::int64_t key_heads;  ///< Of the whole batch.
  std::int64_t keys;
};

struct Schedule {
  Builtin kernel;
  std::int64_t rows;  ///< Of a threadgroup.
  std::int64_t simdgroups;
  /// Keys are split until there are this many threadgroups, or each has only `least_keys`.
  std::int64_t threadgroups;
  std::int64_t least_keys;
};

std::int64_t blocks_of(std::int64_t count, std::int64_t block) {
  return (count + block - 1) / block;
}

std::int64_t power_of_two_within(std::int64_t count, std::int64_t most) {
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp<std::int64_t>(count, 1, most))));
}

/// An upper bound on the features that `TileAttention` holds.
std::int64_t padded(std::int64_t size) { return blocks_of(size, 32) * 32; }

std::int64_t bytes_per_key(const Sizes& s) {
  return (padded(s.key_size) + padded(s.value_size)) * static_cast<std::int64_t>(size_of(s.dtype));
}

Schedule cpu_schedule(const Stream& stream, const Sizes& s) {
  const std::int64_t threads = backend::cpu::thread_count();
  const std::int64_t threadgroups = threads == 1 ? 1 : 4 * threads;
  if (s.rows > 12) {
    return {Builtin(stream, "attention_cpu.metal", "attention_by_row",
                    {s.dtype, s.key_size, s.value_size, s.packed}),
            kLanes, 1, threadgroups, 512};
  }
  const std::int64_t rows = blocks_of(s.rows, blocks_of(s.rows, 4));
  return {Builtin(stream, "attention_cpu.metal", "attention_by_feature",
                  {s.dtype, s.key_size, s.value_size, s.packed, rows}),
          rows, 1, threadgroups, 256};
}

Schedule streamed_schedule(const Stream& stream, const Sizes& s) {
  // A SIMD-group holds 8 KiB of keys and values, which is 64 registers of each thread.
  const std::int64_t key_tiles = power_of_two_within(1024 / bytes_per_key(s), 4);
  const std::int64_t sum_bytes = 8 * padded(s.value_size) * 4;
  const std::int64_t simdgroups = power_of_two_within(kThreadgroupBytes / sum_bytes, 4);
  return {Builtin(stream, "attention_gpu.metal", "attention_streamed",
                  {s.dtype, s.key_size, s.value_size, s.packed, key_tiles, simdgroups}),
          8, simdgroups, 1024, 8 * key_tiles * simdgroups};
}

Schedule gpu_schedule(const Stream& stream, const Sizes& s) {
  constexpr std::int64_t kPaddingBytes = 80;
  const std::int64_t fitting_tiles = kThreadgroupBytes / (8 * (bytes_per_key(s) + kPaddingBytes));
  if (s.rows <= 16 || fitting_tiles == 0) return streamed_schedule(stream, s);
  const std::int64_t key_tiles = power_of_two_within(fitting_tiles, 8);
  const std::int64_t row_tiles = bytes_per_key(s) <= 512 ? 2 : 1;
  const std::int64_t simdgroups = 4;
  return {Builtin(stream, "attention_gpu.metal", "attention_tiled",
                  {s.dtype, s.key_size, s.value_size, s.packed, row_tiles, key_tiles, simdgroups}),
          8 * row_tiles * simdgroups, simdgroups, 256, 256};
}

std::int64_t count_splits(const Schedule& schedule, const Sizes& s) {
  // The combining pass reads this many splits at once, and more are worth it only if they are long.
  constexpr std::int64_t kCheapSplits = 16;
  const std::int64_t shares = s.keys / schedule.least_keys;
  const std::int64_t most = std::max(std::min(shares, kCheapSplits), shares / 4);
  const std::int64_t unsplit = blocks_of(s.rows, schedule.rows) * s.key_heads;
  return shares <= 2 ? 1 : std::clamp<std::int64_t>(schedule.threadgroups / unsplit, 1, most);
}

std::array<std::int64_t, 4> strides_of(const Array& array) {
  const Strides strides = array.strides();
  return {strides[0], strides[1], strides[2], strides[3]};
}

}  // namespace

void launch_attention(const Stream& stream, const Attention& attention, const Array& result) {
  const auto& [q, k, v, scale, causal, mask, sinks, key_length, key_length_layout] = attention;
  const std::int64_t groups = k.shape()[1];
  const std::int64_t group_heads = q.shape()[1] / groups;
  const bool on_cpu = is_cpu(stream);
  const auto is_packed = [&](const Array& array) {
    return on_cpu ? array.strides()[3] == 1 : has_aligned_rows(array);
  };
  const Sizes sizes{.dtype = result.dtype(),
                    .key_size = k.shape()[3],
                    .value_size = v.shape()[3],
                    .packed = is_packed(q) && is_packed(k) && is_packed(v),
                    .rows = group_heads * q.shape()[2],
                    .key_heads = k.shape()[0] * groups,
                    .keys = k.shape()[2]};
  Schedule schedule = on_cpu ? cpu_schedule(stream, sizes) : gpu_schedule(stream, sizes);
  const std::int64_t splits = count_splits(schedule, sizes);
  const Problem problem{.q = strides_of(q),
                        .k = strides_of(k),
                        .v = strides_of(v),
                        .mask = mask ? strides_of(*mask) : std::array<std::int64_t, 4>{},
                        .sink_stride = sinks ? sinks->strides()[0] : 0,
                        .key_length = key_length_layout,
                        .groups = static_cast<std::int32_t>(groups),
                        .group_heads = static_cast<std::int32_t>(group_heads),
                        .queries = static_cast<std::int32_t>(q.shape()[2]),
                        .keys = static_cast<std::int32_t>(sizes.keys),
                        .splits = static_cast<std::int32_t>(splits),
                        .is_causal = causal ? 1 : 0,
                        .scale = static_cast<float>(scale * std::numbers::log2e)};

  const std::int64_t all_rows = sizes.rows * sizes.key_heads;
  const std::optional<Array> none;
  std::optional<Array> partials;
  if (splits > 1)
    partials = empty(stream, {all_rows, splits, sizes.value_size + 2}, DType::float32);
  const bool is_boolean = mask && mask->dtype() == DType::boolean;
  const auto bind = [&](Builtin& kernel) -> Builtin& {
    kernel.buffer(attention.q).buffer(attention.k).buffer(attention.v);
    kernel.buffer(is_boolean ? attention.mask : none).buffer(is_boolean ? none : attention.mask);
    kernel.buffer(attention.sinks).buffer(attention.key_length);
    return kernel.buffer(result).buffer(partials).value(problem);
  };
  bind(schedule.kernel)
      .launch(Threadgroups(blocks_of(sizes.rows, schedule.rows), splits, sizes.key_heads),
              kLanes * schedule.simdgroups);
  if (splits == 1) return;
  Builtin combine(stream, "attention_combine.metal", "attention_combine",
                  {sizes.dtype, sizes.value_size});
  bind(combine).launch(Threadgroups(all_rows, blocks_of(sizes.value_size, kLanes)), kLanes);
}

}  // namespace ingot::detail
