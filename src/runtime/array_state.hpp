#pragma once

#include <cstddef>
#include <cstdint>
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

}  // namespace ingot::detail
