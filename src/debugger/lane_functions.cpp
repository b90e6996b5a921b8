#include "debugger/lane_functions.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ingot::debugger {
namespace {

using protocol::DebuggedThread;
using protocol::kSimdWidth;
using protocol::Stop;
using Words = decltype(DebuggedThread::words);
using Operands = std::array<Words, kSimdWidth>;

std::uint32_t source_of(Stop shuffle, std::uint32_t lane, std::uint32_t selector) {
  switch (shuffle) {
    case Stop::shuffle_up: return selector <= lane ? lane - selector : lane;
    case Stop::shuffle_down: return lane + selector < kSimdWidth ? lane + selector : lane;
    case Stop::shuffle_xor: return (lane ^ selector) % kSimdWidth;
    default: return selector % kSimdWidth;
  }
}

// The layout of `simdgroup_matrix`, in which a lane has two neighbours in one row.
unsigned row_of(unsigned lane) { return (lane >> 2 & 4) | (lane >> 1 & 3); }
unsigned column_of(unsigned lane) { return (lane >> 1 & 4) | (lane << 1 & 2); }
unsigned lane_at(unsigned row, unsigned column) {
  return (row & 4) << 2 | (column & 4) << 1 | (row & 3) << 1 | (column >> 1 & 1);
}

std::uint32_t tile_product(const Operands& all, unsigned lane, unsigned element) {
  const auto at = [&](unsigned first_word, unsigned row, unsigned column) {
    return std::bit_cast<float>(all[lane_at(row, column)][first_word + column % 2]);
  };
  const unsigned row = row_of(lane);
  const unsigned column = column_of(lane) + element;
  float sum = at(4, row, column);
  for (unsigned step = 0; step < 8; ++step)
    sum = std::fma(at(0, row, step), at(2, step, column), sum);
  return std::bit_cast<std::uint32_t>(sum);
}

std::uint32_t tile_transpose(const Operands& all, unsigned lane) {
  const auto half = [&](unsigned element) {
    return all[lane_at(column_of(lane) + element, row_of(lane))][0] >> 16 * (row_of(lane) % 2) &
           0xffff;
  };
  return half(0) | half(1) << 16;
}

/// It pairs the lanes as optimized code does, so that floats round alike.
std::array<std::uint32_t, kSimdWidth> combine_lanes(
    Stop function, std::span<DebuggedThread* const, kSimdWidth> lanes, const DebuggedThread& any) {
  std::array<std::uint32_t, kSimdWidth> values{};
  const std::uint32_t identity = any.words[1];
  std::ranges::transform(lanes, values.begin(), [&](const DebuggedThread* lane) {
    return lane != nullptr ? lane->words[0] : identity;
  });
  if (function == Stop::reduce) {
    for (unsigned half = kSimdWidth / 2; half != 0; half /= 2) {
      for (unsigned lane = 0; lane < half; ++lane)
        values[lane] = any.combine(values[lane], values[lane + half]);
    }
    values.fill(values[0]);
    return values;
  }
  if (function == Stop::exclusive_scan) {
    std::shift_right(values.begin(), values.end(), 1);
    values[0] = identity;
  }
  for (unsigned distance = 1; distance < kSimdWidth; distance *= 2) {
    for (unsigned lane = kSimdWidth - 1; lane >= distance; --lane)
      values[lane] = any.combine(values[lane], values[lane - distance]);
  }
  return values;
}

}  // namespace

void exchange(Stop function, std::span<DebuggedThread* const, kSimdWidth> lanes) {
  Operands all{};
  std::uint32_t votes = 0;
  const DebuggedThread* any = nullptr;
  for (unsigned lane = 0; lane < kSimdWidth; ++lane) {
    if (lanes[lane] == nullptr) continue;
    any = lanes[lane];
    all[lane] = any->words;
    votes |= (all[lane][0] & 1) << lane;
  }
  const bool combines = function == Stop::reduce || function == Stop::inclusive_scan ||
                        function == Stop::exclusive_scan;
  const auto combined = combines && any != nullptr ? combine_lanes(function, lanes, *any)
                                                   : std::array<std::uint32_t, kSimdWidth>();
  for (unsigned lane = 0; lane < kSimdWidth; ++lane) {
    if (lanes[lane] == nullptr) continue;
    Words& result = lanes[lane]->words;
    if (combines) {
      result[0] = combined[lane];
    } else if (function == Stop::ballot) {
      result[0] = votes;
    } else if (function == Stop::tile_product) {
      result = {tile_product(all, lane, 0), tile_product(all, lane, 1)};
    } else if (function == Stop::tile_transpose) {
      result[0] = tile_transpose(all, lane);
    } else {
      result[0] = all[source_of(function, lane, all[lane][1])][0];
    }
  }
}

}  // namespace ingot::debugger
