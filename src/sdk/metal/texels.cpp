#include "sdk/metal/texels.hpp"

#include "ingot/ingot.hpp"
#include "support/fail.hpp"

namespace ingot::sdk {
namespace {

constexpr std::string_view kMipmapKernels = R"(
#include <metal_stdlib>
using namespace metal;
constexpr sampler kLinear(filter::linear);

kernel void layers(texture2d_array<float> from, texture2d_array<float, access::write> to,
                   uint3 at [[thread_position_in_grid]], uint3 size [[threads_per_grid]]) {
  to.write(from.sample(kLinear, (float2(at.xy) + 0.5f) / float2(size.xy), at.z), at.xy, at.z);
}

kernel void volume(texture3d<float> from, texture3d<float, access::write> to,
                   uint3 at [[thread_position_in_grid]], uint3 size [[threads_per_grid]]) {
  to.write(from.sample(kLinear, (float3(at) + 0.5f) / float3(size)), at);
}
)";

std::int64_t as_length(std::size_t count) { return static_cast<std::int64_t>(count); }

}  // namespace

std::size_t texel_bytes(PixelFormat format) {
  const auto [dtype, elements] = texel_layout(format);
  return size_of(dtype) * elements;
}

Array images_of(const Texture& texture, std::size_t level) {
  const Array texels = texture.texels(std::min<std::size_t>(level, UINT32_MAX));
  const TextureType type = texture.descriptor().type;
  const bool has_rows = type > TextureType::texture1d_array && type != TextureType::texture_buffer;
  const std::size_t columns = texels.rank() - 2;
  const std::size_t outer = columns - has_rows;
  std::int64_t images = 1;
  for (std::size_t axis = 0; axis < outer; ++axis) images *= texels.shape()[axis];
  const std::span strides = texels.strides();
  const std::int64_t height = has_rows ? texels.shape()[outer] : 1;
  const std::int64_t row = has_rows ? strides[outer] : texels.shape()[columns] * strides[columns];
  return Array::strided(texels.buffer(), texels.dtype(),
                        {images, height, texels.shape()[columns], texels.shape()[columns + 1]},
                        {outer != 0 ? strides[outer - 1] : height * row, row, strides[columns], 1},
                        texels.byte_offset());
}

Array box_in(const Texture& texture, std::size_t level, std::size_t slice, Triple origin,
             Triple size) {
  const Array images = images_of(texture, level);
  const auto element = as_length(size_of(images.dtype()));
  origin[2] += slice;
  std::size_t offset = images.byte_offset();
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto length = static_cast<std::size_t>(images.shape()[2 - axis]);
    if (origin[axis] > length || size[axis] > length - origin[axis]) {
      detail::fail(ErrorKind::invalid_argument,
                   "a region of {}x{}x{} at ({}, {}, {}) does not fit level {} of {}", size[0],
                   size[1], size[2], origin[0], origin[1], origin[2], level, to_string(texture));
    }
    if (size[0] * size[1] * size[2] != 0)
      offset += origin[axis] * images.strides()[2 - axis] * element;
  }
  return Array::strided(images.buffer(), DType::uint8,
                        {size[2], size[1], size[0] * images.strides()[2] * element},
                        {images.strides()[0] * element, images.strides()[1] * element, 1}, offset);
}

Array box_like(const Array& box, const Buffer& buffer, std::size_t offset, std::size_t row_bytes,
               std::size_t image_bytes) {
  const std::int64_t row = row_bytes != 0 ? as_length(row_bytes) : box.shape()[2];
  if (row < box.shape()[2]) {
    detail::fail(ErrorKind::invalid_argument, "bytesPerRow is {}, but a row has {} bytes", row,
                 box.shape()[2]);
  }
  return Array::strided(buffer, DType::uint8, box.shape(),
                        {image_bytes != 0 ? as_length(image_bytes) : row * box.shape()[1], row, 1},
                        offset);
}

void copy_box(const Stream& stream, const Array& destination, const Array& source) {
  if (destination.is_contiguous() && source.is_contiguous() &&
      destination.shape() == source.shape()) {
    stream.copy(destination.buffer(), destination.byte_offset(), source.buffer(),
                source.byte_offset(), source.size());
  } else {
    assign(stream, destination, source);
  }
}

void generate_mipmaps(const Stream& stream, const Texture& texture) {
  static const auto* const kernels = new Library(
      Library::from_source(kMipmapKernels, {.name = "mipmaps.metal", .math = MathMode::safe}));
  const TextureDescriptor& whole = texture.descriptor();
  const bool is_volume = whole.type == TextureType::texture3d;
  const TextureViewOptions options{whole.format,
                                   is_volume ? whole.type : TextureType::texture2d_array};
  for (std::uint32_t level = 1; level < whole.mip_levels; ++level) {
    const Array made = images_of(texture, level);
    kernels->function(is_volume ? "volume" : "layers")
        .dispatch(stream,
                  Dispatch(Threads(made.shape()[2], made.shape()[1], made.shape()[0]), {16, 16})
                      .texture(0, Texture::view(images_of(texture, level - 1), options))
                      .texture(1, Texture::view(made, options)));
  }
}

}  // namespace ingot::sdk
