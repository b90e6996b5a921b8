#include "ingot/ingot.hpp"
#include "sdk/metal/objects.hpp"
#include "sdk/metal/texels.hpp"

using namespace ingot;
using namespace ingot::sdk;

namespace {

void fill_range(Batch& batch, const Place& place, std::size_t bytes, std::uint8_t value) {
  const Stream& stream = batch.stream();
  const Buffer& buffer = batch.acquire(place.memory, true);
  if (bytes == buffer.size()) return stream.fill(buffer, std::byte{value});
  const bool in_words = (buffer.device_address() | place.offset | bytes) % 4 == 0;
  const DType dtype = in_words ? DType::uint32 : DType::uint8;
  assign(stream, Array(buffer, dtype, {bytes / size_of(dtype)}, place.offset),
         full(stream, {}, in_words ? value * 0x01010101U : value, dtype));
}

/// One side of a copy that involves a texture.
struct Side {
  Array bytes;
  std::shared_ptr<const Image> image;
  Place place;

  void acquire(Batch& batch, bool writes) const {
    if (image) {
      batch.acquire(*image, writes);
    } else {
      batch.acquire(place.memory, writes);
    }
  }

  [[nodiscard]] Access access(bool writes) const {
    return image ? access_to(*image, writes, "a blit") : access_to(place, writes, "a blit");
  }
};

Side side_in(id<MTLTexture> texture, NSUInteger slice, NSUInteger level, MTLOrigin origin,
             MTLSize size) {
  if (texture == nil) throw Error(ErrorKind::invalid_argument, "the texture is nil");
  const auto& image = as<IngotMTLTexture>(texture)->image_;
  return {box_in(image->texture, level, slice, {origin.x, origin.y, origin.z},
                 {size.width, size.height, size.depth}),
          image,
          {}};
}

Side side_like(const Side& other, id<MTLBuffer> buffer, NSUInteger offset, NSUInteger row_bytes,
               NSUInteger image_bytes) {
  if (buffer == nil) throw Error(ErrorKind::invalid_argument, "the buffer is nil");
  const Place place = place_in(as<IngotMTLBuffer>(buffer), offset);
  return {box_like(other.bytes, place.memory->buffer(), place.offset, row_bytes, image_bytes),
          nullptr, place};
}

}  // namespace

@implementation IngotMTLBlitCommandEncoder

- (void)add:(WorkStep)work accesses:(const std::function<std::vector<Access>()>&)accesses {
  Commands& commands = self.commands;
  if (validates()) commands.passes.back().add(accesses(), commands.steps.size());
  commands.steps.emplace_back(std::move(work));
}

- (Access)accessTo:(const Place&)place bytes:(NSUInteger)bytes writes:(bool)writes {
  [owner_ noteUseOf:place.memory];
  Access access = access_to(place, writes, "a blit");
  access.certain_bytes = bytes;
  access.is_exact = true;
  return access;
}

- (bool)checkRange:(NSRange)range in:(id<MTLBuffer>)buffer {
  [self commands];
  if (holds(as<IngotMTLBuffer>(buffer), range.location, range.length)) return true;
  [owner_ failWith:fmt::format("a blit's {} bytes at offset {} do not fit a buffer of {}",
                               range.length, range.location, buffer.length)];
  return false;
}

- (void)fillBuffer:(id<MTLBuffer>)buffer range:(NSRange)range value:(uint8_t)value {
  if (![self checkRange:range in:buffer] || range.length == 0) return;
  const Place place = place_in(as<IngotMTLBuffer>(buffer), range.location);
  [self add:[=](Batch& batch) { fill_range(batch, place, range.length, value); }
      accesses:[&] { return std::vector{[self accessTo:place bytes:range.length writes:true]}; }];
}

- (void)copyFromBuffer:(id<MTLBuffer>)source
          sourceOffset:(NSUInteger)sourceOffset
              toBuffer:(id<MTLBuffer>)destination
     destinationOffset:(NSUInteger)destinationOffset
                  size:(NSUInteger)size {
  if (![self checkRange:{sourceOffset, size} in:source] ||
      ![self checkRange:{destinationOffset, size} in:destination] || size == 0)
    return;
  const Place from = place_in(as<IngotMTLBuffer>(source), sourceOffset);
  const Place to = place_in(as<IngotMTLBuffer>(destination), destinationOffset);
  if (from.memory == to.memory && from.offset == to.offset) return;
  [self add:[=](Batch& batch) { batch.copy(to, from, size); }
      accesses:[&] {
        return std::vector{[self accessTo:from bytes:size writes:false], [self accessTo:to
                                                                                  bytes:size
                                                                                 writes:true]};
      }];
}

/// `sides` gives the source and the destination, or throws.
- (void)copy:(const std::function<std::pair<Side, Side>()>&)sides {
  [self commands];
  try {
    const auto [from, to] = sides();
    if (from.bytes.shape() != to.bytes.shape())
      throw Error(ErrorKind::invalid_argument, "the two formats differ in size");
    const auto work = [from = from, to = to](Batch& batch) {
      from.acquire(batch, false);
      to.acquire(batch, true);
      copy_box(batch.stream(), to.bytes, from.bytes);
    };
    [self add:work
        accesses:[&, &from = from, &to = to] {
          return std::vector{from.access(false), to.access(true)};
        }];
  } catch (const Error& error) {
    [owner_ failWith:fmt::format("cannot copy texels: {}", error.what())];
  }
}

- (void)copyFromBuffer:(id<MTLBuffer>)source
           sourceOffset:(NSUInteger)offset
      sourceBytesPerRow:(NSUInteger)rowBytes
    sourceBytesPerImage:(NSUInteger)imageBytes
             sourceSize:(MTLSize)size
              toTexture:(id<MTLTexture>)destination
       destinationSlice:(NSUInteger)slice
       destinationLevel:(NSUInteger)level
      destinationOrigin:(MTLOrigin)origin {
  [self copy:[&] {
    const Side to = side_in(destination, slice, level, origin, size);
    return std::pair(side_like(to, source, offset, rowBytes, imageBytes), to);
  }];
}

- (void)copyFromTexture:(id<MTLTexture>)source
                 sourceSlice:(NSUInteger)slice
                 sourceLevel:(NSUInteger)level
                sourceOrigin:(MTLOrigin)origin
                  sourceSize:(MTLSize)size
                    toBuffer:(id<MTLBuffer>)destination
           destinationOffset:(NSUInteger)offset
      destinationBytesPerRow:(NSUInteger)rowBytes
    destinationBytesPerImage:(NSUInteger)imageBytes {
  [self copy:[&] {
    const Side from = side_in(source, slice, level, origin, size);
    return std::pair(from, side_like(from, destination, offset, rowBytes, imageBytes));
  }];
}

- (void)copyFromTexture:(id<MTLTexture>)source
            sourceSlice:(NSUInteger)sourceSlice
            sourceLevel:(NSUInteger)sourceLevel
           sourceOrigin:(MTLOrigin)sourceOrigin
             sourceSize:(MTLSize)size
              toTexture:(id<MTLTexture>)destination
       destinationSlice:(NSUInteger)destinationSlice
       destinationLevel:(NSUInteger)destinationLevel
      destinationOrigin:(MTLOrigin)destinationOrigin {
  [self copy:[&] {
    return std::pair(
        side_in(source, sourceSlice, sourceLevel, sourceOrigin, size),
        side_in(destination, destinationSlice, destinationLevel, destinationOrigin, size));
  }];
}

/// Each level goes to the one of the same size, as far as both have levels and slices.
- (void)copyFromTexture:(id<MTLTexture>)source toTexture:(id<MTLTexture>)destination {
  if (source == nil || destination == nil)
    return [owner_ failWith:"cannot copy texels: a texture is nil"];
  for (NSUInteger from = 0; from < source.mipmapLevelCount; ++from) {
    for (NSUInteger to = 0; to < destination.mipmapLevelCount; ++to) {
      const Shape have = images_of(as<IngotMTLTexture>(source)->image_->texture, from).shape();
      const Shape room = images_of(as<IngotMTLTexture>(destination)->image_->texture, to).shape();
      const bool depths_differ = source.textureType == MTLTextureType3D && have[0] != room[0];
      if (have[1] != room[1] || have[2] != room[2] || depths_differ) continue;
      [self copyFromTexture:source
                sourceSlice:0
                sourceLevel:from
               sourceOrigin:{}
                 sourceSize:MTLSizeMake(have[2], have[1], std::min(have[0], room[0]))
                  toTexture:destination
           destinationSlice:0
           destinationLevel:to
          destinationOrigin:{}];
    }
  }
}

- (void)generateMipmapsForTexture:(id<MTLTexture>)texture {
  if (texture == nil) return [owner_ failWith:"generateMipmapsForTexture: the texture is nil"];
  const auto image = as<IngotMTLTexture>(texture)->image_;
  [self add:[image](Batch& batch) { generate_mipmaps(batch.stream(), batch.acquire(*image, true)); }
      accesses:[&] { return std::vector{access_to(*image, true, "a blit")}; }];
}

// Managed resources are kept in step as shared ones are.
- (void)synchronizeResource:(id<MTLResource>)resource {
}
- (void)synchronizeTexture:(id<MTLTexture>)texture slice:(NSUInteger)slice level:(NSUInteger)level {
}
@end
