// Chooses an attention kernel, its block sizes and how many threadgroups share a row's keys.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <numbers>

#include "ops/attention/attention.hpp"
#include "ops/builtin.hpp"
#include "ops/walk.hpp"

namespace ingot::detail {
namespace {

constexpr std::int64_t kLanes = 32;
constexpr std::int64_t kThreadgroupBytes = 32 << 10;
/// A GPU's multiprocessor has registers for this many SIMD-groups that use all they can.
constexpr std::int64_t kResidentSimdgroups = 8;
/// With more rows than this, the products take longer than reading the keys.
constexpr std::int64_t kFewRows = 16;
/// Below this many floats, a stride in bytes fits 32 bits.
constexpr std::int64_t kPackedStride = 1 << 29;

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
  /// How many threadgroups a processor runs at once.
  std::int64_t resident;
  /// The fewest keys that are worth a threadgroup, which is also about what starting one costs.
  std::int64_t least_keys;
};

std::int64_t blocks_of(std::int64_t count, std::int64_t block) {
  return (count + block - 1) / block;
}

std::int64_t power_of_two_within(std::int64_t count, std::int64_t most) {
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp<std::int64_t>(count, 1, most))));
}

/// The features that `TileAttention` holds.
std::int64_t padded(std::int64_t size) { return blocks_of(size, 32) * 32; }

std::int64_t bytes_per_key(const Sizes& s) {
  return (padded(s.key_size) + padded(s.value_size)) * static_cast<std::int64_t>(size_of(s.dtype));
}

Schedule cpu_schedule(const Stream& stream, const Sizes& s) {
  if (s.rows > kFewRows) {
    return {Builtin(stream, "attention_cpu.metal", "attention_by_row",
                    {s.dtype, s.key_size, s.value_size, s.packed}),
            kLanes, 1, 1, 256};
  }
  const std::int64_t rows = blocks_of(s.rows, blocks_of(s.rows, 4));
  return {Builtin(stream, "attention_cpu.metal", "attention_by_feature",
                  {s.dtype, s.key_size, s.value_size, s.packed, rows}),
          rows, 1, 1, 64};
}

Schedule streamed_schedule(const Stream& stream, const Sizes& s) {
  // A SIMD-group holds 8 KiB of keys and values, which is 64 registers of each thread, or twice
  // that if it is what two tiles take: one alone wastes half of each product.
  const std::int64_t bytes = bytes_per_key(s);
  const std::int64_t key_tiles = bytes <= 256 ? 4 : power_of_two_within(2048 / bytes, 2);
  const std::int64_t sum_bytes = 8 * (padded(s.value_size) + 3) * 4;
  const std::int64_t simdgroups = power_of_two_within(kThreadgroupBytes / sum_bytes, 4);
  return {Builtin(stream, "attention_gpu.metal", "attention_streamed",
                  {s.dtype, s.key_size, s.value_size, s.packed, key_tiles, simdgroups}),
          8, simdgroups, kResidentSimdgroups / simdgroups, 128};
}

/// As in attention_warpgroups.metal.
enum class Masking : std::uint8_t { none, chunks_of_keep, chunks_of_bias, any };

Masking masking_of(const std::optional<Array>& mask) {
  if (!mask) return Masking::none;
  constexpr std::int64_t kRun = 8;
  const auto is_whole = [](std::int64_t count) { return count % kRun == 0; };
  if (mask->strides()[3] != 1 || !is_whole(mask->shape()[3]) ||
      !std::ranges::all_of(mask->strides().first(3), is_whole) ||
      !is_aligned(*mask, kRun * size_of(mask->dtype()))) {
    return Masking::any;
  }
  return mask->dtype() == DType::boolean ? Masking::chunks_of_keep : Masking::chunks_of_bias;
}

bool suits_warpgroups(const Stream& stream, const Sizes& s) {
  const auto suits = [](std::int64_t size) { return size % 16 == 0 && size <= 256; };
  return strengths_of(stream).warpgroups && s.dtype != DType::float32 && s.packed &&
         s.rows > 2 * kFewRows && s.keys > 0 && suits(s.key_size) && suits(s.value_size);
}

Schedule warpgroup_schedule(const Stream& stream, const Sizes& s, Masking masking) {
  const std::int64_t keys = std::max(s.key_size, s.value_size) <= 128 ? 128 : 64;
  return {Builtin(stream, "attention_warpgroups.metal", "attention_by_warpgroups",
                  {s.dtype, s.key_size, s.value_size, keys, static_cast<int>(masking)}),
          128, 8, 1, 512};
}

Schedule gpu_schedule(const Stream& stream, const Sizes& s, const std::optional<Array>& mask) {
  if (suits_warpgroups(stream, s)) return warpgroup_schedule(stream, s, masking_of(mask));
  const std::int64_t fitting_tiles = kThreadgroupBytes / (8 * bytes_per_key(s));
  if (s.rows <= kFewRows || fitting_tiles == 0) return streamed_schedule(stream, s);
  const std::int64_t key_tiles = power_of_two_within(fitting_tiles, 8);
  const std::int64_t row_tiles = bytes_per_key(s) <= 512 ? 2 : 1;
  // Wide heads need every thread's registers to hold the next block.
  const std::int64_t simdgroups = bytes_per_key(s) <= 256 ? 4 : kResidentSimdgroups;
  return {Builtin(stream, "attention_gpu.metal", "attention_tiled",
                  {s.dtype, s.key_size, s.value_size, s.packed, row_tiles, key_tiles, simdgroups}),
          8 * row_tiles * simdgroups, simdgroups, kResidentSimdgroups / simdgroups, 256};
}

/// Threadgroups run in waves that fill the device, and this finds the count that ends soonest.
std::int64_t count_splits(const Schedule& schedule, const Sizes& s, std::int64_t processors) {
  constexpr std::int64_t kMostWaves = 8;
  // The combining pass reads this many splits at once, and more are worth it only if they are long.
  constexpr std::int64_t kCheapSplits = 16;
  const std::int64_t shares = s.keys / schedule.least_keys;
  if (shares <= 2) return 1;
  const std::int64_t most = std::max(std::min(shares, kCheapSplits), shares / 8);
  const std::int64_t unsplit = blocks_of(s.rows, schedule.rows) * s.key_heads;
  const std::int64_t wave = processors * schedule.resident;
  const auto time = [&](std::int64_t splits) {
    return blocks_of(unsplit * splits, wave) * (s.keys / splits + schedule.least_keys);
  };
  std::int64_t best = 1;
  for (std::int64_t waves = 1; waves <= kMostWaves; ++waves) {
    const std::int64_t splits = std::clamp<std::int64_t>(waves * wave / unsplit, 1, most);
    if (time(splits) < time(best)) best = splits;
  }
  return best;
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
  const bool few_threads = !strengths_of(stream).many_threads;
  const auto is_packed = [&](const Array& array) {
    return std::abs(array.strides()[2]) < kPackedStride &&
           (few_threads ? array.strides()[3] == 1 : has_aligned_rows(array));
  };
  const Sizes sizes{.dtype = result.dtype(),
                    .key_size = k.shape()[3],
                    .value_size = v.shape()[3],
                    .packed = is_packed(q) && is_packed(k) && is_packed(v),
                    .rows = group_heads * q.shape()[2],
                    .key_heads = k.shape()[0] * groups,
                    .keys = k.shape()[2]};
  Schedule schedule = few_threads ? cpu_schedule(stream, sizes) : gpu_schedule(stream, sizes, mask);
  const std::int64_t splits = count_splits(schedule, sizes, processor_count(stream));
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
