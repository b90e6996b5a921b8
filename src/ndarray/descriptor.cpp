#include <algorithm>
#include <numeric>
#include <string_view>
#include <utility>

#include "ingot/ndarray.hpp"
#include "ndarray/lengths.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::fail;
using detail::reversed;

constexpr std::size_t kMostDimensions = 16;
constexpr std::size_t kMostElements = (std::size_t{1} << 31) - 1;
constexpr std::size_t kRowAlignment = 16;

void check_rank(std::size_t rank) {
  if (rank <= kMostDimensions) return;
  fail(ErrorKind::limit_exceeded, "an NDArray may have {} dimensions, not {}", kMostDimensions,
       rank);
}

void check_dimension(std::string_view operation, std::size_t dimension, std::size_t rank) {
  if (dimension < rank) return;
  fail(ErrorKind::invalid_operation, "NDArrayDescriptor::{}: expected a dimension below {}, not {}",
       operation, rank, dimension);
}

}  // namespace

void detail::check_ndarray_limits(const Shape& shape) {
  check_rank(shape.rank());
  const auto too_long = [](std::int64_t length) { return std::cmp_greater(length, kMostElements); };
  if (shape.elements() > kMostElements || std::ranges::any_of(shape.lengths(), too_long)) {
    fail(ErrorKind::limit_exceeded, "an NDArray may have {} elements, but its lengths are {}",
         kMostElements, lengths_text(shape));
  }
}

NDArrayDescriptor::NDArrayDescriptor(DType dtype, List<std::int64_t> lengths) : dtype_(dtype) {
  reshape(lengths);
}

void NDArrayDescriptor::set_rank(std::size_t rank) {
  check_rank(rank);
  if (rank < this->rank()) {
    const std::vector<std::int64_t> all = lengths();
    return reshape(std::span(all).first(rank));
  }
  stored_.resize(rank, 1);
  sliced_.resize(rank, 1);
  starts_.resize(rank, 0);
  while (order_.size() < rank) order_.push_back(order_.size());
}

std::int64_t NDArrayDescriptor::length(std::size_t dimension) const noexcept {
  return dimension < rank() ? sliced_[order_[dimension]] : 1;
}

std::vector<std::int64_t> NDArrayDescriptor::lengths() const {
  std::vector<std::int64_t> result(rank());
  for (std::size_t dimension = 0; dimension < rank(); ++dimension) {
    result[dimension] = length(dimension);
  }
  return result;
}

std::size_t NDArrayDescriptor::row_bytes() const {
  const std::size_t bytes = (stored_.empty() ? 1 : stored_[0]) * size_of(dtype_);
  return packed_rows_ ? bytes : detail::round_up(bytes, kRowAlignment);
}

std::size_t NDArrayDescriptor::buffer_size() const {
  std::size_t bytes = row_bytes();
  for (std::size_t dimension = 1; dimension < rank(); ++dimension) bytes *= stored_[dimension];
  return bytes;
}

void NDArrayDescriptor::reshape(List<std::int64_t> lengths) {
  detail::check_ndarray_limits(reversed(lengths));
  stored_.assign(lengths.begin(), lengths.end());
  sliced_ = stored_;
  starts_.assign(stored_.size(), 0);
  order_.resize(stored_.size());
  std::iota(order_.begin(), order_.end(), 0);
}

void NDArrayDescriptor::transpose(std::size_t dimension, std::size_t other) {
  check_dimension("transpose", std::max(dimension, other), rank());
  std::swap(order_[dimension], order_[other]);
}

void NDArrayDescriptor::slice(std::size_t dimension, std::int64_t start, std::int64_t length) {
  check_dimension("slice", dimension, rank());
  if (start < 0 || length < 0 || length > stored_[dimension] - start) {
    fail(ErrorKind::invalid_operation,
         "NDArrayDescriptor::slice: {} elements from {} do not lie in dimension {}, of length {}",
         length, start, dimension, stored_[dimension]);
  }
  starts_[dimension] = start;
  sliced_[dimension] = length;
}

Array NDArrayDescriptor::stored_in(Buffer buffer, std::size_t offset) const {
  if (offset > buffer.size() || buffer_size() > buffer.size() - offset) {
    fail(ErrorKind::invalid_shape,
         "NDArray: lengths {} need {} bytes from byte {}, with rows of {}, but the buffer has {}",
         to_string(Shape(stored_)), buffer_size(), offset, row_bytes(), buffer.size());
  }
  std::vector<std::int64_t> strides(rank(), 1);
  std::size_t stride = row_bytes() / size_of(dtype_);
  for (std::size_t dimension = 1; dimension < rank(); ++dimension) {
    strides[dimension] = static_cast<std::int64_t>(stride);
    stride *= stored_[dimension];
  }
  return Array::strided(std::move(buffer), dtype_, reversed(stored_), reversed(strides), offset);
}

Array NDArrayDescriptor::view_of(const Array& stored) const {
  const std::vector<std::int64_t> stored_strides = reversed(stored.strides());
  const Shape shape = reversed(lengths());
  std::vector<std::int64_t> strides;
  std::size_t offset = stored.byte_offset();
  for (const std::size_t dimension : order_) {
    strides.push_back(stored_strides[dimension]);
    if (shape.elements() != 0) offset += starts_[dimension] * strides.back() * size_of(dtype_);
  }
  return Array::strided(stored.buffer(), dtype_, shape, reversed(strides), offset);
}

}  // namespace ingot
