// Weights as Hopper's tensor cores take them: pairs of 16-bit floats.
#pragma once

#include "quantized_blocks.h"

namespace wg = __ingot::products::warpgroups;

/// Its mate is four terms on, so that with four bits they lie alike in the halves of a word.
constexpr uint first_of_pair(uint pair) { return pair / 4 * 8 + pair % 4; }

/// One of a block's sixteen pairs of weights.
template <typename T, typename Scale, int Bits>
uint decode(Levels<Scale, Bits> level, Codes<Bits, kBlock> codes, int pair, Scale scale, Scale bias) {
  const int first = first_of_pair(pair);
  if constexpr (Bits == 4 && is_same_v<T, Scale>) {
    // Under the exponent of a power of two, both codes are added to that power.
    const T power = T(is_same_v<T, half> ? 1024 : 128);
    const uint exponents = as_type<uint>(vec<T, 2>(power)) + (level.exponents[0] & 1);
    const uint sums = (codes.words[first / 8] >> first % 8 * 4 & 0x000f000f) | exponents;
    return wg::multiply_add_pair(wg::multiply_add_pair(sums, T(1), -power), scale, bias);
  }
  const float2 weights = level.weights(codes, first, first + 4, scale, bias);
  return wg::pair_of<T>(weights.x, weights.y);
}
