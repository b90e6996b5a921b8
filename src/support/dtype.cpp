#include "ingot/dtype.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/visit_dtype.hpp"

namespace ingot {
namespace {

constexpr std::uint32_t kFloatSign = 0x80000000;
constexpr std::uint32_t kFloatInfinity = 0x7F800000;
constexpr int kFloatFractionBits = 23;

constexpr std::uint32_t kHalfSign = 0x8000;
constexpr std::uint32_t kHalfInfinity = 0x7C00;
constexpr std::uint32_t kHalfQuietNan = 0x7E00;
constexpr int kHalfFractionBits = 10;
constexpr int kDroppedFractionBits = kFloatFractionBits - kHalfFractionBits;
/// The difference between the two exponent biases.
constexpr std::uint32_t kRebias = 127 - 15;

std::uint32_t shift_right_to_even(std::uint32_t value, std::uint32_t shift) {
  const std::uint32_t just_under_half = (1U << (shift - 1)) - 1;
  return (value + just_under_half + ((value >> shift) & 1)) >> shift;
}

std::uint32_t half_magnitude(std::uint32_t magnitude) {
  if (magnitude > kFloatInfinity) return kHalfQuietNan;
  const std::uint32_t exponent = magnitude >> kFloatFractionBits;
  if (exponent > kRebias) {
    const std::uint32_t rebiased = magnitude - (kRebias << kFloatFractionBits);
    return std::min(shift_right_to_even(rebiased, kDroppedFractionBits), kHalfInfinity);
  }
  const std::uint32_t leading_one = 1U << kFloatFractionBits;
  const std::uint32_t shift = kDroppedFractionBits + 1 + kRebias - exponent;
  if (shift > kFloatFractionBits + 1) return 0;
  return shift_right_to_even(leading_one | (magnitude & (leading_one - 1)), shift);
}

}  // namespace

std::size_t size_of(DType dtype) {
  if (dtype == DType::complex64) return 2 * sizeof(float);
  return detail::visit_dtype(dtype, [](auto element) { return sizeof element; });
}

std::string_view to_string(DType dtype) noexcept {
  switch (dtype) {
    case DType::boolean: return "bool";
    case DType::int8: return "int8";
    case DType::uint8: return "uint8";
    case DType::int16: return "int16";
    case DType::uint16: return "uint16";
    case DType::int32: return "int32";
    case DType::uint32: return "uint32";
    case DType::int64: return "int64";
    case DType::uint64: return "uint64";
    case DType::float16: return "float16";
    case DType::bfloat16: return "bfloat16";
    case DType::float32: return "float32";
    case DType::complex64: return "complex64";
  }
  return "unknown";
}

Float16::Float16(float value) noexcept {
  const auto word = std::bit_cast<std::uint32_t>(value);
  bits = static_cast<std::uint16_t>((word & kFloatSign) >> 16 | half_magnitude(word & ~kFloatSign));
}

Float16::operator float() const noexcept {
  const std::uint32_t sign = (bits & kHalfSign) << 16;
  const std::uint32_t magnitude = bits & ~kHalfSign;
  std::uint32_t word = magnitude << kDroppedFractionBits;
  if (magnitude >= kHalfInfinity) {
    word |= kFloatInfinity;
  } else if (magnitude >> kHalfFractionBits == 0) {
    word = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  } else {
    word += kRebias << kFloatFractionBits;
  }
  return std::bit_cast<float>(sign | word);
}

BFloat16::BFloat16(float value) noexcept {
  constexpr std::uint32_t kQuietBit = 0x40;
  const auto word = std::bit_cast<std::uint32_t>(value);
  bits = static_cast<std::uint16_t>(std::isnan(value) ? word >> 16 | kQuietBit
                                                      : shift_right_to_even(word, 16));
}

BFloat16::operator float() const noexcept {
  return std::bit_cast<float>(std::uint32_t{bits} << 16);
}

}  // namespace ingot
