#include "backends/metal/textures.hpp"

#include <array>

#include "support/fail.hpp"
#include "support/pixel_formats.hpp"

namespace ingot::backend::metal {

namespace {

Object describe_texture(const TextureDescriptor& wanted, bool is_mirror) {
  // `MTLTextureType`, in the order of `TextureType`.
  constexpr std::array<Count, 8> kTypes = {0, 1, 2, 3, 7, 5, 6, 9};
  constexpr Count kRead = 1;
  constexpr Count kWrite = 2;
  constexpr Count kAtomic = 0x20;
  constexpr Count kShared = 0;
  constexpr Count kPrivate = 2;
  const bool writes =
      wanted.access >= TextureAccess::write && !detail::traits_of(wanted.format).is_depth();
  const bool has_atomics =
      writes && (wanted.format == PixelFormat::r32uint || wanted.format == PixelFormat::r32sint ||
                 wanted.format == PixelFormat::rg32uint);
  Object descriptor = create("MTLTextureDescriptor");
  texture::set_type(descriptor, kTypes.at(static_cast<std::size_t>(wanted.type)));
  texture::set_format(descriptor, static_cast<Count>(wanted.format));
  texture::set_width(descriptor, wanted.width);
  texture::set_height(descriptor, wanted.height);
  texture::set_depth(descriptor, wanted.depth);
  texture::set_layers(descriptor, wanted.array_length);
  texture::set_levels(descriptor, wanted.mip_levels);
  texture::set_usage(descriptor, kRead | (writes ? kWrite : 0) | (has_atomics ? kAtomic : 0));
  texture::set_storage(descriptor, is_mirror ? kPrivate : kShared);
  return descriptor;
}

/// The bytes of a row if the texture can lie over its buffer, and otherwise 0.
Count shared_row_bytes(Id device, const Texture& texture, Place texels) {
  const TextureDescriptor& wanted = texture.descriptor;
  const bool is_buffer = wanted.type == TextureType::texture_buffer;
  if ((wanted.type != TextureType::texture2d && !is_buffer) || wanted.mip_levels != 1 ||
      detail::traits_of(wanted.format).is_depth()) {
    return 0;
  }
  const Count alignment = (is_buffer ? device::texel_buffer_alignment : device::row_alignment)(
      device, static_cast<Count>(wanted.format));
  const Count row_bytes = is_buffer ? texture.layout.image_bytes : texture.layout.row_bytes;
  // Metal wants room for the whole of the last row, which a crop at a buffer's end may lack.
  const bool has_room = texels.offset + row_bytes * wanted.height <= buffer::length(texels.buffer);
  return has_room && (texels.offset | row_bytes) % alignment == 0 ? row_bytes : 0;
}

Object describe_sampler(std::uint64_t bits) {
  namespace sampling = layouts::sampling;
  // `MTLSamplerAddressMode`, in the order of `AddressMode`.
  constexpr std::array<Count, 6> kModes = {0, 2, 3, 4, 5, 1};
  const auto level = [](unsigned steps) {
    return static_cast<float>(steps) / static_cast<float>(sampling::steps_per_level);
  };
  Object descriptor = create("MTLSamplerDescriptor");
  sampler::set_min_filter(descriptor, sampling::min_filter().of(bits));
  sampler::set_mag_filter(descriptor, sampling::mag_filter().of(bits));
  sampler::set_mip_filter(descriptor, sampling::mip_filter().of(bits));
  sampler::set_s_address(descriptor, kModes.at(sampling::address(0).of(bits)));
  sampler::set_t_address(descriptor, kModes.at(sampling::address(1).of(bits)));
  sampler::set_r_address(descriptor, kModes.at(sampling::address(2).of(bits)));
  sampler::set_border(descriptor, sampling::border().of(bits));
  sampler::set_comparison(descriptor, sampling::comparison().of(bits));
  sampler::set_normalized(descriptor, sampling::in_pixels().of(bits) == 0);
  sampler::set_least_level(descriptor, level(sampling::least_level().of(bits)));
  sampler::set_most_level(descriptor,
                          level(sampling::last_step - sampling::steps_below_last().of(bits)));
  sampler::set_indirect(descriptor, true);
  return descriptor;
}

}  // namespace

MetalTexture::MetalTexture(Id device, const Texture& texture, Place texels)
    : texture_{texture.descriptor, texture.layout}, texels_(texels) {
  const Count row_bytes = shared_row_bytes(device, texture, texels);
  is_mirror_ = row_bytes == 0;
  const Object descriptor = describe_texture(texture.descriptor, is_mirror_);
  object_ = is_mirror_ ? device::new_texture(device, descriptor)
                       : buffer::new_texture(texels.buffer, descriptor, texels.offset, row_bytes);
  if (object_ == nullptr) detail::fail(ErrorKind::out_of_memory, "Metal has no room for a texture");
}

std::uint64_t MetalTexture::resource_id() const {
  const Pool pool;
  return texture::resource_id(object_).value;
}

void MetalTexture::transfer(Id blit_encoder, bool to_texture) const {
  const bool is_volume = texture_.descriptor.type == TextureType::texture3d;
  for (Count level = 0; level < texture_.descriptor.mip_levels; ++level) {
    const MipLevel at = texture_.level(level);
    const Size size{at.width, at.height, is_volume ? at.slices : 1};
    const Count image_bytes = is_volume ? at.image_bytes : 0;
    for (Count slice = 0; slice < (is_volume ? 1 : at.slices); ++slice) {
      const Count offset = texels_.offset + at.offset + slice * at.image_bytes;
      if (to_texture) {
        encoder::copy_to_texture(blit_encoder, texels_.buffer, offset, at.row_bytes, image_bytes,
                                 size, object_, slice, level, {});
      } else {
        encoder::copy_from_texture(blit_encoder, object_, slice, level, {}, size, texels_.buffer,
                                   offset, at.row_bytes, image_bytes);
      }
    }
  }
}

Id Samplers::state_for(std::uint64_t bits) {
  const std::lock_guard lock(mutex_);
  Object& state = states_[bits];
  if (state == nullptr) state = device::new_sampler(device_, describe_sampler(bits));
  if (state == nullptr) detail::fail(ErrorKind::limit_exceeded, "Metal has no room for a sampler");
  return state;
}

}  // namespace ingot::backend::metal
