#include <bit>
#include <cmath>
#include <numbers>

#include "workload.hpp"

namespace bench {
namespace {

using ingot::DType;
using std::size_t;
using std::uint32_t;

constexpr uint32_t kGroup = 256;
constexpr uint32_t kRowLength = 2048;

uint32_t choose(Scale scale, uint32_t cpu, uint32_t gpu) { return scale == Scale::cpu ? cpu : gpu; }

/// On the GPU, one float array of this length is 128 MiB: more than twice an H100's L2 cache.
uint32_t stream_length(Scale scale) { return choose(scale, 1 << 22, 1 << 25); }

uint32_t bits(float value) { return std::bit_cast<uint32_t>(value); }

Values floats(size_t size, float low = -1, float high = 1) {
  return Values::random(DType::float32, size, low, high);
}

Values float_output(size_t size) { return Values::poison(DType::float32, size); }

Workload bump(Scale /*scale*/) {
  // A compiled function is replayed as a graph only from its second call.
  constexpr int kLaunches = 3 * kOverheadBatch;
  return {.buffers = {Values::zeros(DType::uint32, 32)},
          .group_size = {32, 1},
          .expectations = {{0, [](size_t) { return kLaunches; }}},
          .checked_launches = kLaunches};
}

Workload saxpy(Scale scale) {
  constexpr float kFactor = 1.5F;
  const uint32_t n = stream_length(scale);
  const Values x = floats(n), y = floats(n);
  const auto expected = [=](size_t i) { return kFactor * x[i] + y[i]; };
  return {.buffers = {x, y},
          .scalars = {bits(kFactor)},
          .groups = {n / kGroup, 1},
          .expectations = {{1, expected, 1e-6, 1e-6}}};
}

Workload residual_half4(Scale scale) {
  constexpr float kFactor = 0.75F;
  const uint32_t n = 2 * stream_length(scale);
  const Values x = Values::random(DType::float16, n, -1, 1);
  const Values residual = Values::random(DType::float16, n, -1, 1);
  const auto expected = [=](size_t i) { return x[i] * kFactor + residual[i]; };
  return {.buffers = {x, residual, Values::poison(DType::float16, n)},
          .scalars = {bits(kFactor), n / 4},
          .groups = {n / 4 / kGroup, 1},
          .expectations = {{2, expected, 1e-3, 1e-6}}};
}

Workload gelu(Scale scale) {
  const uint32_t n = stream_length(scale);
  const Values x = floats(n, -4, 4);
  const auto expected = [=](size_t i) {
    const double v = x[i];
    return 0.5 * v * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (v + 0.044715 * v * v * v)));
  };
  // The tolerance is that of NVIDIA's tanh instruction.
  return {.buffers = {x, float_output(n)},
          .groups = {n / kGroup, 1},
          .expectations = {{1, expected, 0, 1e-3}}};
}

Workload black_scholes(Scale scale) {
  constexpr float kRate = 0.02F, kVolatility = 0.3F;
  const uint32_t n = stream_length(scale) / 2;
  const Values price = floats(n, 5, 30), strike = floats(n, 1, 100), years = floats(n, 0.25F, 10);
  const auto discounted = [=](size_t i) { return strike[i] * std::exp(-kRate * years[i]); };
  const auto call = [=](size_t i) {
    const auto cdf = [](double d) { return 0.5 * std::erfc(-d / std::numbers::sqrt2); };
    const double spread = kVolatility * std::sqrt(years[i]);
    const double d1 = std::log(price[i] / discounted(i)) / spread + spread / 2;
    return price[i] * cdf(d1) - discounted(i) * cdf(d1 - spread);
  };
  const auto put = [=](size_t i) { return call(i) + discounted(i) - price[i]; };
  return {.buffers = {price, strike, years, float_output(n), float_output(n)},
          .scalars = {bits(kRate), bits(kVolatility), n},
          .groups = {n / kGroup, 1},
          .expectations = {{3, call, 1e-4, 5e-4}, {4, put, 1e-4, 5e-4}}};
}

Workload mandelbrot(Scale scale) {
  constexpr uint32_t kLimit = 256;
  const uint32_t height = choose(scale, 512, 4096), width = height * 3 / 2;
  const float pitch = 2.0F / static_cast<float>(height);
  const auto expected = [=](size_t i) {
    const size_t row = i / width, column = i % width;
    const double cx = static_cast<double>(column) * pitch - 2;
    const double cy = static_cast<double>(row) * pitch - 1;
    uint32_t step = 0;
    for (double x = 0, y = 0; step < kLimit && x * x + y * y <= 4; ++step) {
      const double next = x * x - y * y + cx;
      y = 2 * x * y + cy;
      x = next;
    }
    return static_cast<double>(step);
  };
  return {.buffers = {Values::poison(DType::uint32, size_t{width} * height)},
          .scalars = {width, bits(pitch), kLimit},
          .groups = {width / 16, height / 16},
          .group_size = {16, 16},
          .expectations = {{.buffer = 0, .value = expected, .outliers = 0.01}}};
}

Workload nbody(Scale scale) {
  constexpr float kSoftening = 0.01F;
  const uint32_t n = choose(scale, 4096, 1 << 17);
  const Values bodies = floats(size_t{4} * n, 0, 1);
  const auto expected = [=](size_t i) {
    const size_t axis = i % 4, self = i - axis;
    double sum = 0;
    for (size_t other = 0; other < bodies.size() && axis < 3; other += 4) {
      std::array<double, 3> d{};
      for (size_t k = 0; k < 3; ++k) d[k] = bodies[other + k] - bodies[self + k];
      const double squared = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + kSoftening;
      sum += d[axis] * bodies[other + 3] / (squared * std::sqrt(squared));
    }
    return sum;
  };
  return {.buffers = {bodies, float_output(bodies.size())},
          .scalars = {bits(kSoftening), n},
          .groups = {n / kGroup, 1},
          .expectations = {{1, expected, 1e-3, 1e-5 * n, 128}}};
}

Workload tree_reduce(Scale scale) {
  constexpr uint32_t kPerGroup = 2 * kGroup;
  const uint32_t n = choose(scale, 1 << 22, 1 << 26);
  const Values x = floats(n);
  const auto expected = [=](size_t group) {
    double sum = 0;
    for (size_t i = 0; i < kPerGroup; ++i) sum += x[group * kPerGroup + i];
    return sum;
  };
  return {.buffers = {x, float_output(n / kPerGroup)},
          .groups = {n / kPerGroup, 1},
          .expectations = {{1, expected, 1e-5, 1e-4, 8192}}};
}

Workload softmax(Scale scale) {
  const uint32_t n = stream_length(scale);
  const Values x = floats(n, -5, 5);
  const auto expected = [=](size_t i) {
    double sum = 0;
    for (size_t c = 0; c < kRowLength; ++c) sum += std::exp(x[i - i % kRowLength + c]);
    return std::exp(x[i]) / sum;
  };
  return {.buffers = {x, float_output(n)},
          .scalars = {kRowLength},
          .groups = {n / kRowLength, 1},
          .expectations = {{1, expected, 1e-4, 0, 2048}}};
}

Workload rmsnorm(Scale scale) {
  constexpr float kEpsilon = 1e-5F;
  const uint32_t n = stream_length(scale);
  const Values x = floats(n), weight = floats(kRowLength);
  const auto expected = [=](size_t i) {
    double sum = 0;
    for (size_t c = 0; c < kRowLength; ++c) sum += std::pow(x[i - i % kRowLength + c], 2);
    return x[i] / std::sqrt(sum / kRowLength + kEpsilon) * weight[i % kRowLength];
  };
  return {.buffers = {x, weight, float_output(n)},
          .scalars = {kRowLength, bits(kEpsilon)},
          .groups = {n / kRowLength, 1},
          .expectations = {{2, expected, 1e-4, 0, 2048}}};
}

Workload scan(Scale scale) {
  const uint32_t n = stream_length(scale);
  const Values x = Values::random(DType::uint32, n, 0, 1000);
  const auto expected = [=](size_t last) {
    double sum = 0;
    for (size_t i = last - last % kGroup; i <= last; ++i) sum += x[i];
    return sum;
  };
  return {.buffers = {x, Values::poison(DType::uint32, n)},
          .groups = {n / kGroup, 1},
          .expectations = {{.buffer = 1, .value = expected, .samples = 16384}}};
}

Workload matmul(Scale scale) {
  const uint32_t n = choose(scale, 512, 4096);
  const Values a = floats(size_t{n} * n), b = floats(a.size());
  const auto expected = [=](size_t i) {
    double sum = 0;
    for (size_t k = 0; k < n; ++k) sum += a[i - i % n + k] * b[k * n + i % n];
    return sum;
  };
  return {.buffers = {a, b, float_output(a.size())},
          .scalars = {n},
          .groups = {n / 16, n / 16},
          .group_size = {16, 16},
          .expectations = {{2, expected, 1e-5, 1e-3, 1024}}};
}

Workload stencil(Scale scale) {
  const uint32_t width = choose(scale, 2048, 8192), height = stream_length(scale) / width;
  const Values in = floats(stream_length(scale));
  const auto expected = [=](size_t i) {
    const size_t x = i % width, y = i / width;
    if (x == 0 || y == 0 || x == width - 1 || y == height - 1) return in[i];
    return 0.5 * in[i] + 0.125 * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
  };
  return {.buffers = {in, float_output(in.size())},
          .scalars = {width, height},
          .groups = {width / 32, height / 8},
          .group_size = {32, 8},
          .expectations = {{1, expected, 0, 1e-6}}};
}

Workload transpose_tiled(Scale scale) {
  const uint32_t width = choose(scale, 4096, 8192), height = stream_length(scale) / width;
  const Values in = floats(stream_length(scale));
  const auto expected = [=](size_t i) { return in[i % height * width + i / height]; };
  return {.buffers = {in, float_output(in.size())},
          .scalars = {width, height},
          .groups = {width / 32, height / 32},
          .group_size = {32, 8},
          .expectations = {{1, expected}}};
}

Workload histogram(Scale scale) {
  constexpr uint32_t kPerGroup = 64 * kGroup;
  const uint32_t n = choose(scale, 1 << 22, 1 << 27);
  const Values x = Values::random(DType::uint8, n, 0, 256);
  std::array<uint32_t, 256> counts{};
  for (const std::byte value : x.bytes()) ++counts[static_cast<size_t>(value)];
  return {.buffers = {x, Values::zeros(DType::uint32, counts.size())},
          .scalars = {kPerGroup},
          .groups = {n / kPerGroup, 1},
          .expectations = {{1, [=](size_t bin) { return static_cast<double>(counts[bin]); }}}};
}

Workload inverted_bytes(uint32_t per_thread) {
  constexpr uint32_t kBytes = 1 << 24;
  const Values x = Values::random(DType::uint8, kBytes, 1, 256);
  return {.buffers = {x},
          .scalars = {per_thread},
          .groups = {kBytes / per_thread / kGroup, 1},
          .expectations = {{0, [=](size_t i) { return 255 - x[i]; }}}};
}

constexpr Kernel kByteKernels[] = {
    {"invert_bytes", [](Scale) { return inverted_bytes(1); }},
    {"invert_runs", [](Scale) { return inverted_bytes(16); }},
};

constexpr Kernel kTimedKernels[] = {
    {"saxpy", saxpy, 3},
    {"residual_half4", residual_half4, 3},
    {"gelu", gelu},
    {"black_scholes", black_scholes},
    {"mandelbrot", mandelbrot},
    {"nbody", nbody},
    {"tree_reduce", tree_reduce},
    {"softmax", softmax},
    {"rmsnorm", rmsnorm},
    {"scan", scan},
    {"matmul", matmul},
    {"stencil", stencil},
    {"transpose_tiled", transpose_tiled},
    {"histogram", histogram},
};

}  // namespace

std::span<const Kernel> timed_kernels() { return kTimedKernels; }

std::span<const Kernel> byte_kernels() { return kByteKernels; }

Kernel trivial_kernel() { return {"bump", bump}; }

}  // namespace bench
