#include "kernels/body/transfers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <string_view>
#include <vector>

#include "ingot/library.hpp"
#include "kernels/geometry.hpp"
#include "support/access.hpp"
#include "support/convert.hpp"
#include "support/lazy.hpp"
#include "support/visit_dtype.hpp"

namespace ingot::detail {
namespace {

/// Each thread takes one element, and rows of the grid let their count pass 2^32.
constexpr std::string_view kSource = R"(
struct Axis {
  ulong length;
  long stride;
};

inline ulong element(uint2 position, uint2 grid) {
  return ulong(position.y) * grid.x + position.x;
}

template <typename T>
kernel void fill(device T* destination, constant ulong& count, constant T& value,
                 uint2 position [[thread_position_in_grid]], uint2 grid [[threads_per_grid]]) {
  ulong index = element(position, grid);
  if (index < count) destination[index] = value;
}

template <typename T>
kernel void gather(device T* destination, constant ulong& count, device const T* source,
                   constant Axis* fastest_first, constant ulong& axes,
                   uint2 position [[thread_position_in_grid]], uint2 grid [[threads_per_grid]]) {
  ulong index = element(position, grid);
  if (index >= count) return;
  ulong rest = index;
  long offset = 0;
  for (ulong axis = 0; axis + 1 < axes; ++axis) {
    offset += long(rest % fastest_first[axis].length) * fastest_first[axis].stride;
    rest /= fastest_first[axis].length;
  }
  destination[index] = source[offset + long(rest) * fastest_first[axes - 1].stride];
}

#define INSTANTIATE(bytes, T)                                             \
  template [[host_name("fill_" #bytes)]] kernel decltype(fill<T>) fill<T>; \
  template [[host_name("gather_" #bytes)]] kernel decltype(gather<T>) gather<T>;
INSTANTIATE(1, uchar)
INSTANTIATE(2, ushort)
INSTANTIATE(4, uint)
INSTANTIATE(8, ulong)
)";

struct Axis {
  std::int64_t length;
  std::int64_t stride;
};

Function transfer_kernel(std::string_view name, std::size_t element_bytes) {
  const Library& library =
      process_wide([] { return Library::from_source(kSource, {.name = "transfers.metal"}); });
  return library.function(fmt::format("{}_{}", name, element_bytes));
}

/// Axes of length 1 are dropped, which leaves at most 63, and neighbours that form one run merge.
std::vector<Axis> axes_fastest_first(const Array& array) {
  std::vector<Axis> axes;
  for (std::size_t index = array.rank(); index-- > 0;) {
    const Axis axis{array.shape()[index], array.strides()[index]};
    if (axis.length == 1) continue;
    if (!axes.empty() && axes.back().length * axes.back().stride == axis.stride) {
      axes.back().length *= axis.length;
    } else {
      axes.push_back(axis);
    }
  }
  if (axes.empty()) axes.push_back({1, 0});
  return axes;
}

}  // namespace

Filler::Filler(DeviceState& device, DType dtype, double value)
    : device_(&device), element_bytes_(size_of(dtype)) {
  // The imaginary part stays zero.
  visit_dtype(dtype == DType::complex64 ? DType::float32 : dtype, [&]<class T>(T /*zero*/) {
    const T element = convert<T>(value);
    std::memcpy(element_.data(), &element, sizeof element);
  });
  one_byte_ = std::ranges::all_of(std::span(element_).first(element_bytes_),
                                  [&](std::byte byte) { return byte == element_[0]; });
  if (!one_byte_) prepare_kernel();
}

void Filler::prepare_kernel() {
  arguments_.mark(0, Slot::Kind::promised);
  arguments_.bind_value(1, std::uint64_t{0});
  arguments_.bind_value(2, element_);
  launcher_.emplace(Access::pointer(transfer_kernel("fill", element_bytes_)), *device_);
  launcher_->prepare(make_geometry(linear_grid(1), kLinearThreadgroup), arguments_,
                     Unbound::refused);
}

void Filler::fill(const Stream& stream, const Array& array) {
  if (array.empty()) return;
  if (one_byte_ && array.size() * element_bytes_ == array.buffer().size()) {
    return stream.fill(array.buffer(), element_[0]);
  }
  if (!launcher_) prepare_kernel();
  arguments_.bind(0, array);
  arguments_.bind_value(1, std::uint64_t{array.size()});
  launcher_->launch(state_of(stream), make_geometry(linear_grid(array.size()), kLinearThreadgroup),
                    arguments_);
}

Array contiguous_copy(const Stream& stream, const Array& array) {
  const std::vector<Axis> axes = axes_fastest_first(array);
  Array result = empty(stream, array.shape(), array.dtype());
  transfer_kernel("gather", size_of(array.dtype()))
      .dispatch(stream, Dispatch(linear_grid(array.size()), kLinearThreadgroup)
                            .buffer(0, result)
                            .value(1, std::uint64_t{array.size()})
                            .buffer(2, array)
                            .bytes(3, std::as_bytes(std::span(axes)))
                            .value(4, std::uint64_t{axes.size()}));
  return result;
}

}  // namespace ingot::detail
