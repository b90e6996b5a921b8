// The benchmark's kernels. kernels.cl, kernels.cu and kernels.ispc hold their twins, which take the
// same arguments and follow the same algorithms; change all four together.
#include <metal_stdlib>
using namespace metal;

constant constexpr uint kGroup = 256;

kernel void bump(device uint* x [[buffer(0)]], uint i [[thread_position_in_grid]]) { x[i] += 1; }

// This and gelu have no bounds check, because one stops PoCL from vectorizing their twins.
kernel void saxpy(device const float* x [[buffer(0)]],
                  device float* y [[buffer(1)]],
                  constant float& a [[buffer(2)]],
                  uint i [[thread_position_in_grid]]) {
  y[i] = a * x[i] + y[i];
}

kernel void residual_half4(device const half4* x [[buffer(0)]],
                           device const half4* residual [[buffer(1)]],
                           device half4* y [[buffer(2)]],
                           constant float& scale [[buffer(3)]],
                           constant uint& n [[buffer(4)]],
                           uint i [[thread_position_in_grid]]) {
  if (i < n) y[i] = half4(float4(x[i]) * scale + float4(residual[i]));
}

kernel void gelu(device const float* x [[buffer(0)]],
                 device float* y [[buffer(1)]],
                 uint i [[thread_position_in_grid]]) {
  float v = x[i];
  y[i] = 0.5f * v * (1.0f + tanh(0.7978846f * (v + 0.044715f * v * v * v)));
}

// Abramowitz and Stegun, formula 26.2.17.
static float normal_cdf(float d) {
  float k = 1.0f / (1.0f + 0.2316419f * fabs(d));
  float series =
      k * (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302744f))));
  float tail = 0.39894228f * exp(-0.5f * d * d) * series;
  return d > 0.0f ? 1.0f - tail : tail;
}

kernel void black_scholes(device const float* price [[buffer(0)]],
                          device const float* strike [[buffer(1)]],
                          device const float* years [[buffer(2)]],
                          device float* call [[buffer(3)]],
                          device float* put [[buffer(4)]],
                          constant float& rate [[buffer(5)]],
                          constant float& volatility [[buffer(6)]],
                          constant uint& n [[buffer(7)]],
                          uint i [[thread_position_in_grid]]) {
  if (i >= n) return;
  float s = price[i], k = strike[i], t = years[i];
  float spread = volatility * sqrt(t);
  float d1 = (log(s / k) + (rate + 0.5f * volatility * volatility) * t) / spread;
  float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread);
  float discounted = k * exp(-rate * t);
  call[i] = s * n1 - discounted * n2;
  put[i] = discounted * (1.0f - n2) - s * (1.0f - n1);
}

kernel void mandelbrot(device uint* steps [[buffer(0)]],
                       constant uint& width [[buffer(1)]],
                       constant float& pitch [[buffer(2)]],
                       constant uint& limit [[buffer(3)]],
                       uint2 p [[thread_position_in_grid]]) {
  float2 c = float2(p) * pitch + float2(-2.0f, -1.0f);
  float2 z = 0.0f;
  uint step = 0;
  while (step < limit && dot(z, z) <= 4.0f) {
    z = float2(z.x * z.x - z.y * z.y, 2.0f * z.x * z.y) + c;
    ++step;
  }
  steps[p.y * width + p.x] = step;
}

kernel void nbody(device const float4* bodies [[buffer(0)]],
                  device float4* acceleration [[buffer(1)]],
                  constant float& softening [[buffer(2)]],
                  constant uint& n [[buffer(3)]],
                  uint i [[thread_position_in_grid]]) {
  float3 position = bodies[i].xyz;
  float3 sum = 0.0f;
  for (uint j = 0; j < n; ++j) {
    float4 other = bodies[j];
    float3 d = other.xyz - position;
    float inverse = rsqrt(dot(d, d) + softening);
    sum += d * (other.w * inverse * inverse * inverse);
  }
  acceleration[i] = float4(sum, 0.0f);
}

kernel void tree_reduce(device const float* x [[buffer(0)]],
                        device float* sums [[buffer(1)]],
                        uint group [[threadgroup_position_in_grid]],
                        uint t [[thread_position_in_threadgroup]]) {
  threadgroup float partial[kGroup];
  uint i = group * 2 * kGroup + t;
  partial[t] = x[i] + x[i + kGroup];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  for (uint stride = kGroup / 2; stride > 0; stride /= 2) {
    if (t < stride) partial[t] += partial[t + stride];
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
  if (t == 0) sums[group] = partial[0];
}

kernel void softmax(device const float* x [[buffer(0)]],
                    device float* y [[buffer(1)]],
                    constant uint& columns [[buffer(2)]],
                    uint row [[threadgroup_position_in_grid]],
                    uint t [[thread_position_in_threadgroup]],
                    uint simdgroup [[simdgroup_index_in_threadgroup]],
                    uint lane [[thread_index_in_simdgroup]]) {
  threadgroup float maxima[kGroup / 32];
  threadgroup float sums[kGroup / 32];
  x += row * columns;
  y += row * columns;

  float top = -FLT_MAX;
  for (uint c = t; c < columns; c += kGroup) top = max(top, x[c]);
  top = simd_max(top);
  if (lane == 0) maxima[simdgroup] = top;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  top = simd_max(lane < kGroup / 32 ? maxima[lane] : -FLT_MAX);

  float sum = 0.0f;
  for (uint c = t; c < columns; c += kGroup) sum += exp(x[c] - top);
  sum = simd_sum(sum);
  if (lane == 0) sums[simdgroup] = sum;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  float scale = 1.0f / simd_sum(lane < kGroup / 32 ? sums[lane] : 0.0f);

  for (uint c = t; c < columns; c += kGroup) y[c] = exp(x[c] - top) * scale;
}

kernel void rmsnorm(device const float* x [[buffer(0)]],
                    device const float* weight [[buffer(1)]],
                    device float* y [[buffer(2)]],
                    constant uint& columns [[buffer(3)]],
                    constant float& epsilon [[buffer(4)]],
                    uint row [[threadgroup_position_in_grid]],
                    uint t [[thread_position_in_threadgroup]],
                    uint simdgroup [[simdgroup_index_in_threadgroup]],
                    uint lane [[thread_index_in_simdgroup]]) {
  threadgroup float sums[kGroup / 32];
  x += row * columns;
  y += row * columns;

  float sum = 0.0f;
  for (uint c = t; c < columns; c += kGroup) sum += x[c] * x[c];
  sum = simd_sum(sum);
  if (lane == 0) sums[simdgroup] = sum;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  sum = simd_sum(lane < kGroup / 32 ? sums[lane] : 0.0f);

  float scale = rsqrt(sum / float(columns) + epsilon);
  for (uint c = t; c < columns; c += kGroup) y[c] = x[c] * scale * weight[c];
}

kernel void scan(device const uint* x [[buffer(0)]],
                 device uint* y [[buffer(1)]],
                 uint i [[thread_position_in_grid]],
                 uint t [[thread_position_in_threadgroup]]) {
  threadgroup uint partial[kGroup];
  partial[t] = x[i];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  for (uint offset = 1; offset < kGroup; offset *= 2) {
    uint before = t >= offset ? partial[t - offset] : 0;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    partial[t] += before;
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
  y[i] = partial[t];
}

kernel void matmul(device const float* a [[buffer(0)]],
                   device const float* b [[buffer(1)]],
                   device float* c [[buffer(2)]],
                   constant uint& n [[buffer(3)]],
                   uint2 p [[thread_position_in_grid]],
                   uint2 t [[thread_position_in_threadgroup]]) {
  threadgroup float a_tile[16][16];
  threadgroup float b_tile[16][16];
  float sum = 0.0f;
  for (uint start = 0; start < n; start += 16) {
    a_tile[t.y][t.x] = a[p.y * n + start + t.x];
    b_tile[t.y][t.x] = b[(start + t.y) * n + p.x];
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (uint k = 0; k < 16; ++k) sum += a_tile[t.y][k] * b_tile[k][t.x];
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
  c[p.y * n + p.x] = sum;
}

kernel void stencil(device const float* in [[buffer(0)]],
                    device float* out [[buffer(1)]],
                    constant uint& width [[buffer(2)]],
                    constant uint& height [[buffer(3)]],
                    uint2 p [[thread_position_in_grid]]) {
  uint i = p.y * width + p.x;
  if (p.x == 0 || p.y == 0 || p.x == width - 1 || p.y == height - 1) {
    out[i] = in[i];
    return;
  }
  out[i] = 0.5f * in[i] + 0.125f * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}

kernel void transpose_tiled(device const float* in [[buffer(0)]],
                            device float* out [[buffer(1)]],
                            constant uint& width [[buffer(2)]],
                            constant uint& height [[buffer(3)]],
                            uint2 group [[threadgroup_position_in_grid]],
                            uint2 t [[thread_position_in_threadgroup]]) {
  threadgroup float tile[32][33];
  uint2 corner = group * 32;
  for (uint r = 0; r < 32; r += 8) {
    tile[t.y + r][t.x] = in[(corner.y + t.y + r) * width + corner.x + t.x];
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  for (uint r = 0; r < 32; r += 8) {
    out[(corner.x + t.y + r) * height + corner.y + t.x] = tile[t.x][t.y + r];
  }
}

kernel void histogram(device const uchar* x [[buffer(0)]],
                      device atomic_uint* counts [[buffer(1)]],
                      constant uint& per_group [[buffer(2)]],
                      uint group [[threadgroup_position_in_grid]],
                      uint t [[thread_position_in_threadgroup]]) {
  threadgroup atomic_uint bins[kGroup];
  atomic_store_explicit(&bins[t], 0, memory_order_relaxed);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  x += group * per_group;
  for (uint i = t; i < per_group; i += kGroup) {
    atomic_fetch_add_explicit(&bins[x[i]], 1, memory_order_relaxed);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  uint count = atomic_load_explicit(&bins[t], memory_order_relaxed);
  atomic_fetch_add_explicit(&counts[t], count, memory_order_relaxed);
}

kernel void convolve(texture2d<float> in, texture2d<float, access::write> out,
                     constant float* weights, uint2 p [[thread_position_in_grid]]) {
  constexpr sampler pixels(coord::pixel, address::clamp_to_edge, filter::nearest);
  float4 sum = 0;
  for (int y = 0; y < 5; ++y) {
    for (int x = 0; x < 5; ++x) {
      sum += weights[5 * y + x] * in.sample(pixels, float2(p) + float2(x - 1.5f, y - 1.5f));
    }
  }
  out.write(sum, p);
}

kernel void resize(texture2d<float> in, texture2d<float, access::write> out,
                   uint2 p [[thread_position_in_grid]], uint2 size [[threads_per_grid]]) {
  constexpr sampler smooth(address::clamp_to_edge, filter::linear);
  out.write(in.sample(smooth, (float2(p) + 0.5f) / float2(size)), p);
}

// These two measure the sanitizer, and have no twins.
kernel void invert_bytes(device uchar* x [[buffer(0)]],
                         constant uint& per_thread [[buffer(1)]],
                         uint i [[thread_position_in_grid]]) {
  x[i] = ~x[i];
}

kernel void invert_runs(device uchar* x [[buffer(0)]],
                        constant uint& per_thread [[buffer(1)]],
                        uint i [[thread_position_in_grid]]) {
  for (uint k = 0; k < per_thread; ++k) x[i * per_thread + k] = ~x[i * per_thread + k];
}
