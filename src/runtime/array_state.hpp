#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ingot/buffer.hpp"
#include "ingot/dtype.hpp"
#include "ingot/shape.hpp"

namespace ingot::detail {

struct ArrayState {
  Buffer buffer;
  DType dtype;
  Shape shape;
  std::vector<std::int64_t> strides;
  std::size_t offset;

  /// The smallest range of the buffer's bytes that holds every element.
  std::size_t begin = 0;
  std::size_t end = 0;
  bool contiguous = true;
  bool broadcast = false;  ///< A zero stride makes several indices name one element.
};

std::vector<std::int64_t> row_major_strides(const Shape& shape);

/// How many bytes a view's elements take before its first one, and from it on.
struct Reach {
  std::size_t before = 0;
  std::size_t from = 0;
};

/// Nothing if that cannot be counted in 63 bits.
std::optional<Reach> reach_of(const Shape& shape, std::span<const std::int64_t> strides,
                              DType dtype);

/// Memory for work on this stream, from its recorder if it has one.
Buffer allocate_for(const Stream& stream, std::size_t bytes);

}  // namespace ingot::detail
