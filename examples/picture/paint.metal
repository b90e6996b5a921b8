#include <metal_stdlib>
using namespace metal;

// Draws hills under an evening sun, so that there is a picture to filter.
kernel void paint(texture2d<float, access::write> out, uint2 pixel [[thread_position_in_grid]]) {
  const float height = out.get_height();
  const float2 at = (float2(pixel) + 0.5f) / height;
  const auto inside = [&](float depth) { return saturate(0.5f + depth * height); };
  float3 color = mix(float3(0.2, 0.3, 0.65), float3(1, 0.6, 0.35), saturate(1.5f * at.y));
  color = mix(color, float3(1, 0.95, 0.65), inside(0.14f - distance(at, float2(1.05, 0.36))));
  for (int hill = 0; hill < 4; ++hill) {
    const float crest = 0.48f + 0.12f * hill + 0.07f * sin((3 + hill) * at.x + 2 * hill) +
                        0.015f * sin(19 * at.x + hill);
    color = mix(color, mix(float3(0.55, 0.4, 0.6), float3(0.02, 0.2, 0.12), hill / 3.0f), inside(at.y - crest));
  }
  out.write(float4(color, 1), pixel);
}
