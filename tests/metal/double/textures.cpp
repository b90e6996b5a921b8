#include <map>

#include "classes.hpp"

namespace metal_double {

namespace {

struct TextureDescriptor : Body {
  static constexpr const char* kClass = "MTLTextureDescriptor";
  ingot::TextureDescriptor wanted;
  NSUInteger storage_mode = 1;
};

struct SamplerDescriptor : Body {
  static constexpr const char* kClass = "MTLSamplerDescriptor";
  ingot::SamplerDescriptor wanted;
};

/// Only its existence says that the system has Metal 4.
struct TensorDescriptor : Body {
  static constexpr const char* kClass = "MTLTensorDescriptor";
};

ingot::AddressMode address_mode(NSUInteger code) {
  using enum ingot::AddressMode;
  return std::array{clamp_to_edge,   mirror_clamp_to_edge, repeat,
                    mirrored_repeat, clamp_to_zero,        clamp_to_border}
      .at(code);
}

void define_texture_descriptors() {
  using Self = TextureDescriptor&;
  Define<TextureDescriptor>()
      .creatable("new")
      .method("setTextureType:",
              [](Self self, NSUInteger code) {
                using enum ingot::TextureType;
                const std::map<NSUInteger, ingot::TextureType> types = {
                    {0, texture1d},   {1, texture1d_array},   {2, texture2d}, {3, texture2d_array},
                    {5, texturecube}, {6, texturecube_array}, {7, texture3d}, {9, texture_buffer}};
                self.wanted.type = types.at(code);
              })
      .method("setPixelFormat:",
              [](Self self, NSUInteger code) {
                self.wanted.format = static_cast<ingot::PixelFormat>(code);
              })
      .method("setWidth:", [](Self self, NSUInteger count) { self.wanted.width = count; })
      .method("setHeight:", [](Self self, NSUInteger count) { self.wanted.height = count; })
      .method("setDepth:", [](Self self, NSUInteger count) { self.wanted.depth = count; })
      .method("setArrayLength:",
              [](Self self, NSUInteger count) { self.wanted.array_length = count; })
      .method("setMipmapLevelCount:",
              [](Self self, NSUInteger count) { self.wanted.mip_levels = count; })
      .method("setStorageMode:", [](Self self, NSUInteger mode) { self.storage_mode = mode; })
      .method("setUsage:", [](Self self, NSUInteger usage) {
        self.wanted.access =
            (usage & 2) != 0 ? ingot::TextureAccess::read_write : ingot::TextureAccess::read;
      });
}

void define_sampler_descriptors() {
  using Self = SamplerDescriptor&;
  Define<SamplerDescriptor>()
      .creatable("new")
      .method("setMinFilter:",
              [](Self self, NSUInteger code) {
                self.wanted.min_filter = static_cast<ingot::Filter>(code);
              })
      .method("setMagFilter:",
              [](Self self, NSUInteger code) {
                self.wanted.mag_filter = static_cast<ingot::Filter>(code);
              })
      .method("setMipFilter:",
              [](Self self, NSUInteger code) {
                self.wanted.mip_filter = static_cast<ingot::MipFilter>(code);
              })
      .method("setBorderColor:",
              [](Self self, NSUInteger code) {
                self.wanted.border_color = static_cast<ingot::BorderColor>(code);
              })
      .method("setCompareFunction:",
              [](Self self, NSUInteger code) {
                self.wanted.compare = static_cast<ingot::CompareFunction>(code);
              })
      .method("setSAddressMode:",
              [](Self self, NSUInteger code) { self.wanted.s_address = address_mode(code); })
      .method("setTAddressMode:",
              [](Self self, NSUInteger code) { self.wanted.t_address = address_mode(code); })
      .method("setRAddressMode:",
              [](Self self, NSUInteger code) { self.wanted.r_address = address_mode(code); })
      .method("setNormalizedCoordinates:",
              [](Self self, bool is_set) { self.wanted.normalized_coordinates = is_set; })
      .method("setLodMinClamp:", [](Self self, float level) { self.wanted.lod_min_clamp = level; })
      .method("setLodMaxClamp:", [](Self self, float level) { self.wanted.lod_max_clamp = level; })
      .method("setSupportArgumentBuffers:", [](Self /*self*/, bool /*is_set*/) {});
}

}  // namespace

Id make_texture(Id descriptor, Id buffer, NSUInteger offset, NSUInteger row_bytes) {
  const ingot::TextureDescriptor& wanted = body_of<TextureDescriptor>(descriptor).wanted;
  const ingot::Texture own(cpu_stream(), wanted);
  cpu_stream().synchronize();
  if (buffer == nullptr) return make<Texture>(own, Strong<Buffer>());
  const Strong<Buffer> under(buffer);
  const bool is_flat = wanted.type == ingot::TextureType::texture2d;
  require((is_flat || wanted.type == ingot::TextureType::texture_buffer) &&
              wanted.mip_levels == 1 && body_of<TextureDescriptor>(descriptor).storage_mode == 0,
          "a texture over a buffer is not flat, has mip levels or is not shared");
  require((offset | row_bytes) % kLinearAlignment == 0 &&
              offset + row_bytes * wanted.height <= under->length,
          "a texture over a buffer is misaligned, or leaves it");
  const ingot::Array texels = own.texels();
  std::vector strides(texels.strides().begin(), texels.strides().end());
  if (is_flat) strides[0] = static_cast<std::int64_t>(row_bytes / size_of(texels.dtype()));
  return make<Texture>(ingot::Texture::view(ingot::Array::strided(*under->on_cpu, texels.dtype(),
                                                                  texels.shape(), strides, offset),
                                            {wanted.format, wanted.type, wanted.access}),
                       under);
}

Id make_sampler(Id descriptor) {
  return make<SamplerState>(body_of<SamplerDescriptor>(descriptor).wanted);
}

void define_textures() {
  define_texture_descriptors();
  define_sampler_descriptors();
  [[maybe_unused]] const Define<TensorDescriptor> tensors;
  Define<Texture>().method("gpuResourceID",
                           [](Texture& self) { return MTLResourceID{self.on_cpu.resource_id()}; });
  Define<SamplerState>(Lifetime::lasting).method("gpuResourceID", [](SamplerState& self) {
    return MTLResourceID{self.sampler.resource_id(ingot::Device::cpu())};
  });
}

}  // namespace metal_double
