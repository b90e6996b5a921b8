#include <algorithm>
#include <cmath>

#include "workload.hpp"

namespace bench {
namespace {

constexpr ImageSize kOutput{3840, 2160};
constexpr std::size_t kChannels = 4;

/// No channel is 255, which stands for one that was never written.
struct Picture {
  ImageSize size;
  Values bytes = Values::random(ingot::DType::uint8, kChannels* size.width* size.height, 0, 250);

  [[nodiscard]] double at(double x, double y, std::size_t channel) const {
    const auto column = static_cast<std::size_t>(std::clamp(x, 0.0, size.width - 1.0));
    const auto row = static_cast<std::size_t>(std::clamp(y, 0.0, size.height - 1.0));
    return bytes[(row * size.width + column) * kChannels + channel];
  }
};

/// `color` takes a pixel's x and y and a channel.
Workload filter(const Picture& source, const auto& color, double tolerance) {
  const auto expected = [=](std::size_t i) {
    const std::size_t row = i / kChannels / kOutput.width;
    return color(static_cast<double>(i / kChannels % kOutput.width), static_cast<double>(row),
                 i % kChannels);
  };
  return {.buffers = {source.bytes, Values::poison(ingot::DType::uint8,
                                                   kChannels * kOutput.width * kOutput.height)},
          .groups = {kOutput.width / 32, kOutput.height / 8},
          .group_size = {32, 8},
          .expectations = {{1, expected, 0, tolerance}},
          .images = {source.size, kOutput}};
}

Workload convolve(Scale /*scale*/) {
  const Picture source{kOutput};
  const Values weights = Values::random(ingot::DType::float32, 25, 0.02F, 0.04F);
  const auto color = [=](double x, double y, std::size_t channel) {
    double sum = 0;
    for (int tap = 0; tap < 25; ++tap) {
      const int down = tap / 5;
      sum += weights[tap] * source.at(x + tap % 5 - 2, y + down - 2, channel);
    }
    return sum;
  };
  Workload workload = filter(source, color, 0.51);
  workload.buffers.push_back(weights);
  return workload;
}

Workload resize(Scale /*scale*/) {
  const Picture source{{2560, 1440}};
  const auto color = [=](double x, double y, std::size_t channel) {
    x = (x + 0.5) * source.size.width / kOutput.width - 0.5;
    y = (y + 0.5) * source.size.height / kOutput.height - 0.5;
    const auto along = [&](double row) {
      return std::lerp(source.at(std::floor(x), row, channel),
                       source.at(std::floor(x) + 1, row, channel), x - std::floor(x));
    };
    return std::lerp(along(std::floor(y)), along(std::floor(y) + 1), y - std::floor(y));
  };
  // A texture unit's weights have 8 bits.
  Workload workload = filter(source, color, 2);
  workload.filters = true;
  return workload;
}

constexpr Kernel kImageKernels[] = {{"convolve", convolve}, {"resize", resize}};

}  // namespace

std::span<const Kernel> image_kernels() { return kImageKernels; }

}  // namespace bench
