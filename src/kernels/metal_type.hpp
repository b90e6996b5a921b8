#pragma once

#include <string_view>

#include "ingot/dtype.hpp"
#include "support/visit_dtype.hpp"

namespace ingot::detail {

/// As MSL spells it.
inline std::string_view metal_type(DType dtype) {
  switch (dtype) {
    case DType::boolean: return "bool";
    case DType::int8: return "char";
    case DType::uint8: return "uchar";
    case DType::int16: return "short";
    case DType::uint16: return "ushort";
    case DType::int32: return "int";
    case DType::uint32: return "uint";
    case DType::int64: return "long";
    case DType::uint64: return "ulong";
    case DType::float16: return "half";
    case DType::bfloat16: return "bfloat";
    case DType::float32: return "float";
    case DType::complex64: refuse_complex();
  }
  return "unknown";
}

}  // namespace ingot::detail
