// The work that comes before a body: filling its outputs and making its inputs contiguous.
#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "ingot/array.hpp"
#include "ingot/stream.hpp"
#include "kernels/launcher.hpp"

namespace ingot::detail {

/// Stores one value in every element of contiguous arrays of one dtype, without allocating.
class Filler {
 public:
  /// Conversion to an integer truncates and saturates, and NaN gives 0, as in a kernel.
  Filler(DeviceState& device, DType dtype, double value);

  void fill(const Stream& stream, const Array& array);

 private:
  void prepare_kernel();

  DeviceState* device_;
  std::size_t element_bytes_;
  std::array<std::byte, 8> element_{};
  /// A value made of one repeated byte, such as zero, needs no kernel to fill a whole buffer.
  bool one_byte_;
  std::optional<Launcher> launcher_;
  Arguments arguments_;
};

/// A copy in row-major order, of an array on the stream's device that has at least one element.
Array contiguous_copy(const Stream& stream, const Array& array);

}  // namespace ingot::detail
