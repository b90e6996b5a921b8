#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "ingot/dtype.hpp"
#include "ingot/export.hpp"
#include "ingot/list.hpp"

namespace ingot {

/// A function constant's type: a scalar, or a vector of 2 to 4 components.
struct ConstantType {
  DType scalar = DType::boolean;
  std::uint32_t components = 1;

  friend bool operator==(const ConstantType&, const ConstantType&) = default;
};

/// As MSL spells it, for example `ushort` or `float3`.
INGOT_API std::string to_string(const ConstantType& type);

/// A typed value. Two values are equal when their types and bits are, so NaN equals itself.
class INGOT_API ConstantValue {
 public:
  template <Element T>
  ConstantValue(T value) : ConstantValue(std::array{value}) {}

  template <Element T, std::size_t Components>
  ConstantValue(const std::array<T, Components>& values) : type_{dtype_of<T>, Components} {
    static_assert(Components >= 1 && Components <= kMaxComponents);
    static_assert(!std::same_as<T, BFloat16>, "Metal has no bfloat function constants");
    for (std::size_t i = 0; i < Components; ++i) bits_[i] = bits_of(values[i]);
  }

  /// For a type known only at run time. Each word holds one component in its low bits; higher bits
  /// are ignored. Throws `invalid_constant` for `bfloat16`, or unless there are 1 to 4 words.
  static ConstantValue from_bits(DType scalar, List<std::uint64_t> components);

  [[nodiscard]] ConstantType type() const noexcept { return type_; }
  [[nodiscard]] std::span<const std::uint64_t> bits() const noexcept {
    return std::span(bits_).first(type_.components);
  }

  friend bool operator==(const ConstantValue&, const ConstantValue&) = default;

 private:
  static constexpr std::size_t kMaxComponents = 4;

  ConstantValue() = default;

  template <Element T>
  static std::uint64_t bits_of(T value) {
    if constexpr (std::same_as<T, bool>) {
      return value ? 1 : 0;
    } else if constexpr (std::integral<T>) {
      return static_cast<std::make_unsigned_t<T>>(value);
    } else if constexpr (std::same_as<T, float>) {
      return std::bit_cast<std::uint32_t>(value);
    } else {
      return value.bits;
    }
  }

  ConstantType type_;
  std::array<std::uint64_t, kMaxComponents> bits_{};
};

/// Values for a library's `[[function_constant]]` variables.
///
/// A value must have exactly the declared type. The last one set for an index or a name wins, one
/// set by index wins over one set by name, and those that the library does not declare are ignored.
class INGOT_API FunctionConstants {
 public:
  /// Throws `invalid_constant` if `index` is above 65535.
  FunctionConstants& set(std::uint32_t index, const ConstantValue& value);
  FunctionConstants& set(std::string_view name, const ConstantValue& value);

  /// The value for a constant that is declared with this index and name, or null.
  [[nodiscard]] const ConstantValue* find(std::uint32_t index, std::string_view name) const;

  /// Whether the same indices and names have the same values, in whatever order they were set.
  friend bool operator==(const FunctionConstants&, const FunctionConstants&) = default;
  [[nodiscard]] std::size_t hash() const noexcept;

 private:
  std::map<std::uint32_t, ConstantValue> by_index_;
  std::map<std::string, ConstantValue, std::less<>> by_name_;
};

}  // namespace ingot

template <>
struct std::hash<ingot::FunctionConstants> {
  std::size_t operator()(const ingot::FunctionConstants& constants) const noexcept {
    return constants.hash();
  }
};
