// A texture's texels lie in ordinary memory on every device.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>

#include "backends/backend.hpp"

namespace ingot::backend {

/// What a device's own API makes of a texture, if it needs anything.
class NativeTexture : public Interface {
 public:
  [[nodiscard]] virtual std::uint64_t resource_id() const = 0;
};

struct MipLevel {
  std::size_t offset;  ///< In bytes from level 0.
  std::size_t width;
  std::size_t height;
  std::size_t slices;
  std::size_t row_bytes;
  std::size_t image_bytes;

  [[nodiscard]] std::size_t end() const { return offset + slices * image_bytes; }
};

struct Texture {
  TextureDescriptor descriptor;
  layouts::texture_layout layout;
  std::unique_ptr<NativeTexture> native = {};

  [[nodiscard]] std::size_t texel_bytes() const {
    return layouts::format::bytes().of(layout.format);
  }

  [[nodiscard]] MipLevel level(std::uint32_t number) const {
    MipLevel at{
        0, layout.width, layout.height, layout.slices, layout.row_bytes, layout.image_bytes};
    for (; number > 0; --number) {
      at.offset = at.end();
      at.width = std::max<std::size_t>(at.width / 2, 1);
      at.height = std::max<std::size_t>(at.height / 2, 1);
      if (descriptor.type == TextureType::texture3d) {
        at.slices = std::max<std::size_t>(at.slices / 2, 1);
      }
      at.row_bytes = at.width * texel_bytes();
      at.image_bytes = at.height * at.row_bytes;
    }
    return at;
  }
};

}  // namespace ingot::backend
