#include <numeric>

#include "sdk/fixture.hpp"

namespace ingot::test {
namespace {

class Textures : public MetalTest {
 protected:
  static MTLTextureDescriptor* floats(NSUInteger width, NSUInteger height, bool mipmapped = false) {
    MTLTextureDescriptor* wanted =
        [MTLTextureDescriptor texture2DDescriptorWithPixelFormat:MTLPixelFormatR32Float
                                                           width:width
                                                          height:height
                                                       mipmapped:mipmapped];
    wanted.usage = MTLTextureUsageShaderRead | MTLTextureUsageShaderWrite;
    return wanted;
  }

  /// Of 4 by 4 texels, each holding its position in row-major order.
  [[nodiscard]] id<MTLTexture> ramp(bool mipmapped = false) const {
    std::array<float, 16> values{};
    std::iota(values.begin(), values.end(), 0);
    id<MTLTexture> made = [device_ newTextureWithDescriptor:floats(4, 4, mipmapped)];
    [made replaceRegion:MTLRegionMake2D(0, 0, 4, 4)
            mipmapLevel:0
              withBytes:values.data()
            bytesPerRow:16];
    return made;
  }

  static std::vector<float> texels(id<MTLTexture> texture, NSUInteger level = 0,
                                   NSUInteger slice = 0) {
    const NSUInteger width = texture.width >> level;
    const NSUInteger height = texture.height >> level;
    std::vector<float> values(width * height);
    [texture getBytes:values.data()
          bytesPerRow:width * 4
        bytesPerImage:0
           fromRegion:MTLRegionMake2D(0, 0, width, height)
          mipmapLevel:level
                slice:slice];
    return values;
  }
};

TEST_F(Textures, AKernelSamplesIntoOneOverABuffer) {
  MTLSamplerDescriptor* linear = [MTLSamplerDescriptor new];
  linear.minFilter = linear.magFilter = MTLSamplerMinMagFilterLinear;
  linear.sAddressMode = MTLSamplerAddressModeRepeat;
  const id<MTLBuffer> rows = buffer<float>(std::vector<float>(12, -1));
  const auto* host = static_cast<const float*>(rows.contents);
  const id<MTLTexture> out = [rows newTextureWithDescriptor:floats(2, 2) offset:16 bytesPerRow:16];
  const id<MTLComputePipelineState> shrink = pipeline(@"k", R"(
    kernel void k(texture2d<float> in, texture2d<float, access::write> out, sampler how,
                  uint2 at [[thread_position_in_grid]]) {
      out.write(in.sample(how, (float2(at) + 0.5f) / 2 + float2(1, 0)), at);
    })");
  run([&](Compute encoder) {
    const id<MTLTexture> both[] = {ramp(), out};
    [encoder setComputePipelineState:shrink];
    [encoder setTextures:both withRange:{0, 2}];
    [encoder setSamplerState:[device_ newSamplerStateWithDescriptor:linear] atIndex:0];
    [encoder dispatchThreads:MTLSizeMake(2, 2, 1) threadsPerThreadgroup:MTLSizeMake(2, 2, 1)];
  });
  EXPECT_THAT(std::span(host + 3, 8), ElementsAre(-1, 2.5, 4.5, -1, -1, 10.5, 12.5, -1));
  EXPECT_THAT(texels(out), ElementsAre(2.5, 4.5, 10.5, 12.5));
}

TEST_F(Textures, BlitsMoveRegionsAndMakeMipmaps) {
  const id<MTLTexture> source = ramp(true);
  MTLTextureDescriptor* wanted = floats(2, 2);
  wanted.textureType = MTLTextureType2DArray;
  wanted.arrayLength = 3;
  const id<MTLTexture> layers = [device_ newTextureWithDescriptor:wanted];
  const id<MTLBuffer> linear = buffer<float>(std::vector<float>(6, -1));
  blit([&](Blit encoder) {
    const MTLSize square = {2, 2, 1};
    [encoder generateMipmapsForTexture:source];
    [encoder copyFromTexture:source toTexture:layers];
    [encoder copyFromTexture:source
                     sourceSlice:0
                     sourceLevel:0
                    sourceOrigin:{1, 2, 0}
                      sourceSize:square
                        toBuffer:linear
               destinationOffset:4
          destinationBytesPerRow:12
        destinationBytesPerImage:0];
    [encoder copyFromBuffer:linear
               sourceOffset:0
          sourceBytesPerRow:8
        sourceBytesPerImage:0
                 sourceSize:square
                  toTexture:layers
           destinationSlice:2
           destinationLevel:0
          destinationOrigin:{}];
  });
  EXPECT_THAT(texels(source, 2), ElementsAre(7.5));
  EXPECT_THAT(texels(layers), ElementsAre(2.5, 4.5, 10.5, 12.5));
  EXPECT_THAT(read<float>(linear), ElementsAre(-1, 9, 10, -1, 13, 14));
  EXPECT_THAT(texels(layers, 0, 1), Each(0));
  const id<MTLTexture> view = [layers newTextureViewWithPixelFormat:MTLPixelFormatRGBA8Uint
                                                        textureType:MTLTextureType2D
                                                             levels:{0, 1}
                                                             slices:{2, 1}];
  EXPECT_EQ(view.pixelFormat, MTLPixelFormatRGBA8Uint);
  EXPECT_THAT(texels(view), ElementsAre(-1, 9, 10, -1));
}

TEST_F(Textures, AnArgumentBufferHoldsOneFromAHeap) {
  MTLHeapDescriptor* room = [MTLHeapDescriptor new];
  room.size = [device_ heapTextureSizeAndAlignWithDescriptor:floats(4, 4)].size;
  room.storageMode = MTLStorageModeShared;
  const id<MTLHeap> heap = [device_ newHeapWithDescriptor:room];
  const id<MTLTexture> texture = [heap newTextureWithDescriptor:floats(4, 4)];
  blit([&](Blit encoder) { [encoder copyFromTexture:ramp() toTexture:texture]; });
  MTLSamplerDescriptor* nearest = [MTLSamplerDescriptor new];
  nearest.supportArgumentBuffers = YES;
  const id<MTLSamplerState> sampler = [device_ newSamplerStateWithDescriptor:nearest];
  const id<MTLBuffer> out = buffer<float>({0});
  const id<MTLComputePipelineState> look = pipeline(@"k", R"(
    struct Held { texture2d<float> image; sampler how; };
    kernel void k(constant Held& held, device float* out) {
      *out = held.image.sample(held.how, float2(0.6f, 0.3f)).r;
    })");
  run([&](Compute encoder) {
    const MTLResourceID held[] = {texture.gpuResourceID, sampler.gpuResourceID};
    [encoder setComputePipelineState:look];
    [encoder setBytes:held length:sizeof held atIndex:0];
    [encoder setBuffer:out offset:0 atIndex:1];
    [encoder useHeap:heap];
    dispatch(encoder, 1);
  });
  EXPECT_THAT(read<float>(out), ElementsAre(6));
}

}  // namespace
}  // namespace ingot::test
