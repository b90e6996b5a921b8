// Finds texels in memory, and converts them to and from what a kernel computes with.
#ifndef __INGOT_TEXELS_H
#define __INGOT_TEXELS_H

#include "../metal_pixel"
#include "resource_layouts.h"

// The compiler copies such a function into each caller that passes a constant as its first argument,
// less the code for other values. The remaining callers share it.
#define __INGOT_SPECIALIZED inline __attribute__((noinline, section("ingot.specialized")))

// A texture gives the same bits in every math mode.
#pragma float_control(precise, on, push)

namespace __ingot::texels {

namespace format = abi::format;
using abi::word;

// Red, green, blue and alpha, as floats or as integers.
typedef uint words __attribute__((ext_vector_type(4)));
typedef uint word_pair __attribute__((ext_vector_type(2)));
typedef float reals __attribute__((ext_vector_type(4)));

// A whole number below this becomes a float's low bits when the two are added, which is faster than
// a conversion.
constexpr float whole_offset = 0x1p23f;
constexpr uint whole_offset_bits = 0x4b000000;

inline uint low_bits(uint count) { return count >= 32 ? ~0u : (1u << count) - 1; }

inline bool is_integer(word pixel_format) {
  return format::kind().of(pixel_format) >= format::unsigned_integer;
}

inline uint one_in(word pixel_format) { return is_integer(pixel_format) ? 1 : as_type<uint>(1.0f); }

struct srgb_table {
  float linear[256] = {};

  constexpr srgb_table() {
    for (int code = 0; code < 256; ++code) {
      // The power of 2.4 is a square times the square's fifth root, which Newton's method finds.
      const double base = (double(code) * 1000 / 255 + 55) / 1055, square = base * base;
      double root = 1;
      for (int step = 0; step < 16; ++step) root = (4 * root + square / (root * root * root * root)) / 5;
      linear[code] = float(code <= 10 ? double(code) * 100 / (255 * 1292) : square * root);
    }
  }
};

template <int = 0>
constexpr srgb_table srgb_codes;

template <uint _Channel>
uint decode(word pixel_format, words stored) {
  const uint width = format::width(_Channel).of(pixel_format);
  const uint offset = format::offset(_Channel).of(pixel_format);
  if (width == 0) return _Channel == 3 ? one_in(pixel_format) : 0;
  const uint own = offset < 64 ? (offset < 32 ? stored.x : stored.y) : offset < 96 ? stored.z : stored.w;
  const uint field = own >> offset % 32 & low_bits(width);
  const int with_sign = int(field << (32 - width)) >> (32 - width);
  const uint kind = format::kind().of(pixel_format);
  if (kind == format::srgb && _Channel != 3) return as_type<uint>(srgb_codes<>.linear[field & 255]);
  if (kind == format::unorm || kind == format::srgb) {
    const float step = 1 / float(low_bits(width));
    return as_type<uint>(
        __builtin_elementwise_fma(as_type<float>(field | whole_offset_bits), step, -whole_offset * step));
  }
  if (kind == format::snorm) {
    return as_type<uint>(order::max(float(with_sign) * (1 / float(low_bits(width - 1))), -1.0f));
  }
  if (kind == format::shared_exponent) {
    return as_type<uint>(float(field) * math::power_of_two(int(own >> 27) - 24));
  }
  if (kind == format::floating && width < 32) {
    // The narrower floats are halves without the sign and some of the mantissa.
    return as_type<uint>(float(as_type<half>(ushort(width == 16 ? field : field << (15 - width)))));
  }
  return kind == format::signed_integer ? with_sign : field;
}

inline uint encode_field(uint kind, uint width, uint value) {
  const float real = as_type<float>(value);
  if (kind == format::unorm) {
    return as_type<uint>(__builtin_elementwise_fma(blend::saturate(real), float(low_bits(width)), whole_offset)) -
           whole_offset_bits;
  }
  if (kind == format::snorm) return pack::to_snorm(real, width);
  if (kind == format::srgb) return pack::to_srgb(real, 8);
  if (kind == format::unsigned_integer) return order::min(value, low_bits(width));
  if (kind == format::signed_integer) {
    return order::clamp(int(value), int(~low_bits(width - 1)), int(low_bits(width - 1)));
  }
  if (width == 32) return value;
  return width == 16 ? as_type<ushort>(half(real)) : pixel::rg11b10f<>::to_field(real, width - 5);
}

template <uint _Channel>
words encode(word pixel_format, words color) {
  const uint width = format::width(_Channel).of(pixel_format);
  const uint offset = format::offset(_Channel).of(pixel_format);
  if (width == 0) return 0;
  uint kind = format::kind().of(pixel_format);
  if (kind == format::srgb && _Channel == 3) kind = format::unorm;
  const uint mask = kind == format::unorm ? ~0u : low_bits(width);
  const uint field = (encode_field(kind, width, color[_Channel]) & mask) << offset % 32;
  const auto if_in = [=](uint index) { return offset / 32 == index ? field : 0; };
  return {if_in(0), if_in(1), if_in(2), if_in(3)};
}

// A texel that is not present has all its bits zero. The address is a valid one all the same, so
// that loads need no branch.
__INGOT_SPECIALIZED words load(word pixel_format, const uchar* address, bool is_present) {
  words stored = 0;
  const uint bytes = format::bytes().of(pixel_format);
  if (bytes == 1) stored.x = *address;
  if (bytes == 2) stored.x = *(const ushort*)address;
  if (bytes == 4) stored.x = *(const uint*)address;
  if (bytes == 8) stored.xy = *(const word_pair*)address;
  if (bytes == 16) stored = *(const words*)address;
  stored &= is_present ? ~0u : 0;
  return {decode<0>(pixel_format, stored), decode<1>(pixel_format, stored),
          decode<2>(pixel_format, stored), decode<3>(pixel_format, stored)};
}

__INGOT_SPECIALIZED void store(word pixel_format, uchar* address, words color) {
  words stored = 0;
  if (format::kind().of(pixel_format) == format::shared_exponent) {
    const reals real = as_type<reals>(color);
    stored.x = pixel::rgb9e5<>::encode(float3(real.x, real.y, real.z));
  } else {
    // The fields do not overlap, and a GPU shifts and adds in one step.
    stored = encode<0>(pixel_format, color) + encode<1>(pixel_format, color) +
             encode<2>(pixel_format, color) + encode<3>(pixel_format, color);
  }
  const uint bytes = format::bytes().of(pixel_format);
  if (bytes == 1) *address = stored.x;
  if (bytes == 2) *(ushort*)address = stored.x;
  if (bytes == 4) *(uint*)address = stored.x;
  if (bytes == 8) *(word_pair*)address = stored.xy;
  if (bytes == 16) *(words*)address = stored;
}

// One mip level. No guard checks the addresses of texels, so every index has to lie inside it.
struct image {
  uchar* memory;
  word pixel_format;
  word image_bytes;
  uint row_bytes;
  uint width, height, slices;

  image(const abi::record* texture, uint level, bool is_volume) {
    const auto& layout = *(const abi::texture_layout*)texture->descriptor;
    memory = (uchar*)texture->memory;
    pixel_format = texture->format;
    image_bytes = layout.image_bytes;
    row_bytes = layout.row_bytes;
    width = layout.width;
    height = layout.height;
    slices = layout.slices;
    // No texture has 16 levels, whatever a stray handle leads to.
    for (uint rest = order::min(level, layout.levels - 1) % 16; rest > 0; --rest) {
      memory += slices * image_bytes;
      width = order::max(width / 2, 1u);
      height = order::max(height / 2, 1u);
      if (is_volume) slices = order::max(slices / 2, 1u);
      row_bytes = width * format::bytes().of(pixel_format);
      image_bytes = word(row_bytes) * height;
    }
  }

  uchar* address(uint x, uint y, uint slice) const {
    return memory + slice * image_bytes + word(y) * row_bytes +
           word(x) * format::bytes().of(pixel_format);
  }
};

}  // namespace __ingot::texels

#pragma float_control(pop)

#endif
