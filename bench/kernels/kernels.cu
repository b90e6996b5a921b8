// CUDA twins of kernels.metal, built with `nvcc -O3 --use_fast_math`, which turns expf, logf,
// tanhf, square roots and division into the hardware's approximations, as MSL's default math mode
// allows.
#include <cuda_fp16.h>

#include <cfloat>

using uint = unsigned;

constexpr uint kGroup = 256;
constexpr uint kAllLanes = 0xFFFFFFFF;

struct alignas(8) Half4 {
  half2 low, high;
};

__device__ static uint grid_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ static uint grid_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

__device__ static float warp_sum(float value) {
  for (int mask = 16; mask > 0; mask /= 2) value += __shfl_xor_sync(kAllLanes, value, mask);
  return value;
}

__device__ static float warp_max(float value) {
  for (int mask = 16; mask > 0; mask /= 2) {
    value = fmaxf(value, __shfl_xor_sync(kAllLanes, value, mask));
  }
  return value;
}

__device__ static half2 scale_and_add(half2 x, float scale, half2 addend) {
  float2 a = __half22float2(x), b = __half22float2(addend);
  return __floats2half2_rn(a.x * scale + b.x, a.y * scale + b.y);
}

__device__ static float normal_cdf(float d) {
  float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
  float series =
      k * (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302744f))));
  float tail = 0.39894228f * expf(-0.5f * d * d) * series;
  return d > 0.0f ? 1.0f - tail : tail;
}

extern "C" {

__global__ void bump(uint* __restrict__ x) { x[grid_x()] += 1; }

__global__ void saxpy(const float* __restrict__ x, float* __restrict__ y, float a) {
  uint i = grid_x();
  y[i] = a * x[i] + y[i];
}

__global__ void residual_half4(const Half4* __restrict__ x, const Half4* __restrict__ residual,
                               Half4* __restrict__ y, float scale, uint n) {
  uint i = grid_x();
  if (i >= n) return;
  // Copied as uint2, since nvcc splits a copy of two half2 into two accesses.
  uint2 x_bits = reinterpret_cast<const uint2*>(x)[i];
  uint2 residual_bits = reinterpret_cast<const uint2*>(residual)[i];
  const auto& a = reinterpret_cast<const Half4&>(x_bits);
  const auto& b = reinterpret_cast<const Half4&>(residual_bits);
  Half4 sum{scale_and_add(a.low, scale, b.low), scale_and_add(a.high, scale, b.high)};
  reinterpret_cast<uint2*>(y)[i] = reinterpret_cast<const uint2&>(sum);
}

__global__ void gelu(const float* __restrict__ x, float* __restrict__ y) {
  uint i = grid_x();
  float v = x[i];
  y[i] = 0.5f * v * (1.0f + tanhf(0.7978846f * (v + 0.044715f * v * v * v)));
}

__global__ void black_scholes(const float* __restrict__ price, const float* __restrict__ strike,
                              const float* __restrict__ years, float* __restrict__ call,
                              float* __restrict__ put, float rate, float volatility, uint n) {
  uint i = grid_x();
  if (i >= n) return;
  float s = price[i], k = strike[i], t = years[i];
  float spread = volatility * sqrtf(t);
  float d1 = (logf(s / k) + (rate + 0.5f * volatility * volatility) * t) / spread;
  float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread);
  float discounted = k * expf(-rate * t);
  call[i] = s * n1 - discounted * n2;
  put[i] = discounted * (1.0f - n2) - s * (1.0f - n1);
}

__global__ void mandelbrot(uint* __restrict__ steps, uint width, float pitch, uint limit) {
  float cx = grid_x() * pitch - 2.0f, cy = grid_y() * pitch - 1.0f;
  float x = 0.0f, y = 0.0f;
  uint step = 0;
  while (step < limit && x * x + y * y <= 4.0f) {
    float next = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next;
    ++step;
  }
  steps[grid_y() * width + grid_x()] = step;
}

__global__ void nbody(const float4* __restrict__ bodies, float4* __restrict__ acceleration,
                      float softening, uint n) {
  uint i = grid_x();
  float4 position = bodies[i];
  float4 sum = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
  for (uint j = 0; j < n; ++j) {
    float4 other = bodies[j];
    float dx = other.x - position.x, dy = other.y - position.y, dz = other.z - position.z;
    float inverse = rsqrtf(softening + dx * dx + dy * dy + dz * dz);
    float pull = other.w * inverse * inverse * inverse;
    sum.x += dx * pull;
    sum.y += dy * pull;
    sum.z += dz * pull;
  }
  acceleration[i] = sum;
}

__global__ void tree_reduce(const float* __restrict__ x, float* __restrict__ sums) {
  __shared__ float partial[kGroup];
  uint t = threadIdx.x, i = blockIdx.x * 2 * kGroup + t;
  partial[t] = x[i] + x[i + kGroup];
  __syncthreads();
  for (uint stride = kGroup / 2; stride > 0; stride /= 2) {
    if (t < stride) partial[t] += partial[t + stride];
    __syncthreads();
  }
  if (t == 0) sums[blockIdx.x] = partial[0];
}

__global__ void softmax(const float* __restrict__ x, float* __restrict__ y, uint columns) {
  __shared__ float maxima[kGroup / 32];
  __shared__ float sums[kGroup / 32];
  uint t = threadIdx.x, warp = t / 32, lane = t % 32;
  x += blockIdx.x * columns;
  y += blockIdx.x * columns;

  float top = -FLT_MAX;
  for (uint c = t; c < columns; c += kGroup) top = fmaxf(top, x[c]);
  top = warp_max(top);
  if (lane == 0) maxima[warp] = top;
  __syncthreads();
  top = warp_max(lane < kGroup / 32 ? maxima[lane] : -FLT_MAX);

  float sum = 0.0f;
  for (uint c = t; c < columns; c += kGroup) sum += expf(x[c] - top);
  sum = warp_sum(sum);
  if (lane == 0) sums[warp] = sum;
  __syncthreads();
  float scale = 1.0f / warp_sum(lane < kGroup / 32 ? sums[lane] : 0.0f);

  for (uint c = t; c < columns; c += kGroup) y[c] = expf(x[c] - top) * scale;
}

__global__ void rmsnorm(const float* __restrict__ x, const float* __restrict__ weight,
                        float* __restrict__ y, uint columns, float epsilon) {
  __shared__ float sums[kGroup / 32];
  uint t = threadIdx.x, warp = t / 32, lane = t % 32;
  x += blockIdx.x * columns;
  y += blockIdx.x * columns;

  float sum = 0.0f;
  for (uint c = t; c < columns; c += kGroup) sum += x[c] * x[c];
  sum = warp_sum(sum);
  if (lane == 0) sums[warp] = sum;
  __syncthreads();
  sum = warp_sum(lane < kGroup / 32 ? sums[lane] : 0.0f);

  float scale = rsqrtf(sum / columns + epsilon);
  for (uint c = t; c < columns; c += kGroup) y[c] = x[c] * scale * weight[c];
}

__global__ void scan(const uint* __restrict__ x, uint* __restrict__ y) {
  __shared__ uint partial[kGroup];
  uint t = threadIdx.x, i = grid_x();
  partial[t] = x[i];
  __syncthreads();
  for (uint offset = 1; offset < kGroup; offset *= 2) {
    uint before = t >= offset ? partial[t - offset] : 0;
    __syncthreads();
    partial[t] += before;
    __syncthreads();
  }
  y[i] = partial[t];
}

__global__ void matmul(const float* __restrict__ a, const float* __restrict__ b,
                       float* __restrict__ c, uint n) {
  __shared__ float a_tile[16][16];
  __shared__ float b_tile[16][16];
  uint tx = threadIdx.x, ty = threadIdx.y, px = grid_x(), py = grid_y();
  float sum = 0.0f;
  for (uint start = 0; start < n; start += 16) {
    a_tile[ty][tx] = a[py * n + start + tx];
    b_tile[ty][tx] = b[(start + ty) * n + px];
    __syncthreads();
    for (uint k = 0; k < 16; ++k) sum += a_tile[ty][k] * b_tile[k][tx];
    __syncthreads();
  }
  c[py * n + px] = sum;
}

__global__ void stencil(const float* __restrict__ in, float* __restrict__ out, uint width,
                        uint height) {
  uint x = grid_x(), y = grid_y(), i = y * width + x;
  if (x == 0 || y == 0 || x == width - 1 || y == height - 1) {
    out[i] = in[i];
    return;
  }
  out[i] = 0.5f * in[i] + 0.125f * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}

__global__ void transpose_tiled(const float* __restrict__ in, float* __restrict__ out, uint width,
                                uint height) {
  __shared__ float tile[32][33];
  uint tx = threadIdx.x, ty = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (uint r = 0; r < 32; r += 8) tile[ty + r][tx] = in[(top + ty + r) * width + left + tx];
  __syncthreads();
  for (uint r = 0; r < 32; r += 8) out[(left + ty + r) * height + top + tx] = tile[tx][ty + r];
}

__global__ void histogram(const unsigned char* __restrict__ x, uint* __restrict__ counts,
                          uint per_group) {
  __shared__ uint bins[kGroup];
  uint t = threadIdx.x;
  bins[t] = 0;
  __syncthreads();
  x += blockIdx.x * per_group;
  for (uint i = t; i < per_group; i += kGroup) atomicAdd(&bins[x[i]], 1);
  __syncthreads();
  atomicAdd(&counts[t], bins[t]);
}

}  // extern "C"

__device__ void write_color(cudaSurfaceObject_t out, float4 color, unsigned x, unsigned y) {
  const auto code = [](float share) { return __float2uint_rn(255 * __saturatef(share)); };
  surf2Dwrite(make_uchar4(code(color.x), code(color.y), code(color.z), code(color.w)), out,
              static_cast<int>(4 * x), static_cast<int>(y), cudaBoundaryModeZero);
}

extern "C" __global__ void convolve(cudaTextureObject_t in, cudaSurfaceObject_t out,
                                    const float* __restrict__ weights) {
  const unsigned px = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned py = blockIdx.y * blockDim.y + threadIdx.y;
  float4 sum = {};
  for (int y = 0; y < 5; ++y) {
    for (int x = 0; x < 5; ++x) {
      const float4 color = tex2D<float4>(in, px + (x - 1.5f), py + (y - 1.5f));
      const float weight = weights[5 * y + x];
      sum = {sum.x + weight * color.x, sum.y + weight * color.y, sum.z + weight * color.z,
             sum.w + weight * color.w};
    }
  }
  write_color(out, sum, px, py);
}

extern "C" __global__ void resize(cudaTextureObject_t in, cudaSurfaceObject_t out) {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  const float width = gridDim.x * blockDim.x, height = gridDim.y * blockDim.y;
  write_color(out, tex2D<float4>(in, (x + 0.5f) / width, (y + 0.5f) / height), x, y);
}
