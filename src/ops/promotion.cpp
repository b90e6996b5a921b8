#include <utility>

#include "ingot/dtype.hpp"
#include "ops/checks.hpp"
#include "support/visit_dtype.hpp"

namespace ingot {

bool is_float(DType dtype) noexcept {
  return dtype == DType::float16 || dtype == DType::bfloat16 || dtype == DType::float32;
}

DType promote(DType a, DType b) {
  if (a == DType::complex64 || b == DType::complex64) detail::refuse_complex();
  if (a == b || b == DType::boolean) return a;
  if (a == DType::boolean) return b;
  if (is_float(a) && is_float(b)) return DType::float32;
  if (is_float(a) || is_float(b)) return is_float(a) ? a : b;
  if (detail::is_signed_integer(a) == detail::is_signed_integer(b)) {
    return size_of(a) > size_of(b) ? a : b;
  }
  if (detail::is_signed_integer(b)) std::swap(a, b);
  if (size_of(a) > size_of(b)) return a;
  switch (b) {
    case DType::uint8: return DType::int16;
    case DType::uint16: return DType::int32;
    case DType::uint32: return DType::int64;
    default: return DType::float32;
  }
}

}  // namespace ingot
