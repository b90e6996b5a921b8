#include "ops/elementwise/filler.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/geometry.hpp"
#include "ops/elementwise/launch.hpp"
#include "support/access.hpp"
#include "support/convert.hpp"
#include "support/visit_dtype.hpp"

namespace ingot::detail {

Filler::Filler(DeviceState& device, DType dtype, double value) : device_(&device), dtype_(dtype) {
  // The imaginary part stays zero.
  visit_dtype(dtype == DType::complex64 ? DType::float32 : dtype, [&]<class T>(T /*zero*/) {
    const T element = convert<T>(value);
    std::memcpy(&bits_, &element, sizeof element);
  });
  const auto bytes = std::as_bytes(std::span(&bits_, 1)).first(size_of(dtype));
  one_byte_ = std::ranges::all_of(bytes, [&](std::byte byte) { return byte == bytes[0]; });
  if (!one_byte_) prepare_kernel();
}

protocol::Geometry Filler::bind_count(std::size_t elements) {
  const auto count = static_cast<std::int32_t>(elements);
  // The columns and rows of the grid, then the length and stride of the only axis.
  arguments_.bind_value(1, std::array{count, 1, count, 1});
  return make_geometry(linear_grid(elements), kLinearThreadgroup);
}

void Filler::prepare_kernel() {
  // Generated kernels have no complex type, but only the bits matter.
  const DType stored = dtype_ == DType::complex64 ? DType::uint64 : dtype_;
  const KernelForm form{{{Node::Kind::constant, stored}}, {0}, {Run::consecutive}};
  arguments_.mark(0, Slot::Kind::promised);
  arguments_.bind_value(2, bits_);
  launcher_.emplace(elementwise_kernel(form), *device_);
  launcher_->prepare(bind_count(1), arguments_, Unbound::refused);
}

void Filler::fill(const Stream& stream, const Array& array) {
  // The kernel indexes with 32 bits, and this many elements make one row of a linear grid.
  constexpr std::size_t kLargestPiece = std::size_t{1} << 28;
  if (array.empty()) return;
  if (one_byte_ && array.size() * size_of(dtype_) == array.buffer().size()) {
    return stream.fill(array.buffer(), static_cast<std::byte>(bits_));
  }
  if (!launcher_) prepare_kernel();
  for (std::size_t done = 0; done < array.size(); done += kLargestPiece) {
    arguments_.bind_from(0, array, array.byte_offset() + done * size_of(dtype_));
    const protocol::Geometry geometry = bind_count(std::min(array.size() - done, kLargestPiece));
    launcher_->launch(state_of(stream), geometry, arguments_);
  }
}

}  // namespace ingot::detail
