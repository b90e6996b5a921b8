#include "ingot/array.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "ingot/stream.hpp"
#include "runtime/array_state.hpp"
#include "runtime/command.hpp"
#include "runtime/storage.hpp"
#include "runtime/stream_state.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::ArrayState;
using detail::fail;
using detail::row_major_strides;

std::size_t byte_count(const Shape& shape, DType dtype) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(shape.elements(), size_of(dtype), &bytes)) {
    fail(ErrorKind::invalid_shape, "a {} array of shape {} has too many bytes to count",
         to_string(dtype), to_string(shape));
  }
  return bytes;
}

/// Sets `begin` and `end`, and returns whether they lie within the buffer.
bool measure_extent(ArrayState& view) {
  const auto reach = detail::reach_of(view.shape, view.strides, view.dtype);
  if (!reach || view.offset > view.buffer.size() || reach->before > view.offset) return false;
  view.begin = view.offset - reach->before;
  view.end = view.offset + reach->from;
  return view.end <= view.buffer.size();
}

void classify_strides(ArrayState& view) {
  if (view.shape.elements() == 0) return;
  std::int64_t dense_stride = 1;
  for (std::size_t axis = view.shape.rank(); axis-- > 0;) {
    if (view.shape[axis] == 1) continue;
    view.contiguous = view.contiguous && view.strides[axis] == dense_stride;
    view.broadcast = view.broadcast || view.strides[axis] == 0;
    dense_stride *= view.shape[axis];
  }
}

std::shared_ptr<const ArrayState> checked_view(ArrayState view) {
  if (view.strides.size() != view.shape.rank()) {
    fail(ErrorKind::invalid_shape, "shape {} needs {} strides, but {} were given",
         to_string(view.shape), view.shape.rank(), view.strides.size());
  }
  if (view.offset % size_of(view.dtype) != 0) {
    fail(ErrorKind::invalid_argument, "byte offset {} is not a multiple of the {} bytes of a {}",
         view.offset, size_of(view.dtype), to_string(view.dtype));
  }
  if (view.buffer.device_address() % size_of(view.dtype) != 0) {
    fail(ErrorKind::invalid_argument, "the imported buffer is not aligned as {} must be",
         to_string(view.dtype));
  }
  byte_count(view.shape, view.dtype);
  if (!measure_extent(view)) {
    fail(ErrorKind::invalid_shape,
         "a {} view of shape {} with strides [{}] at byte {} does not fit a buffer of {} bytes",
         to_string(view.dtype), to_string(view.shape),
         fmt::format("{}", fmt::join(view.strides, ", ")), view.offset, view.buffer.size());
  }
  classify_strides(view);
  return std::make_shared<const ArrayState>(std::move(view));
}

}  // namespace

Buffer detail::allocate_for(const Stream& stream, std::size_t bytes) {
  const StreamState& state = state_of(stream);
  if (Recorder* recorder = recorder_of(state))
    return Access::wrap<Buffer>(recorder->allocate(bytes));
  auto storage = std::make_shared<Storage>(state.device, bytes, &state.timeline);
  if (state.findings)
    storage->written = std::make_shared<sanitizer::WrittenBytes>(storage->address(), bytes);
  return Access::wrap<Buffer>(std::move(storage));
}

std::vector<std::int64_t> detail::row_major_strides(const Shape& shape) {
  std::vector<std::int64_t> strides(shape.rank());
  std::int64_t stride = 1;
  for (std::size_t axis = shape.rank(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

std::optional<detail::Reach> detail::reach_of(const Shape& shape,
                                              std::span<const std::int64_t> strides, DType dtype) {
  if (shape.elements() == 0) return Reach();
  const auto element_bytes = static_cast<std::int64_t>(size_of(dtype));
  std::int64_t lowest = 0;
  std::int64_t end = element_bytes;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    std::int64_t distance = 0;
    std::int64_t& bound = strides[axis] < 0 ? lowest : end;
    if (__builtin_mul_overflow(shape[axis] - 1, strides[axis], &distance) ||
        __builtin_mul_overflow(distance, element_bytes, &distance) ||
        __builtin_add_overflow(bound, distance, &bound)) {
      return std::nullopt;
    }
  }
  return Reach{-static_cast<std::size_t>(lowest), static_cast<std::size_t>(end)};
}

Array::Array(std::shared_ptr<const ArrayState> state) noexcept : state_(std::move(state)) {}

Array::Array(Buffer buffer, DType dtype, Shape shape, std::size_t byte_offset) {
  std::vector<std::int64_t> strides = row_major_strides(shape);
  state_ =
      checked_view({std::move(buffer), dtype, std::move(shape), std::move(strides), byte_offset});
}

Array Array::strided(Buffer buffer, DType dtype, Shape shape, List<std::int64_t> strides,
                     std::size_t byte_offset) {
  return Array(checked_view({std::move(buffer), dtype, std::move(shape),
                             std::vector(strides.begin(), strides.end()), byte_offset}));
}

const Buffer& Array::buffer() const noexcept { return state_->buffer; }
Device Array::device() const noexcept { return state_->buffer.device(); }
DType Array::dtype() const noexcept { return state_->dtype; }
const Shape& Array::shape() const noexcept { return state_->shape; }
std::span<const std::int64_t> Array::strides() const noexcept { return state_->strides; }
std::size_t Array::byte_offset() const noexcept { return state_->offset; }
bool Array::is_contiguous() const noexcept { return state_->contiguous; }

std::uintptr_t Array::native_handle() const noexcept {
  return detail::state_of(state_->buffer).native_handle(state_->offset);
}

std::uint64_t Array::device_address() const noexcept {
  return state_->buffer.device_address() + state_->offset;
}

Array empty(const Stream& stream, Shape shape, DType dtype) {
  Buffer buffer = detail::allocate_for(stream, byte_count(shape, dtype));
  return {std::move(buffer), dtype, std::move(shape)};
}

Array zeros(const Stream& stream, Shape shape, DType dtype) {
  Array result = empty(stream, std::move(shape), dtype);
  stream.fill(result.buffer(), std::byte{0});
  return result;
}

Array array_from_bytes(const Stream& stream, std::span<const std::byte> bytes, Shape shape,
                       DType dtype) {
  if (const std::size_t needed = byte_count(shape, dtype); bytes.size() != needed) {
    fail(ErrorKind::invalid_shape,
         "a {} array of shape {} needs {} values ({} bytes), but {} ({} bytes) were given",
         to_string(dtype), to_string(shape), shape.elements(), needed,
         bytes.size() / size_of(dtype), bytes.size());
  }
  Array result = empty(stream, std::move(shape), dtype);
  stream.write(result.buffer(), bytes);
  return result;
}

Array copy(const Stream& stream, const Array& source) {
  const ArrayState& view = detail::state_of(source);
  Buffer buffer = detail::allocate_for(stream, view.end - view.begin);
  stream.copy(buffer, 0, view.buffer, view.begin, buffer.size());
  return Array::strided(std::move(buffer), view.dtype, view.shape, view.strides,
                        view.offset - view.begin);
}

}  // namespace ingot
