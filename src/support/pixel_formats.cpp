#include "support/pixel_formats.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "../../stdlib/ingot/resource_layouts.h"
#include "support/fail.hpp"

namespace ingot {

namespace detail {

namespace {

namespace format = __ingot::abi::format;

constexpr DType element_type(format::encoding kind, unsigned bits) {
  if (kind == format::floating) return bits == 16 ? DType::float16 : DType::float32;
  if (kind == format::snorm || kind == format::signed_integer) {
    return bits == 8 ? DType::int8 : bits == 16 ? DType::int16 : DType::int32;
  }
  return bits == 8 ? DType::uint8 : bits == 16 ? DType::uint16 : DType::uint32;
}

/// `order` has a letter for each field from the lowest bits up, and `widths` has their bits.
constexpr FormatTraits describe(PixelFormat value, std::string_view name, format::encoding kind,
                                std::string_view order, std::array<unsigned, 4> widths) {
  std::uint64_t layout = format::kind().holding(kind);
  unsigned bits = 0;
  for (std::size_t field = 0; field < order.size(); bits += widths[field++]) {
    const std::size_t channel = std::string_view("rgba").find(order[field]);
    if (channel == std::string_view::npos) continue;
    layout |= format::offset(channel).holding(bits) | format::width(channel).holding(widths[field]);
  }
  const bool is_packed = widths[0] % 8 != 0;
  return {.format = value,
          .name = name,
          .layout = layout | format::bytes().holding(bits / 8),
          .bytes = bits / 8,
          .dtype = is_packed ? element_type(format::unorm, bits) : element_type(kind, widths[0]),
          .elements = is_packed ? 1 : bits / widths[0],
          .component = kind == format::unsigned_integer ? DType::uint32
                       : kind == format::signed_integer ? DType::int32
                                                        : DType::float32};
}

#define INGOT_FORMAT(name, kind, order, ...) \
  describe(PixelFormat::name, #name, format::kind, order, {__VA_ARGS__})

constexpr std::array kFormats = {
    INGOT_FORMAT(a8unorm, unorm, "a", 8),
    INGOT_FORMAT(r8unorm, unorm, "r", 8),
    INGOT_FORMAT(r8unorm_srgb, srgb, "r", 8),
    INGOT_FORMAT(r8snorm, snorm, "r", 8),
    INGOT_FORMAT(r8uint, unsigned_integer, "r", 8),
    INGOT_FORMAT(r8sint, signed_integer, "r", 8),
    INGOT_FORMAT(r16unorm, unorm, "r", 16),
    INGOT_FORMAT(r16snorm, snorm, "r", 16),
    INGOT_FORMAT(r16uint, unsigned_integer, "r", 16),
    INGOT_FORMAT(r16sint, signed_integer, "r", 16),
    INGOT_FORMAT(r16float, floating, "r", 16),
    INGOT_FORMAT(rg8unorm, unorm, "rg", 8, 8),
    INGOT_FORMAT(rg8unorm_srgb, srgb, "rg", 8, 8),
    INGOT_FORMAT(rg8snorm, snorm, "rg", 8, 8),
    INGOT_FORMAT(rg8uint, unsigned_integer, "rg", 8, 8),
    INGOT_FORMAT(rg8sint, signed_integer, "rg", 8, 8),
    INGOT_FORMAT(b5g6r5unorm, unorm, "bgr", 5, 6, 5),
    INGOT_FORMAT(a1bgr5unorm, unorm, "abgr", 1, 5, 5, 5),
    INGOT_FORMAT(abgr4unorm, unorm, "abgr", 4, 4, 4, 4),
    INGOT_FORMAT(bgr5a1unorm, unorm, "bgra", 5, 5, 5, 1),
    INGOT_FORMAT(r32uint, unsigned_integer, "r", 32),
    INGOT_FORMAT(r32sint, signed_integer, "r", 32),
    INGOT_FORMAT(r32float, floating, "r", 32),
    INGOT_FORMAT(rg16unorm, unorm, "rg", 16, 16),
    INGOT_FORMAT(rg16snorm, snorm, "rg", 16, 16),
    INGOT_FORMAT(rg16uint, unsigned_integer, "rg", 16, 16),
    INGOT_FORMAT(rg16sint, signed_integer, "rg", 16, 16),
    INGOT_FORMAT(rg16float, floating, "rg", 16, 16),
    INGOT_FORMAT(rgba8unorm, unorm, "rgba", 8, 8, 8, 8),
    INGOT_FORMAT(rgba8unorm_srgb, srgb, "rgba", 8, 8, 8, 8),
    INGOT_FORMAT(rgba8snorm, snorm, "rgba", 8, 8, 8, 8),
    INGOT_FORMAT(rgba8uint, unsigned_integer, "rgba", 8, 8, 8, 8),
    INGOT_FORMAT(rgba8sint, signed_integer, "rgba", 8, 8, 8, 8),
    INGOT_FORMAT(bgra8unorm, unorm, "bgra", 8, 8, 8, 8),
    INGOT_FORMAT(bgra8unorm_srgb, srgb, "bgra", 8, 8, 8, 8),
    INGOT_FORMAT(rgb10a2unorm, unorm, "rgba", 10, 10, 10, 2),
    INGOT_FORMAT(rgb10a2uint, unsigned_integer, "rgba", 10, 10, 10, 2),
    INGOT_FORMAT(rg11b10float, floating, "rgb", 11, 11, 10),
    INGOT_FORMAT(rgb9e5float, shared_exponent, "rgbe", 9, 9, 9, 5),
    INGOT_FORMAT(bgr10a2unorm, unorm, "bgra", 10, 10, 10, 2),
    INGOT_FORMAT(rg32uint, unsigned_integer, "rg", 32, 32),
    INGOT_FORMAT(rg32sint, signed_integer, "rg", 32, 32),
    INGOT_FORMAT(rg32float, floating, "rg", 32, 32),
    INGOT_FORMAT(rgba16unorm, unorm, "rgba", 16, 16, 16, 16),
    INGOT_FORMAT(rgba16snorm, snorm, "rgba", 16, 16, 16, 16),
    INGOT_FORMAT(rgba16uint, unsigned_integer, "rgba", 16, 16, 16, 16),
    INGOT_FORMAT(rgba16sint, signed_integer, "rgba", 16, 16, 16, 16),
    INGOT_FORMAT(rgba16float, floating, "rgba", 16, 16, 16, 16),
    INGOT_FORMAT(rgba32uint, unsigned_integer, "rgba", 32, 32, 32, 32),
    INGOT_FORMAT(rgba32sint, signed_integer, "rgba", 32, 32, 32, 32),
    INGOT_FORMAT(rgba32float, floating, "rgba", 32, 32, 32, 32),
    INGOT_FORMAT(depth16unorm, unorm, "r", 16),
    INGOT_FORMAT(depth32float, floating, "r", 32),
};

#undef INGOT_FORMAT

std::string folded(std::string_view name) {
  std::string letters;
  for (const unsigned char letter : name) {
    if (letter != '_') letters += static_cast<char>(std::tolower(letter));
  }
  return letters;
}

}  // namespace

const FormatTraits& traits_of(PixelFormat format) {
  const auto* found = std::ranges::find(kFormats, format, &FormatTraits::format);
  if (found == kFormats.end()) {
    fail(ErrorKind::unsupported_dtype, "the pixel format with the value {} is not supported",
         static_cast<int>(format));
  }
  return *found;
}

std::optional<PixelFormat> usual_format(DType dtype, std::int64_t channels) {
  for (const FormatTraits& traits : kFormats) {
    const bool has_whole_red =
        format::width(0).of(traits.layout) * traits.elements == 8 * traits.bytes;
    if (traits.dtype == dtype && traits.elements == channels && has_whole_red) {
      return traits.format;
    }
  }
  return std::nullopt;
}

}  // namespace detail

std::string_view to_string(PixelFormat format) { return detail::traits_of(format).name; }

TexelLayout texel_layout(PixelFormat format) {
  const detail::FormatTraits& traits = detail::traits_of(format);
  return {traits.dtype, static_cast<std::size_t>(traits.elements)};
}

PixelFormat pixel_format_from_name(std::string_view name) {
  for (const detail::FormatTraits& traits : detail::kFormats) {
    if (detail::folded(traits.name) == detail::folded(name)) return traits.format;
  }
  detail::fail(ErrorKind::unsupported_dtype,
               "the pixel format '{}' is not supported: Ingot has the uncompressed color and depth "
               "formats, such as rgba8unorm, and no compressed, extended-range, YUV or stencil one",
               name);
}

}  // namespace ingot
