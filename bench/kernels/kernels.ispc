// Twins of kernels.metal, as a user of ISPC would write them. A call runs a range of threadgroups.
// The stretches between barriers are loops over a threadgroup's threads, a row is reduced in one
// loop, and what only one core touches needs no atomics.
#define GROUP 256

struct Launch {
  void* uniform buffers[5];
  uniform unsigned int scalars[4];
  uniform int groups_x;
};

#define KERNEL(name) \
  export void name(const uniform Launch* uniform job, uniform int first, uniform int last)
#define BUFFER(type, name, index) uniform type* uniform name = (uniform type* uniform)job->buffers[index]
#define EACH_GROUP for (uniform int group = first; group < last; ++group)
#define EACH_THREAD foreach (i = first * GROUP ... last * GROUP)

KERNEL(saxpy) {
  BUFFER(float, x, 0);
  BUFFER(float, y, 1);
  uniform float a = floatbits(job->scalars[0]);
  EACH_THREAD { y[i] = a * x[i] + y[i]; }
}

KERNEL(residual_half4) {
  BUFFER(unsigned int16, x, 0);
  BUFFER(unsigned int16, residual, 1);
  BUFFER(unsigned int16, y, 2);
  uniform float scale = floatbits(job->scalars[0]);
  foreach (i = 4 * first * GROUP ... 4 * min(last * GROUP, (uniform int)job->scalars[1])) {
    y[i] = float_to_half(half_to_float(x[i]) * scale + half_to_float(residual[i]));
  }
}

KERNEL(gelu) {
  BUFFER(float, x, 0);
  BUFFER(float, y, 1);
  EACH_THREAD {
    float v = x[i];
    float tanh = 1.0f - 2.0f / (1.0f + exp(1.5957692f * (v + 0.044715f * v * v * v)));
    y[i] = 0.5f * v * (1.0f + tanh);
  }
}

static inline float normal_cdf(float d) {
  float k = 1.0f / (1.0f + 0.2316419f * abs(d));
  float series =
      k * (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302744f))));
  // ISPC's fast exp gives nonsense where it should underflow.
  float tail = 0.39894228f * exp(max(-0.5f * d * d, -80.0f)) * series;
  return select(d > 0.0f, 1.0f - tail, tail);
}

KERNEL(black_scholes) {
  BUFFER(float, price, 0);
  BUFFER(float, strike, 1);
  BUFFER(float, years, 2);
  BUFFER(float, call, 3);
  BUFFER(float, put, 4);
  uniform float rate = floatbits(job->scalars[0]), volatility = floatbits(job->scalars[1]);
  foreach (i = first * GROUP ... min(last * GROUP, (uniform int)job->scalars[2])) {
    float s = price[i], k = strike[i], t = years[i];
    float spread = volatility * sqrt(t);
    float d1 = (log(s / k) + (rate + 0.5f * volatility * volatility) * t) / spread;
    float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread);
    float discounted = k * exp(-rate * t);
    call[i] = s * n1 - discounted * n2;
    put[i] = discounted * (1.0f - n2) - s * (1.0f - n1);
  }
}

#define EACH_ROW(y, height) \
  for (uniform int y = group / job->groups_x * height; y < (group / job->groups_x + 1) * height; ++y)

KERNEL(mandelbrot) {
  BUFFER(int, steps, 0);
  uniform int width = job->scalars[0], limit = job->scalars[2];
  uniform float pitch = floatbits(job->scalars[1]);
  EACH_GROUP EACH_ROW(y, 16) {
    uniform int left = group % job->groups_x * 16;
    foreach (x = left ... left + 16) {
      float cx = x * pitch - 2.0f, cy = y * pitch - 1.0f, zx = 0.0f, zy = 0.0f;
      int step = 0;
      for (; step < limit; ++step) {
        if (zx * zx + zy * zy > 4.0f) break;
        unmasked {
          float next = zx * zx - zy * zy + cx;
          zy = 2.0f * zx * zy + cy;
          zx = next;
        }
      }
      steps[y * width + x] = step;
    }
  }
}

KERNEL(nbody) {
  BUFFER(float, bodies, 0);
  BUFFER(float, acceleration, 1);
  uniform float softening = floatbits(job->scalars[0]);
  uniform int n = job->scalars[1];
  for (uniform int i = first * GROUP; i < last * GROUP; i += programCount) {
    float x, y, z, mass, ax = 0.0f, ay = 0.0f, az = 0.0f;
    aos_to_soa4(bodies + 4 * i, &x, &y, &z, &mass);
    for (const uniform float* uniform other = bodies; other != bodies + 4 * n; other += 4) {
      float dx = other[0] - x, dy = other[1] - y, dz = other[2] - z;
      float inverse = rsqrt(dx * dx + dy * dy + dz * dz + softening);
      float pull = other[3] * inverse * inverse * inverse;
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
    }
    soa_to_aos4(ax, ay, az, 0.0f, acceleration + 4 * i);
  }
}

KERNEL(tree_reduce) {
  BUFFER(float, x, 0);
  BUFFER(float, sums, 1);
  uniform float partial[GROUP];
  EACH_GROUP {
    foreach (t = 0 ... GROUP) { partial[t] = x[group * 2 * GROUP + t] + x[group * 2 * GROUP + GROUP + t]; }
    for (uniform int stride = GROUP / 2; stride > 0; stride /= 2) {
      foreach (t = 0 ... stride) { partial[t] += partial[t + stride]; }
    }
    sums[group] = partial[0];
  }
}

KERNEL(softmax) {
  uniform int columns = job->scalars[0];
  EACH_GROUP {
    BUFFER(float, x, 0) + group * columns;
    BUFFER(float, y, 1) + group * columns;
    float tops = -3.4e38f, sums = 0.0f;
    foreach (c = 0 ... columns) { tops = max(tops, x[c]); }
    uniform float top = reduce_max(tops);
    foreach (c = 0 ... columns) { sums += exp(x[c] - top); }
    uniform float scale = 1.0f / reduce_add(sums);
    foreach (c = 0 ... columns) { y[c] = exp(x[c] - top) * scale; }
  }
}

KERNEL(rmsnorm) {
  BUFFER(float, weight, 1);
  uniform int columns = job->scalars[0];
  EACH_GROUP {
    BUFFER(float, x, 0) + group * columns;
    BUFFER(float, y, 2) + group * columns;
    float sums = 0.0f;
    foreach (c = 0 ... columns) { sums += x[c] * x[c]; }
    uniform float scale = rsqrt(reduce_add(sums) / columns + floatbits(job->scalars[1]));
    foreach (c = 0 ... columns) { y[c] = x[c] * scale * weight[c]; }
  }
}

KERNEL(scan) {
  BUFFER(int, x, 0);
  BUFFER(int, y, 1);
  // The zeros in front stand for the threads before the first.
  uniform int padded[2 * GROUP], before[GROUP];
  uniform int* uniform partial = padded + GROUP;
  foreach (t = 0 ... GROUP) { padded[t] = 0; }
  EACH_GROUP {
    foreach (t = 0 ... GROUP) { partial[t] = x[group * GROUP + t]; }
    for (uniform int offset = 1; offset < GROUP; offset *= 2) {
      foreach (t = 0 ... GROUP) { before[t] = partial[t - offset]; }
      foreach (t = 0 ... GROUP) { partial[t] += before[t]; }
    }
    foreach (t = 0 ... GROUP) { y[group * GROUP + t] = partial[t]; }
  }
}

KERNEL(matmul) {
  BUFFER(float, a, 0);
  BUFFER(float, b, 1);
  BUFFER(float, c, 2);
  uniform int n = job->scalars[0];
  uniform float a_tile[16][16], b_tile[16][16], sums[16][16];
  EACH_GROUP {
    uniform int left = group % job->groups_x * 16, top = group / job->groups_x * 16;
    foreach (y = 0 ... 16, x = 0 ... 16) { sums[y][x] = 0.0f; }
    for (uniform int start = 0; start < n; start += 16) {
      foreach (y = 0 ... 16, x = 0 ... 16) {
        a_tile[y][x] = a[(top + y) * n + start + x];
        b_tile[y][x] = b[(start + y) * n + left + x];
      }
      for (uniform int y = 0; y < 16; ++y) {
        foreach (x = 0 ... 16) {
          float sum = sums[y][x];
#pragma unroll
          for (uniform int k = 0; k < 16; ++k) sum += a_tile[y][k] * b_tile[k][x];
          sums[y][x] = sum;
        }
      }
    }
    foreach (y = 0 ... 16, x = 0 ... 16) { c[(top + y) * n + left + x] = sums[y][x]; }
  }
}

KERNEL(stencil) {
  BUFFER(float, source, 0);
  BUFFER(float, out, 1);
  uniform int width = job->scalars[0], height = job->scalars[1];
  EACH_GROUP EACH_ROW(y, 8) {
    uniform int left = group % job->groups_x * 32;
    foreach (x = left ... left + 32) {
      int i = y * width + x;
      cif ((x == 0) | (y == 0) | (x == width - 1) | (y == height - 1)) {
        out[i] = source[i];
      } else {
        out[i] = 0.5f * source[i] +
                 0.125f * (source[i - 1] + source[i + 1] + source[i - width] + source[i + width]);
      }
    }
  }
}

KERNEL(transpose_tiled) {
  BUFFER(float, source, 0);
  BUFFER(float, out, 1);
  uniform int width = job->scalars[0], height = job->scalars[1];
  uniform float tile[32][33];
  EACH_GROUP {
    uniform int left = group % job->groups_x * 32, top = group / job->groups_x * 32;
    foreach (y = 0 ... 32, x = 0 ... 32) { tile[y][x] = source[(top + y) * width + left + x]; }
    foreach (y = 0 ... 32, x = 0 ... 32) { out[(left + y) * height + top + x] = tile[x][y]; }
  }
}

KERNEL(histogram) {
  BUFFER(unsigned int8, x, 0);
  BUFFER(unsigned int, counts, 1);
  uniform int per_group = job->scalars[0];
  uniform unsigned int bins[GROUP];
  EACH_GROUP {
    foreach (t = 0 ... GROUP) { bins[t] = 0; }
#pragma unroll 8
    for (uniform int i = 0; i < per_group; ++i) ++bins[x[group * per_group + i]];
    for (uniform int t = 0; t < GROUP; ++t) atomic_add_global(&counts[t], bins[t]);
  }
}
