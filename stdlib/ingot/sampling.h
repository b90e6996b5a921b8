// Sampling: the level of detail, address modes, cube faces and filters. `mode` is the low half of a
// sampler, as resource_layouts.h describes it.
#ifndef __INGOT_SAMPLING_H
#define __INGOT_SAMPLING_H

#include "texels.h"

#pragma float_control(precise, on, push)

namespace __ingot::texels {

namespace sampling = abi::sampling;

// Where and how a kernel samples.
struct request {
  // Empty braces would be a loop, which keeps this in memory until the format is needed.
  float position[3] = {0, 0, 0};  // For a cube, on a face.
  int offset[3] = {0, 0, 0};
  uint slice = 0;  // For a cube, of its first face.
  uint face = 0;
  float level = 0;
  float least_level = 0;
  bool compares = false;
  float reference = 0;
};

// An index along one axis, after its address mode.
struct tap {
  uint index;
  bool is_inside = true;
  bool is_border = false;
};

inline int wrapping_sum(int a, int b) { return int(uint(a) + uint(b)); }

// Exact wherever a float coordinate can still tell texels apart, and cheaper than a division.
inline int modulo(int index, int period) {
  const float turns = math::floor((float(index) + 0.5f) * (1 / float(period)));
  return wrapping_sum(index, int(uint(int(turns)) * -uint(period)));
}

__INGOT_SPECIALIZED tap apply_address_mode(uint addressing, int index, int size) {
  if (addressing == sampling::repeat) index = modulo(index, size);
  if (addressing == sampling::mirrored_repeat) {
    index = modulo(index, 2 * size);
    if (index >= size) index = 2 * size - 1 - index;
  }
  if (addressing == sampling::mirror_clamp_to_edge && index < 0) index = ~index;
  const bool is_outside = uint(index) >= uint(size);
  const bool is_border = is_outside && addressing == sampling::clamp_to_border;
  return {uint(order::min(order::max(index, 0), size - 1)),
          !is_border && !(is_outside && addressing == sampling::clamp_to_zero), is_border};
}

// The texel that a filter starts at along one axis, and how far the position lies beyond it.
struct axis {
  int size;
  int first;
  float fraction;

  axis(uint mode, uint number, const request& at, uint length, bool is_nearest)
      : size(length) {
    const bool in_pixels = sampling::in_pixels().of(mode) != 0;
    // Kernels sample texel x at x / width. A GPU's fixed-point coordinates absorb the rounding of
    // that quotient, and here a shift by a few units in the last place does.
    const float shift = !is_nearest ? -0.5f : in_pixels ? 0 : float(length) * 0x1p-21f;
    const float scaled = __builtin_elementwise_fma(at.position[number], in_pixels ? 1.0f : float(length), shift);
    const float whole = math::floor(scaled);
    first = wrapping_sum(int(whole), at.offset[number]);
    fraction = scaled - whole;
  }
};

inline reals compared(uint mode, const request& at, reals texel) {
  if (!at.compares) return texel;
  const uint outcome = at.reference < texel.x ? 1 : at.reference == texel.x ? 2 : 4;
  return (sampling::comparison().of(mode) & outcome) != 0 ? 1.0f : 0.0f;
}

__INGOT_SPECIALIZED reals fetch(uint mode, word pixel_format, const image& level, const request& at,
                                tap x, tap y, tap z) {
  words texel = load(pixel_format, level.address(x.index, y.index, z.index),
                     x.is_inside & y.is_inside & z.is_inside);
  const uint border = sampling::border().of(mode);
  if (border != sampling::transparent_black && (x.is_border | y.is_border | z.is_border)) {
    const auto color = [=](uint channel) {
      const bool is_white = border == sampling::opaque_white;
      return is_white && format::width(channel).of(pixel_format) != 0 ? one_in(pixel_format) : 0;
    };
    texel = words{color(0), color(1), color(2), one_in(pixel_format)};
  }
  return compared(mode, at, as_type<reals>(texel));
}

// The face that a direction points at, the two coordinates on it, and its distance from the centre.
template <class _T>
struct on_face {
  uint face;
  _T s, t, distance;

  on_face(_T x, _T y, _T z) {
    const _T along_x = x < 0 ? -x : x, along_y = y < 0 ? -y : y, along_z = z < 0 ? -z : z;
    const bool is_z = along_z >= along_x && along_z >= along_y, is_y = !is_z && along_y >= along_x;
    const bool is_negative = (is_z ? z : is_y ? y : x) < 0;
    face = (is_z ? 4 : is_y ? 2 : 0) + is_negative;
    distance = is_z ? along_z : is_y ? along_y : along_x;
    s = is_y ? x : is_z ? (is_negative ? -x : x) : is_negative ? z : -z;
    t = is_y ? (is_negative ? -z : z) : -y;
  }
};

// A texel just beyond a face is one of its neighbour's. In half-texels from the cube's centre, it
// folds over the edge.
inline void cross_edge(int size, int x, int y, uint face, tap& across, tap& down, uint& found) {
  int s = 2 * order::clamp(x, -1, size) + 1 - size, t = 2 * order::clamp(y, -1, size) + 1 - size;
  const bool leaves_s = uint(x) >= uint(size), leaves_t = uint(y) >= uint(size);
  const int out = (leaves_s || leaves_t ? size - 1 : size) * (face % 2 == 0 ? 1 : -1);
  s = order::clamp(s, -size, size);
  t = order::clamp(t, leaves_s ? 1 - size : -size, leaves_s ? size - 1 : size);
  const int sign = face % 2 == 0 ? 1 : -1;
  const on_face<int> place = face < 2   ? on_face<int>(out, -t, -s * sign)
                             : face < 4 ? on_face<int>(s, out, t * sign)
                                        : on_face<int>(s * sign, -t, out);
  across = apply_address_mode(sampling::clamp_to_edge, (place.s + size - 1) / 2, size);
  down = apply_address_mode(sampling::clamp_to_edge, (place.t + size - 1) / 2, size);
  found = place.face;
}

// Two rows of two texels.
struct quad {
  reals upper_left, upper_right, lower_left, lower_right;
};

template <bool _IsCube>
__INGOT_SPECIALIZED quad fetch_quad(uint mode, word pixel_format, const image& level,
                                    const request& at, const axis& x, const axis& y, tap z) {
  const auto texel = [&](int right, int down) {
    if constexpr (_IsCube) {
      tap column, row;
      uint face;
      cross_edge(x.size, wrapping_sum(x.first, right), wrapping_sum(y.first, down), at.face, column,
                 row, face);
      return fetch(mode, pixel_format, level, at, column, row, {at.slice + face});
    } else {
      return fetch(mode, pixel_format, level, at,
                   apply_address_mode(sampling::address(0).of(mode), wrapping_sum(x.first, right), x.size),
                   apply_address_mode(sampling::address(1).of(mode), wrapping_sum(y.first, down), y.size), z);
    }
  };
  quad four{texel(0, 0), texel(1, 0), texel(0, 1), texel(1, 1)};
  if (_IsCube && !is_integer(pixel_format)) {
    // Only three texels meet at a corner, and their mean stands in for the fourth.
    const bool left = x.first < 0, right = x.first >= x.size - 1;
    const bool above = y.first < 0, below = y.first >= y.size - 1;
    const quad was = four;
    if (left && above) four.upper_left = (was.upper_right + was.lower_left + was.lower_right) / 3;
    if (right && above) four.upper_right = (was.upper_left + was.lower_left + was.lower_right) / 3;
    if (left && below) four.lower_left = (was.upper_left + was.upper_right + was.lower_right) / 3;
    if (right && below) four.lower_right = (was.upper_left + was.upper_right + was.lower_left) / 3;
  }
  return four;
}

inline reals mix(uint mode, word pixel_format, reals from, reals to, float fraction) {
  const uint reduction = sampling::reduction().of(mode);
  const bool may_be_infinite = format::kind().of(pixel_format) == format::floating;
  if (reduction == sampling::weighted_average && !may_be_infinite) {
    return __builtin_elementwise_fma(to - from, reals(fraction), from);
  }
  // A texel with no weight has no effect, whatever it holds.
  if (fraction == 0) to = 0;
  if (reduction == sampling::weighted_average) {
    return __builtin_elementwise_fma(to, reals(fraction), from * (1 - fraction));
  }
  if (fraction == 0) return from;
  return reduction == sampling::minimum ? __builtin_elementwise_min(from, to)
                                        : __builtin_elementwise_max(from, to);
}

inline reals mix(uint mode, word pixel_format, const quad& four, float across, float down) {
  return mix(mode, pixel_format, mix(mode, pixel_format, four.upper_left, four.upper_right, across),
             mix(mode, pixel_format, four.lower_left, four.lower_right, across), down);
}

// Of the Catmull-Rom spline, for the texel `step` after the last one at or before the position.
inline float cubic_weight(int step, float fraction) {
  const float distance = math::fabs(float(step) - fraction);
  return step == 0 || step == 1 ? (1.5f * distance - 2.5f) * distance * distance + 1
                                : ((2.5f - 0.5f * distance) * distance - 4) * distance + 2;
}

// The filter of `mode` for magnifying is the one to use.
template <int _Dimensions, bool _IsCube>
__INGOT_SPECIALIZED reals filter_level(uint mode, word pixel_format, const image& level,
                                       const request& at) {
  const uint filtering = sampling::mag_filter().of(mode);
  const bool is_nearest = filtering == sampling::nearest;
  const axis x(mode, 0, at, level.width, is_nearest), y(mode, 1, at, level.height, is_nearest);
  const axis z(mode, 2, at, level.slices, is_nearest);
  const auto along = [=](uint number, const axis& on, int step) {
    if (number >= _Dimensions) return tap{number == 2 ? at.slice + at.face : 0};
    return apply_address_mode(sampling::address(number).of(mode), wrapping_sum(on.first, step), on.size);
  };
  const auto texel = [&](int right, int down) {
    return fetch(mode, pixel_format, level, at, along(0, x, right), along(1, y, down), along(2, z, 0));
  };
  if (is_nearest) return texel(0, 0);
  if constexpr (_Dimensions == 1) {
    return mix(mode, pixel_format, texel(0, 0), texel(1, 0), x.fraction);
  } else {
    if (_Dimensions == 2 && !_IsCube && filtering == sampling::bicubic) {
      reals sum = 0;
      for (int down = -1; down <= 2; ++down) {
        for (int right = -1; right <= 2; ++right) {
          sum += cubic_weight(right, x.fraction) * cubic_weight(down, y.fraction) * texel(right, down);
        }
      }
      return sum;
    }
    const auto plane = [&](int step) {
      return mix(mode, pixel_format,
                 fetch_quad<_IsCube>(mode, pixel_format, level, at, x, y, along(2, z, step)),
                 x.fraction, y.fraction);
    };
    if constexpr (_Dimensions == 2) return plane(0);
    return mix(mode, pixel_format, plane(0), plane(1), z.fraction);
  }
}

// `levels` is the high half of the sampler.
template <int _Dimensions, bool _IsCube>
__INGOT_SPECIALIZED reals sample(uint mode, uint levels, word pixel_format,
                                 const abi::record* texture, const request& at) {
  constexpr float step = 1.0f / sampling::steps_per_level;
  const word whole = word(levels) << 32;
  const float least = order::max(sampling::least_level().of(whole) * step, at.least_level);
  const float most = (sampling::last_step - sampling::steps_below_last().of(whole)) * step;
  const float detail =
      order::min(order::max(at.level + sampling::bias_steps(whole) * step, least), most);
  const uint minifying = (mode & ~uint(sampling::mag_filter().holding(~0u))) |
                         sampling::mag_filter().holding(sampling::min_filter().of(mode));
  const auto at_level = [&](uint number) {
    const image level(texture, number, _Dimensions == 3);
    if (minifying != mode && detail > 0) {
      return filter_level<_Dimensions, _IsCube>(minifying, pixel_format, level, at);
    }
    return filter_level<_Dimensions, _IsCube>(mode, pixel_format, level, at);
  };
  const uint mips = sampling::mip_filter().of(mode);
  if (mips == sampling::no_mips) return at_level(0);
  const float lower = mips == sampling::nearest_mip ? math::ceil(detail - 0.5f) : math::floor(detail);
  const reals color = at_level(uint(lower));
  if (mips == sampling::nearest_mip || detail == lower) return color;
  return mix(mode, pixel_format, color, at_level(uint(lower) + 1), detail - lower);
}

// One channel of the four texels that a linear filter would use, anticlockwise from the lower left.
template <bool _IsCube>
reals gather(uint mode, const abi::record* texture, const request& at, uint channel) {
  const image level(texture, 0, false);
  const quad four = fetch_quad<_IsCube>(mode, texture->format, level, at,
                                        axis(mode, 0, at, level.width, false),
                                        axis(mode, 1, at, level.height, false), {at.slice});
  const auto pick = [=](reals texel) {
    return channel < 2 ? (channel == 0 ? texel.x : texel.y) : channel == 2 ? texel.z : texel.w;
  };
  return {pick(four.lower_left), pick(four.lower_right), pick(four.upper_right), pick(four.upper_left)};
}

}  // namespace __ingot::texels

#pragma float_control(pop)

#endif
