#include "values.hpp"

#include <cstring>
#include <limits>
#include <random>
#include <stdexcept>
#include <utility>

namespace bench {
namespace {

using ingot::DType;

/// Calls `action` with a value of the host type that stands for `dtype`.
auto with_type(DType dtype, auto action) {
  switch (dtype) {
    case DType::float32: return action(float{});
    case DType::float16: return action(ingot::Float16{});
    case DType::uint32: return action(std::uint32_t{});
    case DType::uint8: return action(std::uint8_t{});
    default: throw std::logic_error("the benchmarks have no values of this dtype");
  }
}

template <class T>
T element(std::span<const std::byte> bytes, std::size_t index) {
  T value;
  std::memcpy(&value, &bytes[index * sizeof(T)], sizeof(T));
  return value;
}

}  // namespace

Values::Values(DType dtype, std::vector<std::byte> bytes)
    : dtype_(dtype),
      size_(bytes.size() / size_of(dtype)),
      bytes_(std::make_shared<const std::vector<std::byte>>(std::move(bytes))) {}

Values Values::random(DType dtype, std::size_t size, float low, float high) {
  // Knuth's MMIX generator: the GPU's inputs are too large to wait for a Mersenne twister.
  std::linear_congruential_engine<std::uint64_t, 6364136223846793005U, 1442695040888963407U, 0>
      engine(std::random_device{}());
  std::vector<std::byte> bytes(size * size_of(dtype));
  with_type(dtype, [&]<class T>(T) {
    for (std::size_t i = 0; i < size; ++i) {
      const float unit = static_cast<float>(static_cast<std::int32_t>(engine() >> 40)) * 0x1p-24F;
      const auto value = static_cast<T>(low + (high - low) * unit);
      std::memcpy(&bytes[i * sizeof(T)], &value, sizeof(T));
    }
  });
  return {dtype, std::move(bytes)};
}

Values Values::zeros(DType dtype, std::size_t size) {
  return {dtype, std::vector<std::byte>(size * size_of(dtype))};
}

Values Values::poison(DType dtype, std::size_t size) {
  return {dtype, std::vector(size * size_of(dtype), std::byte{0xFF})};
}

std::size_t Values::count_poison() const {
  return with_type(dtype_, [&]<class T>(T) {
    constexpr std::uint64_t kPoison = std::numeric_limits<std::uint64_t>::max();
    std::size_t count = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      count += std::memcmp(&(*bytes_)[i * sizeof(T)], &kPoison, sizeof(T)) == 0 ? 1 : 0;
    }
    return count;
  });
}

double Values::operator[](std::size_t index) const {
  return with_type(dtype_, [&]<class T>(T) -> double {
    if constexpr (std::integral<T>) {
      return element<T>(bytes(), index);
    } else {
      return static_cast<float>(element<T>(bytes(), index));
    }
  });
}

}  // namespace bench
