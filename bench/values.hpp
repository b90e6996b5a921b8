#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ingot/dtype.hpp"

namespace bench {

/// An unchanging array of float32, float16, uint32 or uint8 on the host. Copies share the elements.
class Values {
 public:
  Values(ingot::DType dtype, std::vector<std::byte> bytes);

  /// Uniform in [low, high), and different at every call.
  static Values random(ingot::DType dtype, std::size_t size, float low, float high);
  static Values zeros(ingot::DType dtype, std::size_t size);
  /// Every bit is set, which no kernel here writes.
  static Values poison(ingot::DType dtype, std::size_t size);

  [[nodiscard]] ingot::DType dtype() const { return dtype_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::span<const std::byte> bytes() const { return *bytes_; }
  [[nodiscard]] std::size_t count_poison() const;

  double operator[](std::size_t index) const;

 private:
  ingot::DType dtype_;
  std::size_t size_;
  std::shared_ptr<const std::vector<std::byte>> bytes_;
};

}  // namespace bench
