// What describes a texture or a sampler. See docs/textures.md.
#pragma once

#include <cstdint>
#include <string_view>

#include "ingot/dtype.hpp"
#include "ingot/export.hpp"

namespace ingot {

/// The values are those of `MTLPixelFormat`. A name lists the channels from the lowest bits up.
enum class PixelFormat : std::uint16_t {
  a8unorm = 1,
  r8unorm = 10,
  r8unorm_srgb = 11,
  r8snorm = 12,
  r8uint = 13,
  r8sint = 14,
  r16unorm = 20,
  r16snorm = 22,
  r16uint = 23,
  r16sint = 24,
  r16float = 25,
  rg8unorm = 30,
  rg8unorm_srgb = 31,
  rg8snorm = 32,
  rg8uint = 33,
  rg8sint = 34,
  b5g6r5unorm = 40,
  a1bgr5unorm = 41,
  abgr4unorm = 42,
  bgr5a1unorm = 43,
  r32uint = 53,
  r32sint = 54,
  r32float = 55,
  rg16unorm = 60,
  rg16snorm = 62,
  rg16uint = 63,
  rg16sint = 64,
  rg16float = 65,
  rgba8unorm = 70,
  rgba8unorm_srgb = 71,
  rgba8snorm = 72,
  rgba8uint = 73,
  rgba8sint = 74,
  bgra8unorm = 80,
  bgra8unorm_srgb = 81,
  rgb10a2unorm = 90,
  rgb10a2uint = 91,
  rg11b10float = 92,
  rgb9e5float = 93,
  bgr10a2unorm = 94,
  rg32uint = 103,
  rg32sint = 104,
  rg32float = 105,
  rgba16unorm = 110,
  rgba16snorm = 112,
  rgba16uint = 113,
  rgba16sint = 114,
  rgba16float = 115,
  rgba32uint = 123,
  rgba32sint = 124,
  rgba32float = 125,
  depth16unorm = 250,
  depth32float = 252,
};

/// The enumerator's name. Throws `unsupported_dtype` for any other value.
INGOT_API std::string_view to_string(PixelFormat format);
/// Ignores case and underscores, so that Metal's `RGBA8Unorm_sRGB` works. Throws
/// `unsupported_dtype` for any other format, such as a compressed one.
INGOT_API PixelFormat pixel_format_from_name(std::string_view name);

/// What one texel is in an array. A packed format has one unsigned integer.
struct TexelLayout {
  DType dtype;
  std::size_t elements;
};

INGOT_API TexelLayout texel_layout(PixelFormat format);

/// As MSL names them. A depth texture has the type of the same shape, and a depth format.
enum class TextureType : std::uint8_t {
  texture1d,
  texture1d_array,
  texture2d,
  texture2d_array,
  texture3d,
  texturecube,
  texturecube_array,
  texture_buffer,
};

/// MSL's `access`. Sampling is a kind of reading.
enum class TextureAccess : std::uint8_t { sample, read, write, read_write };

/// These give the enumerator's name.
INGOT_API std::string_view to_string(TextureType type) noexcept;
INGOT_API std::string_view to_string(TextureAccess access) noexcept;

struct TextureDescriptor {
  TextureType type = TextureType::texture2d;
  PixelFormat format = PixelFormat::rgba8unorm;
  std::uint32_t width = 1;
  std::uint32_t height = 1;
  std::uint32_t depth = 1;
  std::uint32_t array_length = 1;
  std::uint32_t mip_levels = 1;
  TextureAccess access = TextureAccess::read_write;  ///< What kernels may declare.
};

enum class AddressMode : std::uint8_t {
  clamp_to_edge,
  repeat,
  mirrored_repeat,
  clamp_to_zero,
  clamp_to_border,
  mirror_clamp_to_edge,
};

enum class Filter : std::uint8_t { nearest, linear };
enum class MipFilter : std::uint8_t { none, nearest, linear };
enum class BorderColor : std::uint8_t { transparent_black, opaque_black, opaque_white };

/// The values are those of `MTLCompareFunction`.
enum class CompareFunction : std::uint8_t {
  never,
  less,
  equal,
  less_equal,
  greater,
  not_equal,
  greater_equal,
  always,
};

/// The defaults are Metal's.
struct SamplerDescriptor {
  Filter min_filter = Filter::nearest;
  Filter mag_filter = Filter::nearest;
  MipFilter mip_filter = MipFilter::none;
  AddressMode s_address = AddressMode::clamp_to_edge;
  AddressMode t_address = AddressMode::clamp_to_edge;
  AddressMode r_address = AddressMode::clamp_to_edge;
  BorderColor border_color = BorderColor::transparent_black;
  bool normalized_coordinates = true;
  CompareFunction compare = CompareFunction::never;
  float lod_min_clamp = 0;
  float lod_max_clamp = 1000;
};

}  // namespace ingot
