// The sampler, its settings, and the options of a call that samples.
#ifndef __INGOT_SAMPLER_H
#define __INGOT_SAMPLER_H

#include "prelude.h"
#include "resource_layouts.h"

// A name of the user's own hides one from this namespace.
namespace metal {
inline namespace __textures {

// The values are those of resource_layouts.h.
enum class coord { normalized, pixel };
#define __INGOT_ADDRESS_MODES { clamp_to_edge, repeat, mirrored_repeat, clamp_to_zero, clamp_to_border }
enum class address __INGOT_ADDRESS_MODES;
enum class s_address __INGOT_ADDRESS_MODES;
enum class t_address __INGOT_ADDRESS_MODES;
enum class r_address __INGOT_ADDRESS_MODES;
#undef __INGOT_ADDRESS_MODES
enum class filter { nearest, linear, bicubic };
enum class mag_filter { nearest, linear, bicubic };
enum class min_filter { nearest, linear, bicubic };
enum class mip_filter { none, nearest, linear };
enum class border_color { transparent_black, opaque_black, opaque_white };
enum class reduction { weighted_average, minimum, maximum };
enum class compare_func { never, less, equal, less_equal, greater, not_equal, greater_equal, always, none = never };
enum class component { x, y, z, w };

struct lod_clamp {
  float min, max;
  constexpr lod_clamp(float min, float max) : min(min), max(max) {}
};

#define __INGOT_OPTION(name, type, member)                \
  struct name {                                           \
    type member;                                          \
    constexpr explicit name(type given) : member(given) {} \
  };
__INGOT_OPTION(max_anisotropy, int, value)
__INGOT_OPTION(bias, float, value)
__INGOT_OPTION(level, float, lod)
__INGOT_OPTION(min_lod_clamp, float, lod)
#undef __INGOT_OPTION

#define __INGOT_GRADIENT(name, type)                                 \
  struct name {                                                      \
    type dPdx, dPdy;                                                 \
    constexpr name(type dPdx, type dPdy) : dPdx(dPdx), dPdy(dPdy) {} \
  };
__INGOT_GRADIENT(gradient2d, float2)
__INGOT_GRADIENT(gradient3d, float3)
__INGOT_GRADIENT(gradientcube, float3)
#undef __INGOT_GRADIENT

}  // namespace __textures
}  // namespace metal

namespace __ingot::abi::sampling {

constexpr word bits_for(metal::coord value) { return in_pixels().holding(uint(value)); }
constexpr word bits_for(metal::s_address value) { return address(0).holding(uint(value)); }
constexpr word bits_for(metal::t_address value) { return address(1).holding(uint(value)); }
constexpr word bits_for(metal::r_address value) { return address(2).holding(uint(value)); }
constexpr word bits_for(metal::mag_filter value) { return mag_filter().holding(uint(value)); }
constexpr word bits_for(metal::min_filter value) { return min_filter().holding(uint(value)); }
constexpr word bits_for(metal::mip_filter value) { return mip_filter().holding(uint(value)); }
constexpr word bits_for(metal::border_color value) { return border().holding(uint(value)); }
constexpr word bits_for(metal::reduction value) { return reduction().holding(uint(value)); }
constexpr word bits_for(metal::compare_func value) { return comparison().holding(uint(value)); }
constexpr word bits_for(metal::lod_clamp range) { return level_clamp(range.min, range.max); }
constexpr word bits_for(metal::bias shift) { return level_bias().holding(to_steps(shift.value)); }
constexpr word bits_for(metal::max_anisotropy) { return 0; }

constexpr word bits_for(metal::address value) {
  return bits_for(metal::s_address(value)) | bits_for(metal::t_address(value)) |
         bits_for(metal::r_address(value));
}

constexpr word bits_for(metal::filter value) {
  return bits_for(metal::mag_filter(value)) | bits_for(metal::min_filter(value));
}

}  // namespace __ingot::abi::sampling

namespace metal {
inline namespace __textures {

struct alignas(8) sampler {
  uint __mode = 0;
  uint __levels = 0;

  constexpr sampler() = default;

  template <class... _Settings,
            class = decltype((__ingot::abi::sampling::bits_for(__ingot::value_of<_Settings>()) | ...))>
  constexpr sampler(_Settings... settings) {
    const ulong bits = (__ingot::abi::sampling::bits_for(settings) | ...);
    __mode = uint(bits);
    __levels = uint(bits >> 32);
  }
};

}  // namespace __textures
}  // namespace metal

#endif
