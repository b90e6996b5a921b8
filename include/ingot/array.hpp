#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "ingot/buffer.hpp"
#include "ingot/device.hpp"
#include "ingot/dtype.hpp"
#include "ingot/export.hpp"
#include "ingot/list.hpp"
#include "ingot/shape.hpp"

namespace ingot {

class Stream;

namespace detail {
struct ArrayState;
}  // namespace detail

/// A typed, strided view of a buffer. The view never changes, though kernels may change the
/// elements. Copying an array allocates nothing and shares the elements; any thread may use it.
class INGOT_API Array {
 public:
  /// Views `buffer` in row-major order from `byte_offset`, which must be a multiple of the element
  /// size. Throws `invalid_shape` if an element would lie outside the buffer.
  Array(Buffer buffer, DType dtype, Shape shape, std::size_t byte_offset = 0);
  /// The same with one stride per axis. Strides count elements and may be zero or negative.
  static Array strided(Buffer buffer, DType dtype, Shape shape, List<std::int64_t> strides,
                       std::size_t byte_offset = 0);

  [[nodiscard]] const Buffer& buffer() const noexcept;
  [[nodiscard]] Device device() const noexcept;
  [[nodiscard]] DType dtype() const noexcept;
  [[nodiscard]] const Shape& shape() const noexcept;
  [[nodiscard]] std::span<const std::int64_t> strides() const noexcept;
  /// Where the element with all indices zero lies in the buffer.
  [[nodiscard]] std::size_t byte_offset() const noexcept;

  [[nodiscard]] std::size_t rank() const noexcept { return shape().rank(); }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return shape().elements(); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  /// Whether the elements lie in row-major order without gaps.
  [[nodiscard]] bool is_contiguous() const noexcept;

  /// The address, on its device, of the element with all indices zero. On an Apple GPU it is the
  /// `MTLBuffer`, in which that element lies at `byte_offset`.
  [[nodiscard]] std::uintptr_t native_handle() const noexcept;
  /// What a kernel's pointer to that element holds. See `Dispatch::use`.
  [[nodiscard]] std::uint64_t device_address() const noexcept;

 private:
  friend struct detail::Access;
  explicit Array(std::shared_ptr<const detail::ArrayState> state) noexcept;

  std::shared_ptr<const detail::ArrayState> state_;
};

/// A contiguous array on the stream's device, with undefined contents.
INGOT_API Array empty(const Stream& stream, Shape shape, DType dtype);

INGOT_API Array zeros(const Stream& stream, Shape shape, DType dtype);

/// Copies row-major elements from the host; `bytes` may be freed when the call returns. Throws
/// `invalid_shape` unless they fill the shape exactly.
INGOT_API Array array_from_bytes(const Stream& stream, std::span<const std::byte> bytes,
                                 Shape shape, DType dtype);

template <Element T>
Array array(const Stream& stream, List<T> values, const Shape& shape) {
  return array_from_bytes(stream, std::as_bytes(std::span<const T>(values)), shape, dtype_of<T>);
}

/// A one-dimensional array.
template <Element T>
Array array(const Stream& stream, List<T> values) {
  return array<T>(stream, values, {values.size()});
}

/// Copies `source`, from any device, into new memory on the stream's device. Shape and strides stay
/// as they are.
INGOT_API Array copy(const Stream& stream, const Array& source);

}  // namespace ingot
