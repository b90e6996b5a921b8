// The scalar types of random kernels, and how the interpreter holds their values.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ingot::test::random {

/// An integer of any type, extended to 64 bits as its signedness demands. A *real* is a
/// floating-point type that only ever holds whole numbers, so that no order of evaluation rounds
/// them and fast math is predictable; its `Value` is that number. An *IEEE* type holds any value,
/// and its `Value` is the bit pattern.
using Value = std::uint64_t;

/// Real variables hold 0 to this. The sum of two is exact even in `bfloat`.
inline constexpr Value kLargestReal = 127;

struct Type {
  const char* name;
  unsigned bits;
  bool is_signed;
  unsigned exponent_bits = 0;
  bool is_ieee = false;

  [[nodiscard]] constexpr bool is_integer() const { return exponent_bits == 0; }
  [[nodiscard]] constexpr bool is_real() const { return !is_integer() && !is_ieee; }

  [[nodiscard]] constexpr Value wrap(Value value) const {
    const unsigned spare = is_real() ? 0 : 64 - bits;
    return is_signed ? static_cast<Value>(static_cast<std::int64_t>(value << spare) >> spare)
                     : value << spare >> spare;
  }

  [[nodiscard]] constexpr bool less(Value left, Value right) const {
    return is_signed ? static_cast<std::int64_t>(left) < static_cast<std::int64_t>(right)
                     : left < right;
  }

  /// The least value of an integer type.
  [[nodiscard]] constexpr Value lowest() const { return is_signed ? ~Value{0} << (bits - 1) : 0; }

  friend constexpr bool operator==(const Type& left, const Type& right) {
    return std::string_view(left.name) == right.name && left.is_ieee == right.is_ieee;
  }
};

inline constexpr Type kBool{"bool", 1, false};
inline constexpr Type kChar{"char", 8, true};
inline constexpr Type kUchar{"uchar", 8, false};
inline constexpr Type kShort{"short", 16, true};
inline constexpr Type kUshort{"ushort", 16, false};
inline constexpr Type kInt{"int", 32, true};
inline constexpr Type kUint{"uint", 32, false};
inline constexpr Type kLong{"long", 64, true};
inline constexpr Type kUlong{"ulong", 64, false};
inline constexpr Type kHalf{"half", 16, false, 5};
inline constexpr Type kBfloat{"bfloat", 16, false, 8};
inline constexpr Type kFloat{"float", 32, false, 8};
inline constexpr Type kIeeeHalf{"half", 16, false, 5, true};
inline constexpr Type kIeeeFloat{"float", 32, false, 8, true};

inline constexpr std::array kIntegers = {kChar, kUchar, kShort, kUshort,
                                         kInt,  kUint,  kLong,  kUlong};

}  // namespace ingot::test::random
