// DLPack's devices and element types, in Ingot's terms.
#pragma once

#include <dlpack/dlpack.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "ingot/dtype.hpp"

namespace ingot::dlpack {

/// Ingot lends nothing that a later minor version added.
inline constexpr DLPackVersion kVersion = {DLPACK_MAJOR_VERSION, 0};

inline bool is_host(DLDevice device) {
  return device.device_type == kDLCPU || device.device_type == kDLCUDAHost;
}

inline bool is_cuda(DLDevice device) {
  return device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged;
}

inline bool is_scalar(DLDataType type, DLDataTypeCode code, unsigned bits) {
  return type.code == code && type.bits == bits && type.lanes == 1;
}

inline constexpr auto kCodes = std::to_array<std::pair<DType, DLDataTypeCode>>({
    {DType::boolean, kDLBool},
    {DType::int8, kDLInt},
    {DType::uint8, kDLUInt},
    {DType::int16, kDLInt},
    {DType::uint16, kDLUInt},
    {DType::int32, kDLInt},
    {DType::uint32, kDLUInt},
    {DType::int64, kDLInt},
    {DType::uint64, kDLUInt},
    {DType::float16, kDLFloat},
    {DType::bfloat16, kDLBfloat},
    {DType::float32, kDLFloat},
    {DType::complex64, kDLComplex},
});

inline std::optional<DType> find_dtype(DLDataType type) {
  for (const auto& [dtype, code] : kCodes) {
    if (type.code == code && is_scalar(type, code, 8 * size_of(dtype))) return dtype;
  }
  return std::nullopt;
}

inline DLDataType type_of(DType dtype) {
  const auto code = std::ranges::find(kCodes, dtype, &decltype(kCodes)::value_type::first)->second;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

}  // namespace ingot::dlpack
