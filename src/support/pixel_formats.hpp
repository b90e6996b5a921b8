#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ingot/dtype.hpp"
#include "ingot/texture_types.hpp"

namespace ingot::detail {

struct FormatTraits {
  PixelFormat format;
  std::string_view name;
  std::uint64_t layout;  ///< As the standard library's `resource_layouts.h` describes it.
  std::uint32_t bytes;
  /// A texel as an array holds it.
  DType dtype;
  std::uint32_t elements;
  /// Float32, uint32 or int32: the kind of number that a kernel computes with.
  DType component;

  [[nodiscard]] bool is_depth() const { return format >= PixelFormat::depth16unorm; }
};

/// Throws `unsupported_dtype` for a value that is no enumerator.
const FormatTraits& traits_of(PixelFormat format);

/// The format with channels in the order of RGBA, and normalized if one is.
std::optional<PixelFormat> usual_format(DType dtype, std::int64_t channels);

}  // namespace ingot::detail
