#pragma once

#include <cstdint>
#include <optional>

#include "ingot/array.hpp"
#include "ingot/stream.hpp"
#include "kernels/launcher.hpp"

namespace ingot::detail {

/// Stores one value in every element of contiguous arrays of one dtype. It is a prepared launch of
/// the kernel that `full` uses, and so allocates nothing.
class Filler {
 public:
  /// Conversion to an integer truncates and saturates, and NaN gives 0, as in a kernel.
  Filler(DeviceState& device, DType dtype, double value);

  void fill(const Stream& stream, const Array& array);

 private:
  void prepare_kernel();
  protocol::Geometry bind_count(std::size_t elements);

  DeviceState* device_;
  DType dtype_;
  std::uint64_t bits_ = 0;
  /// A value made of one repeated byte, such as zero, needs no kernel to fill a whole buffer.
  bool one_byte_;
  std::optional<Launcher> launcher_;
  Arguments arguments_;
};

}  // namespace ingot::detail
