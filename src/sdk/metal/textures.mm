#include <bit>
#include <cstring>

#include "ingot/ops/views.hpp"
#include "sdk/metal/objects.hpp"
#include "sdk/metal/texels.hpp"
#include "support/fail.hpp"

using namespace ingot;
using namespace ingot::sdk;

namespace {

/// In the order of `TextureType`.
constexpr std::array kTextureTypes = {
    MTLTextureType1D, MTLTextureType1DArray, MTLTextureType2D,        MTLTextureType2DArray,
    MTLTextureType3D, MTLTextureTypeCube,    MTLTextureTypeCubeArray, MTLTextureTypeTextureBuffer};

TextureType from_metal(MTLTextureType type) {
  const auto* found = std::ranges::find(kTextureTypes, type);
  if (found == kTextureTypes.end())
    detail::fail(ErrorKind::invalid_argument, "multisample textures are unsupported");
  return static_cast<TextureType>(found - kTextureTypes.begin());
}

/// Too large a number stays too large.
template <class Narrow>
Narrow narrowed(NSUInteger value) {
  return static_cast<Narrow>(std::min<NSUInteger>(value, std::numeric_limits<Narrow>::max()));
}

PixelFormat from_metal(MTLPixelFormat format) {
  return static_cast<PixelFormat>(narrowed<std::uint16_t>(format));
}

Texture texture_over(const Place& place, MTLTextureDescriptor* wanted, NSUInteger row_bytes) {
  const PixelFormat format = from_metal(wanted.pixelFormat);
  const TextureType type = from_metal(wanted.textureType);
  const auto [dtype, channels] = texel_layout(format);
  const Buffer& buffer = place.memory->buffer();
  if (type == TextureType::texture_buffer) {
    return Texture::view(Array(buffer, dtype, {wanted.width, channels}, place.offset),
                         {format, type});
  }
  if (row_bytes % size_of(dtype) != 0)
    detail::fail(ErrorKind::invalid_argument, "bytesPerRow is {}, which splits a texel", row_bytes);
  const auto row = static_cast<std::int64_t>(row_bytes / size_of(dtype));
  return Texture::view(Array::strided(buffer, dtype, {wanted.height, wanted.width, channels},
                                      {row, static_cast<std::int64_t>(channels), 1}, place.offset),
                       {format, type});
}

/// One level of some slices, perhaps in another format of the same size.
Texture view_of(const Texture& whole, PixelFormat format, TextureType type, NSUInteger level,
                NSRange slices) {
  const Array images = images_of(whole, level);
  if (texel_bytes(format) != texel_bytes(whole.descriptor().format)) {
    detail::fail(ErrorKind::invalid_argument, "a texel of {} is not the size of one of {}",
                 to_string(format), to_string(whole.descriptor().format));
  }
  const auto count = static_cast<std::size_t>(images.shape()[0]);
  if (type == TextureType::texture3d) slices = {0, count};
  const Array box = box_in(whole, level, slices.location, {},
                           {static_cast<std::size_t>(images.shape()[2]),
                            static_cast<std::size_t>(images.shape()[1]), slices.length});
  const auto [dtype, channels] = texel_layout(format);
  const auto element = static_cast<std::int64_t>(size_of(dtype));
  const std::int64_t image = box.strides()[0] / element;
  std::vector<std::int64_t> lengths = {images.shape()[2], static_cast<std::int64_t>(channels)};
  std::vector<std::int64_t> strides = {static_cast<std::int64_t>(channels), 1};
  const auto prepend = [&](std::int64_t length, std::int64_t stride) {
    lengths.insert(lengths.begin(), length);
    strides.insert(strides.begin(), stride);
  };
  if (type > TextureType::texture1d_array && type != TextureType::texture_buffer)
    prepend(images.shape()[1], box.strides()[1] / element);
  switch (type) {
    case TextureType::texturecube_array:
      prepend(6, image);
      prepend(box.shape()[0] / 6, 6 * image);
      break;
    case TextureType::texture1d_array:
    case TextureType::texture2d_array:
    case TextureType::texture3d:
    case TextureType::texturecube: prepend(box.shape()[0], image); break;
    default: break;
  }
  return Texture::view(
      Array::strided(box.buffer(), dtype, Shape(lengths), strides, box.byte_offset()),
      {format, type});
}

/// Calls `visit(host offset, packed offset, bytes)` for each row of a box.
void for_each_row(const Array& box, NSUInteger row_bytes, NSUInteger image_bytes,
                  const auto& visit) {
  const auto width = static_cast<std::size_t>(box.shape()[2]);
  if (row_bytes == 0) row_bytes = width;
  if (row_bytes < width)
    detail::fail(ErrorKind::invalid_argument, "bytesPerRow is {}, but a row has {} bytes",
                 row_bytes, width);
  if (image_bytes == 0) image_bytes = row_bytes * box.shape()[1];
  std::size_t packed = 0;
  for (std::int64_t image = 0; image < box.shape()[0]; ++image) {
    for (std::int64_t row = 0; row < box.shape()[1]; ++row, packed += width)
      visit(image * image_bytes + row * row_bytes, packed, width);
  }
}

Array box_of(const Image& image, MTLRegion region, NSUInteger level, NSUInteger slice) {
  const auto [origin, size] = region;
  return box_in(image.texture, level, slice, {origin.x, origin.y, origin.z},
                {size.width, size.height, size.depth});
}

}  // namespace

MTLTextureType sdk::to_metal(TextureType type) {
  return kTextureTypes[static_cast<std::size_t>(type)];
}

@implementation MTLTextureDescriptor
- (instancetype)init {
  self = [super init];
  _textureType = MTLTextureType2D;
  _pixelFormat = MTLPixelFormatRGBA8Unorm;
  _width = _height = _depth = _mipmapLevelCount = _sampleCount = _arrayLength = 1;
  _usage = MTLTextureUsageShaderRead;
  _allowGPUOptimizedContents = YES;
  return self;
}

+ (MTLTextureDescriptor*)texture2DDescriptorWithPixelFormat:(MTLPixelFormat)format
                                                      width:(NSUInteger)width
                                                     height:(NSUInteger)height
                                                  mipmapped:(BOOL)mipmapped {
  MTLTextureDescriptor* made = [self new];
  made.pixelFormat = format;
  made.width = width;
  made.height = height;
  if (mipmapped) made.mipmapLevelCount = std::bit_width(std::max(width, height));
  return made;
}

+ (MTLTextureDescriptor*)textureCubeDescriptorWithPixelFormat:(MTLPixelFormat)format
                                                         size:(NSUInteger)size
                                                    mipmapped:(BOOL)mipmapped {
  MTLTextureDescriptor* made = [self texture2DDescriptorWithPixelFormat:format
                                                                  width:size
                                                                 height:size
                                                              mipmapped:mipmapped];
  made.textureType = MTLTextureTypeCube;
  return made;
}

+ (MTLTextureDescriptor*)textureBufferDescriptorWithPixelFormat:(MTLPixelFormat)format
                                                          width:(NSUInteger)width
                                                resourceOptions:(MTLResourceOptions)options
                                                          usage:(MTLTextureUsage)usage {
  MTLTextureDescriptor* made = [self texture2DDescriptorWithPixelFormat:format
                                                                  width:width
                                                                 height:1
                                                              mipmapped:NO];
  made.textureType = MTLTextureTypeTextureBuffer;
  made.resourceOptions = options;
  made.usage = usage;
  return made;
}

- (id)copyWithZone:(NSZone*)zone {
  MTLTextureDescriptor* copy =
      [MTLTextureDescriptor textureBufferDescriptorWithPixelFormat:_pixelFormat
                                                             width:_width
                                                   resourceOptions:_resourceOptions
                                                             usage:_usage];
  copy.textureType = _textureType;
  copy.height = _height;
  copy.depth = _depth;
  copy.mipmapLevelCount = _mipmapLevelCount;
  copy.sampleCount = _sampleCount;
  copy.arrayLength = _arrayLength;
  copy.allowGPUOptimizedContents = _allowGPUOptimizedContents;
  return copy;
}

INGOT_RESOURCE_OPTION_FIELDS
@end

@implementation IngotMTLTexture
@synthesize usage, buffer = buffer_, bufferOffset, bufferBytesPerRow, parentTexture;

- (instancetype)initWithDescriptor:(MTLTextureDescriptor*)descriptor
                            buffer:(IngotMTLBuffer*)buffer
                            offset:(NSUInteger)offset
                       bytesPerRow:(NSUInteger)rowBytes {
  self = [super init];
  self.resourceOptions = descriptor.resourceOptions;
  usage = descriptor.usage;
  buffer_ = buffer;
  bufferOffset = offset;
  bufferBytesPerRow = rowBytes;
  const auto allows = [&](MTLTextureUsage flag) {
    return usage == MTLTextureUsageUnknown || (usage & flag) != 0;
  };
  const bool is_made = try_to("make a texture", [&] {
    const Place place = buffer != nil ? place_in(buffer, offset) : Place();
    const TextureDescriptor own{from_metal(descriptor.textureType),
                                from_metal(descriptor.pixelFormat),
                                narrowed<std::uint32_t>(descriptor.width),
                                narrowed<std::uint32_t>(descriptor.height),
                                narrowed<std::uint32_t>(descriptor.depth),
                                narrowed<std::uint32_t>(descriptor.arrayLength),
                                narrowed<std::uint32_t>(descriptor.mipmapLevelCount)};
    Image image{place.memory ? texture_over(place, descriptor, rowBytes)
                             : Texture(platform().transfers, own),
                place.memory ? place.memory : std::make_shared<Resource>(), place,
                allows(MTLTextureUsageShaderRead), allows(MTLTextureUsageShaderWrite)};
    if (!place.memory)
      image.resource->is_tracked = descriptor.hazardTrackingMode != MTLHazardTrackingModeUntracked;
    image_ = std::make_shared<Image>(std::move(image));
  });
  return is_made ? self : nil;
}

- (IndirectUse)asUse {
  return {nullptr, image_};
}
- (MTLTextureType)textureType {
  return to_metal(image_->texture.descriptor().type);
}
- (MTLPixelFormat)pixelFormat {
  return static_cast<MTLPixelFormat>(image_->texture.descriptor().format);
}
- (NSUInteger)width {
  return image_->texture.descriptor().width;
}
- (NSUInteger)height {
  return image_->texture.descriptor().height;
}
- (NSUInteger)depth {
  return image_->texture.descriptor().depth;
}
- (NSUInteger)mipmapLevelCount {
  return image_->texture.descriptor().mip_levels;
}
- (NSUInteger)arrayLength {
  return image_->texture.descriptor().array_length;
}
- (NSUInteger)sampleCount {
  return 1;
}
- (NSUInteger)allocatedSize {
  return buffer_ != nil || parentTexture != nil ? 0 : image_->texture.texels().buffer().size();
}

- (MTLResourceID)gpuResourceID {
  image_->resource->note_addressed();
  MTLResourceID result{};
  try_to("give a texture an id", [&] { result._impl = image_->texture.resource_id(); });
  return result;
}

- (void)getBytes:(void*)bytes
     bytesPerRow:(NSUInteger)rowBytes
      fromRegion:(MTLRegion)region
     mipmapLevel:(NSUInteger)level {
  [self getBytes:bytes
        bytesPerRow:rowBytes
      bytesPerImage:0
         fromRegion:region
        mipmapLevel:level
              slice:0];
}

- (void)getBytes:(void*)bytes
      bytesPerRow:(NSUInteger)rowBytes
    bytesPerImage:(NSUInteger)imageBytes
       fromRegion:(MTLRegion)region
      mipmapLevel:(NSUInteger)level
            slice:(NSUInteger)slice {
  expect(self.storageMode != MTLStorageModePrivate, "getBytes: the texture is private");
  try_to("get a texture's bytes", [&] {
    const Array box = box_of(*image_, region, level, slice);
    std::vector<std::byte> packed;
    run_now([&](Batch& batch) {
      batch.acquire(*image_, false);
      packed = batch.stream().read_bytes(contiguous(batch.stream(), box));
    });
    for_each_row(box, rowBytes, imageBytes,
                 [&](std::size_t host, std::size_t from, std::size_t count) {
                   std::memcpy(static_cast<std::byte*>(bytes) + host, packed.data() + from, count);
                 });
  });
}

- (void)replaceRegion:(MTLRegion)region
          mipmapLevel:(NSUInteger)level
            withBytes:(const void*)bytes
          bytesPerRow:(NSUInteger)rowBytes {
  [self replaceRegion:region
          mipmapLevel:level
                slice:0
            withBytes:bytes
          bytesPerRow:rowBytes
        bytesPerImage:0];
}

- (void)replaceRegion:(MTLRegion)region
          mipmapLevel:(NSUInteger)level
                slice:(NSUInteger)slice
            withBytes:(const void*)bytes
          bytesPerRow:(NSUInteger)rowBytes
        bytesPerImage:(NSUInteger)imageBytes {
  expect(self.storageMode != MTLStorageModePrivate, "replaceRegion: the texture is private");
  try_to("replace a texture's region", [&] {
    const Array box = box_of(*image_, region, level, slice);
    std::vector<std::byte> packed(box.size());
    for_each_row(
        box, rowBytes, imageBytes, [&](std::size_t host, std::size_t to, std::size_t count) {
          std::memcpy(packed.data() + to, static_cast<const std::byte*>(bytes) + host, count);
        });
    run_now([&](Batch& batch) {
      batch.acquire(*image_, true);
      copy_box(batch.stream(), box,
               array_from_bytes(batch.stream(), packed, box.shape(), DType::uint8));
    });
  });
}

- (NSUInteger)sliceCount {
  return self.textureType == MTLTextureType3D ? 1 : images_of(image_->texture, 0).shape()[0];
}

- (id<MTLTexture>)newTextureViewWithPixelFormat:(MTLPixelFormat)format {
  return [self newTextureViewWithPixelFormat:format
                                 textureType:self.textureType
                                      levels:{0, self.mipmapLevelCount}
                                      slices:{0, self.sliceCount}];
}

- (id<MTLTexture>)newTextureViewWithPixelFormat:(MTLPixelFormat)format
                                    textureType:(MTLTextureType)type
                                         levels:(NSRange)levels
                                         slices:(NSRange)slices {
  IngotMTLTexture* view = [IngotMTLTexture new];
  view.resourceOptions = self.resourceOptions;
  view->usage = usage;
  view->parentTexture = self;
  const bool changes_nothing = format == self.pixelFormat && type == self.textureType &&
                               levels.location == 0 && levels.length == self.mipmapLevelCount &&
                               slices.location == 0 && slices.length == self.sliceCount;
  const bool is_made = try_to("make a texture view", [&] {
    Image image = *image_;
    if (!changes_nothing) {
      if (levels.length != 1)
        detail::fail(ErrorKind::invalid_argument, "a view of {} mip levels is unsupported",
                     levels.length);
      image.texture =
          view_of(image.texture, from_metal(format), from_metal(type), levels.location, slices);
    }
    view->image_ = std::make_shared<Image>(std::move(image));
  });
  return is_made ? view : nil;
}
@end

@implementation MTLSamplerDescriptor
- (instancetype)init {
  self = [super init];
  _normalizedCoordinates = YES;
  _lodMaxClamp = std::numeric_limits<float>::max();
  _maxAnisotropy = 1;
  return self;
}
@end

@implementation IngotMTLSamplerState
- (instancetype)initWithDescriptor:(MTLSamplerDescriptor*)descriptor {
  self = [super init];
  self.label = descriptor.label;
  // In the order of `MTLSamplerAddressMode`. Ingot's other enumerations have Metal's values.
  static constexpr std::array kModes = {
      AddressMode::clamp_to_edge, AddressMode::mirror_clamp_to_edge,
      AddressMode::repeat,        AddressMode::mirrored_repeat,
      AddressMode::clamp_to_zero, AddressMode::clamp_to_border};
  const bool is_made = try_to("make a sampler", [&] {
    sampler_ = Sampler(
        {static_cast<Filter>(descriptor.minFilter), static_cast<Filter>(descriptor.magFilter),
         static_cast<MipFilter>(descriptor.mipFilter), kModes.at(descriptor.sAddressMode),
         kModes.at(descriptor.tAddressMode), kModes.at(descriptor.rAddressMode),
         static_cast<BorderColor>(descriptor.borderColor), descriptor.normalizedCoordinates,
         static_cast<CompareFunction>(descriptor.compareFunction), descriptor.lodMinClamp,
         descriptor.lodMaxClamp});
  });
  return is_made ? self : nil;
}

- (MTLResourceID)gpuResourceID {
  return {sampler_.resource_id(platform().device)};
}
@end
