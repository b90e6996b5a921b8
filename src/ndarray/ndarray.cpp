#include "ingot/ndarray.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "ingot/ops/creation.hpp"
#include "ingot/ops/joining.hpp"
#include "ingot/ops/views.hpp"
#include "ndarray/lengths.hpp"
#include "ops/reshaping.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::fail;
using detail::lengths_text;
using detail::reversed;

/// The shape of as many elements as `source` has.
Shape new_shape(std::string_view operation, const Array& source, List<std::int64_t> lengths) {
  Shape shape = reversed(lengths);
  detail::check_ndarray_limits(shape);
  if (shape.elements() != source.size()) {
    fail(ErrorKind::invalid_shape, "{}: lengths {} have {} elements, but {} have {}", operation,
         lengths_text(source.shape()), source.size(), lengths_text(shape), shape.elements());
  }
  return shape;
}

void check_dtype(std::string_view operation, DType expected, DType received) {
  if (expected == received) return;
  fail(ErrorKind::unsupported_dtype, "{}: expected the source's dtype {}, not {}", operation,
       to_string(expected), to_string(received));
}

}  // namespace

NDArray::NDArray(const Device& device, const NDArrayDescriptor& descriptor)
    : NDArray(Buffer(device, std::max<std::size_t>(descriptor.buffer_size(), 1)), 0, descriptor) {}

NDArray::NDArray(Buffer buffer, std::size_t offset, const NDArrayDescriptor& descriptor)
    : array_(descriptor.view_of(descriptor.stored_in(std::move(buffer), offset))),
      packed_rows_(descriptor.prefers_packed_rows()) {}

NDArray::NDArray(Array array) : array_(std::move(array)), packed_rows_(array_.is_contiguous()) {
  detail::check_ndarray_limits(array_.shape());
}

NDArray NDArray::scalar(const Stream& stream, double value) {
  return NDArray(full(stream, {1}, value, DType::float32));
}

std::int64_t NDArray::length(std::size_t dimension) const noexcept {
  return dimension < rank() ? array_.shape().lengths()[rank() - 1 - dimension] : 1;
}

std::vector<std::int64_t> NDArray::lengths() const { return reversed(array_.shape().lengths()); }

NDArrayDescriptor NDArray::descriptor() const {
  NDArrayDescriptor result(dtype(), lengths());
  result.set_prefers_packed_rows(packed_rows_);
  return result;
}

std::optional<NDArray> NDArray::view(const NDArrayDescriptor& descriptor) const {
  check_dtype("NDArray::view", dtype(), descriptor.dtype());
  const std::optional<Array> stored =
      detail::reshaped_view(array_, new_shape("NDArray::view", array_, descriptor.stored_));
  if (!stored) return std::nullopt;
  return NDArray(descriptor.view_of(*stored));
}

std::optional<NDArray> NDArrayIdentity::reshape(const NDArray& source, List<std::int64_t> lengths) {
  new_shape("NDArrayIdentity::reshape", source.array(), lengths);
  return source.view({source.dtype(), lengths});
}

void NDArrayIdentity::reshape_into(const Stream& stream, const NDArray& source,
                                   List<std::int64_t> lengths, const NDArray& destination) {
  constexpr std::string_view kName = "NDArrayIdentity::reshape_into";
  const Shape shape = new_shape(kName, source.array(), lengths);
  check_dtype(kName, source.dtype(), destination.dtype());
  if (destination.array().shape() != shape) {
    fail(ErrorKind::invalid_shape, "{}: expected a destination of lengths {}, not {}", kName,
         lengths_text(shape), lengths_text(destination.array().shape()));
  }
  assign(stream, destination.array(), ingot::reshape(stream, source.array(), shape));
}

}  // namespace ingot
