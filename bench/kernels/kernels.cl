// OpenCL twins of kernels.metal, built with -cl-fast-relaxed-math. PoCL has no sub-groups of 32, so
// the SIMD-group reductions become reductions in local memory.

#define GROUP 256

kernel void bump(global uint* restrict x) { x[get_global_id(0)] += 1; }

kernel void saxpy(global const float* restrict x, global float* restrict y, float a) {
  size_t i = get_global_id(0);
  y[i] = a * x[i] + y[i];
}

kernel void residual_half4(global const half* restrict x, global const half* restrict residual,
                           global half* restrict y, float scale, uint n) {
  size_t i = get_global_id(0);
  if (i < n) vstorea_half4(vloada_half4(i, x) * scale + vloada_half4(i, residual), i, y);
}

// OpenCL has no native_tanh, and PoCL's tanh is precise and does not vectorize.
static float fast_tanh(float x) { return 1.0f - 2.0f / (native_exp(2.0f * x) + 1.0f); }

kernel void gelu(global const float* restrict x, global float* restrict y) {
  size_t i = get_global_id(0);
  float v = x[i];
  y[i] = 0.5f * v * (1.0f + fast_tanh(0.7978846f * (v + 0.044715f * v * v * v)));
}

static float normal_cdf(float d) {
  float k = 1.0f / (1.0f + 0.2316419f * fabs(d));
  float series =
      k * (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302744f))));
  float tail = 0.39894228f * native_exp(-0.5f * d * d) * series;
  return d > 0.0f ? 1.0f - tail : tail;
}

kernel void black_scholes(global const float* restrict price, global const float* restrict strike,
                          global const float* restrict years, global float* restrict call,
                          global float* restrict put, float rate, float volatility, uint n) {
  size_t i = get_global_id(0);
  if (i >= n) return;
  float s = price[i], k = strike[i], t = years[i];
  float spread = volatility * native_sqrt(t);
  float d1 = (native_log(s / k) + (rate + 0.5f * volatility * volatility) * t) / spread;
  float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread);
  float discounted = k * native_exp(-rate * t);
  call[i] = s * n1 - discounted * n2;
  put[i] = discounted * (1.0f - n2) - s * (1.0f - n1);
}

kernel void mandelbrot(global uint* restrict steps, uint width, float pitch, uint limit) {
  size_t px = get_global_id(0), py = get_global_id(1);
  float cx = (uint)px * pitch - 2.0f, cy = (uint)py * pitch - 1.0f;
  float x = 0.0f, y = 0.0f;
  uint step = 0;
  while (step < limit && x * x + y * y <= 4.0f) {
    float next = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next;
    ++step;
  }
  steps[py * width + px] = step;
}

kernel void nbody(global const float4* restrict bodies, global float4* restrict acceleration,
                  float softening, uint n) {
  size_t i = get_global_id(0);
  float3 position = bodies[i].xyz;
  float3 sum = 0.0f;
  for (uint j = 0; j < n; ++j) {
    float4 other = bodies[j];
    float3 d = other.xyz - position;
    float inverse = native_rsqrt(dot(d, d) + softening);
    sum += d * (other.w * inverse * inverse * inverse);
  }
  acceleration[i] = (float4)(sum, 0.0f);
}

kernel void tree_reduce(global const float* restrict x, global float* restrict sums) {
  local float partial[GROUP];
  size_t t = get_local_id(0), i = get_group_id(0) * 2 * GROUP + t;
  partial[t] = x[i] + x[i + GROUP];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint stride = GROUP / 2; stride > 0; stride /= 2) {
    if (t < stride) partial[t] += partial[t + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (t == 0) sums[get_group_id(0)] = partial[0];
}

// On PoCL, one work-item's loop between two barriers is faster than a tree with eight.
static float group_sum(local float* partial, float value) {
  partial[get_local_id(0)] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) {
    for (uint i = 1; i < GROUP; ++i) value += partial[i];
    partial[0] = value;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return partial[0];
}

static float group_max(local float* partial, float value) {
  partial[get_local_id(0)] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) {
    for (uint i = 1; i < GROUP; ++i) value = max(value, partial[i]);
    partial[0] = value;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return partial[0];
}

kernel void softmax(global const float* restrict x, global float* restrict y, uint columns) {
  local float maxima[GROUP];
  local float sums[GROUP];
  size_t t = get_local_id(0);
  x += get_group_id(0) * columns;
  y += get_group_id(0) * columns;

  float top = -FLT_MAX;
  for (size_t c = t; c < columns; c += GROUP) top = max(top, x[c]);
  top = group_max(maxima, top);

  float sum = 0.0f;
  for (size_t c = t; c < columns; c += GROUP) sum += native_exp(x[c] - top);
  float scale = 1.0f / group_sum(sums, sum);

  for (size_t c = t; c < columns; c += GROUP) y[c] = native_exp(x[c] - top) * scale;
}

kernel void rmsnorm(global const float* restrict x, global const float* restrict weight,
                    global float* restrict y, uint columns, float epsilon) {
  local float sums[GROUP];
  size_t t = get_local_id(0);
  x += get_group_id(0) * columns;
  y += get_group_id(0) * columns;

  float sum = 0.0f;
  for (size_t c = t; c < columns; c += GROUP) sum += x[c] * x[c];
  sum = group_sum(sums, sum);

  float scale = native_rsqrt(sum / columns + epsilon);
  for (size_t c = t; c < columns; c += GROUP) y[c] = x[c] * scale * weight[c];
}

kernel void scan(global const uint* restrict x, global uint* restrict y) {
  local uint partial[GROUP];
  size_t t = get_local_id(0), i = get_global_id(0);
  partial[t] = x[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint offset = 1; offset < GROUP; offset *= 2) {
    uint before = t >= offset ? partial[t - offset] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    partial[t] += before;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  y[i] = partial[t];
}

kernel void matmul(global const float* restrict a, global const float* restrict b,
                   global float* restrict c, uint n) {
  local float a_tile[16][16];
  local float b_tile[16][16];
  size_t tx = get_local_id(0), ty = get_local_id(1), px = get_global_id(0), py = get_global_id(1);
  float sum = 0.0f;
  for (uint start = 0; start < n; start += 16) {
    a_tile[ty][tx] = a[py * n + start + tx];
    b_tile[ty][tx] = b[(start + ty) * n + px];
    barrier(CLK_LOCAL_MEM_FENCE);
    // Left rolled, PoCL vectorizes this loop across work-items; unrolled, it is far slower.
    for (uint k = 0; k < 16; ++k) sum += a_tile[ty][k] * b_tile[k][tx];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[py * n + px] = sum;
}

kernel void stencil(global const float* restrict in, global float* restrict out, uint width,
                    uint height) {
  size_t x = get_global_id(0), y = get_global_id(1), i = y * width + x;
  if (x == 0 || y == 0 || x == width - 1 || y == height - 1) {
    out[i] = in[i];
    return;
  }
  out[i] = 0.5f * in[i] + 0.125f * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}

kernel void transpose_tiled(global const float* restrict in, global float* restrict out, uint width,
                            uint height) {
  local float tile[32][33];
  size_t tx = get_local_id(0), ty = get_local_id(1);
  size_t left = get_group_id(0) * 32, top = get_group_id(1) * 32;
#pragma unroll
  for (uint r = 0; r < 32; r += 8) tile[ty + r][tx] = in[(top + ty + r) * width + left + tx];
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (uint r = 0; r < 32; r += 8) out[(left + ty + r) * height + top + tx] = tile[tx][ty + r];
}

kernel void histogram(global const uchar* restrict x, global uint* restrict counts,
                      uint per_group) {
  local uint bins[GROUP];
  size_t t = get_local_id(0);
  bins[t] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  x += get_group_id(0) * per_group;
  for (size_t i = t; i < per_group; i += GROUP) atomic_inc(&bins[x[i]]);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&counts[t], bins[t]);
}

kernel void convolve(read_only image2d_t in, write_only image2d_t out, constant float* weights) {
  const sampler_t pixels =
      CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
  const int2 p = (int2)(get_global_id(0), get_global_id(1));
  float4 sum = 0;
  for (int y = 0; y < 5; ++y) {
    for (int x = 0; x < 5; ++x) {
      sum += weights[5 * y + x] * read_imagef(in, pixels, p + (int2)(x - 2, y - 2));
    }
  }
  write_imagef(out, p, sum);
}

kernel void resize(read_only image2d_t in, write_only image2d_t out) {
  const sampler_t smooth =
      CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
  const int2 p = (int2)(get_global_id(0), get_global_id(1));
  const float2 size = (float2)(get_global_size(0), get_global_size(1));
  write_imagef(out, p, read_imagef(in, smooth, (convert_float2(p) + 0.5f) / size));
}
