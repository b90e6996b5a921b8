// Moving boxes of texels as plain bytes.
#pragma once

#include <array>
#include <cstddef>

#include "ingot/array.hpp"
#include "ingot/texture.hpp"

namespace ingot::sdk {

using Triple = std::array<std::size_t, 3>;

std::size_t texel_bytes(PixelFormat format);

/// A mip level as [images, height, width, channels]. An image is a layer, a face or a depth.
Array images_of(const Texture& texture, std::size_t level);

/// The bytes of a box, as [images, rows, bytes]. Throws `invalid_argument` if it does not fit.
Array box_in(const Texture& texture, std::size_t level, std::size_t slice, Triple origin,
             Triple size);
/// Bytes of the same shape in a buffer. A pitch of 0 means that there are no gaps.
Array box_like(const Array& box, const Buffer& buffer, std::size_t offset, std::size_t row_bytes,
               std::size_t image_bytes);
void copy_box(const Stream& stream, const Array& destination, const Array& source);

/// Fills each level from the one before, with a linear filter.
void generate_mipmaps(const Stream& stream, const Texture& texture);

}  // namespace ingot::sdk
