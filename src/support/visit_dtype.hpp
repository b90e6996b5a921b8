#pragma once

#include <cstdint>

#include "ingot/dtype.hpp"
#include "support/fail.hpp"

namespace ingot::detail {

[[noreturn]] inline void refuse_complex() {
  fail(ErrorKind::unsupported_dtype,
       "only kernels of your own compute with complex64; view_dtype gives its parts as float32");
}

/// Calls `visitor` with a zero of the host type that `dtype` names.
template <class Visitor>
auto visit_dtype(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case DType::boolean: return visitor(bool{});
    case DType::int8: return visitor(std::int8_t{});
    case DType::uint8: return visitor(std::uint8_t{});
    case DType::int16: return visitor(std::int16_t{});
    case DType::uint16: return visitor(std::uint16_t{});
    case DType::int32: return visitor(std::int32_t{});
    case DType::uint32: return visitor(std::uint32_t{});
    case DType::int64: return visitor(std::int64_t{});
    case DType::uint64: return visitor(std::uint64_t{});
    case DType::float16: return visitor(Float16{});
    case DType::bfloat16: return visitor(BFloat16{});
    case DType::float32: return visitor(float{});
    case DType::complex64: refuse_complex();
  }
  fail(ErrorKind::invalid_argument, "{} is not the code of a dtype", static_cast<int>(dtype));
}

}  // namespace ingot::detail
