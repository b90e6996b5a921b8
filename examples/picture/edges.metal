#include <metal_stdlib>
using namespace metal;

// Shows where each channel changes, by Sobel's operator.
kernel void edges(texture2d<float> in [[texture(0)]],
                  texture2d<float, access::write> out [[texture(1)]],
                  uint2 pixel [[thread_position_in_grid]]) {
  constexpr sampler smooth(coord::pixel, address::clamp_to_edge, filter::linear);
  // A sample at a pixel's corner is the mean of the four pixels that meet there.
  const auto corner = [&](float x, float y) { return in.sample(smooth, float2(pixel) + float2(x, y)).rgb; };
  const float3 falling = corner(1, 1) - corner(0, 0), rising = corner(1, 0) - corner(0, 1);
  const float3 across = falling + rising, down = falling - rising;
  out.write(float4(4 * sqrt(across * across + down * down), 1), pixel);
}
