// Positions and lengths that a kernel reads on the device: one integer, or one per batch entry.
#pragma once

#include <cstdint>
#include <string_view>

#include "ingot/array.hpp"
#include "ops/checks.hpp"
#include "support/fail.hpp"

namespace ingot::detail {

/// As in batch_integers.h. The dtype is a run-time value, so that it costs no compile.
struct BatchIntegers {
  std::int64_t stride = 0;
  std::int32_t bytes = 0;
  std::int32_t is_signed = 0;
};

/// Throws `unsupported_dtype`, or `kind` for a wrong shape.
inline BatchIntegers batch_integers(std::string_view operation, std::string_view what,
                                    ErrorKind kind, const Array& array, std::int64_t batch) {
  check_integer(operation, what, array.dtype());
  if (array.rank() > 1 || (array.size() != 1 && array.shape()[0] != batch)) {
    fail(kind, "{}: {} must be one integer or have the shape [{}], not {}", operation, what, batch,
         to_string(array.shape()));
  }
  return {.stride = array.size() == 1 ? 0 : array.strides()[0],
          .bytes = static_cast<std::int32_t>(size_of(array.dtype())),
          .is_signed = is_signed_integer(array.dtype()) ? 1 : 0};
}

}  // namespace ingot::detail
