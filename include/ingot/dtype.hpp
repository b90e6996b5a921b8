#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ingot/export.hpp"

namespace ingot {

/// The type of an array's elements, or of a function constant's components.
enum class DType : std::uint8_t {
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  bfloat16,
  float32,
  complex64,  ///< For kernels of your own. Of the operations, only `copy` and views take it.
};

/// Bytes per element.
INGOT_API std::size_t size_of(DType dtype);

/// NumPy's name for the type: `bool`, `uint8`, `float32` and so on.
INGOT_API std::string_view to_string(DType dtype) noexcept;

/// Whether it is `float16`, `bfloat16` or `float32`.
INGOT_API bool is_float(DType dtype) noexcept;

/// The dtype in which an operation combines the two. Any float wins over any integer. Otherwise it
/// is the smallest that holds both, or `float32` if none does.
INGOT_API DType promote(DType a, DType b);

/// MSL's `half` on the host. Conversion from `float` rounds ties to even.
struct INGOT_API Float16 {
  std::uint16_t bits = 0;

  Float16() = default;
  explicit Float16(float value) noexcept;
  explicit operator float() const noexcept;
};

/// MSL's `bfloat` on the host. Conversion from `float` rounds ties to even.
struct INGOT_API BFloat16 {
  std::uint16_t bits = 0;

  BFloat16() = default;
  explicit BFloat16(float value) noexcept;
  explicit operator float() const noexcept;
};

/// A host type that has a `DType`.
template <class T>
concept Element = (std::integral<T> && sizeof(T) <= sizeof(std::uint64_t)) ||
                  std::same_as<T, Float16> || std::same_as<T, BFloat16> || std::same_as<T, float>;

template <Element T>
inline constexpr DType dtype_of = [] {
  constexpr bool is_signed = std::signed_integral<T>;
  if (std::same_as<T, bool>) return DType::boolean;
  if (std::same_as<T, Float16>) return DType::float16;
  if (std::same_as<T, BFloat16>) return DType::bfloat16;
  if (std::same_as<T, float>) return DType::float32;
  if (sizeof(T) == 1) return is_signed ? DType::int8 : DType::uint8;
  if (sizeof(T) == 2) return is_signed ? DType::int16 : DType::uint16;
  if (sizeof(T) == 4) return is_signed ? DType::int32 : DType::uint32;
  return is_signed ? DType::int64 : DType::uint64;
}();

}  // namespace ingot
