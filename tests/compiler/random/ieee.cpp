#include "compiler/random/ieee.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

namespace ingot::test::random {
namespace {

int fraction_bits(Type type) { return static_cast<int>(type.bits - 1 - type.exponent_bits); }
int bias(Type type) { return (1 << (type.exponent_bits - 1)) - 1; }
Value sign_bit(Type type) { return Value{1} << (type.bits - 1); }
Value hidden_bit(Type type) { return Value{1} << fraction_bits(type); }
Value infinity(Type type) { return sign_bit(type) - hidden_bit(type); }

/// Truncates and saturates, and gives 0 for NaN.
Value to_integer(Type type, double number) {
  if (std::isnan(number)) return 0;
  const double limit = std::ldexp(1, static_cast<int>(type.bits) - (type.is_signed ? 1 : 0));
  if (number >= limit) return type.wrap(~type.lowest());
  if (number <= (type.is_signed ? -limit : 0)) return type.lowest();
  return type.is_signed ? static_cast<Value>(static_cast<std::int64_t>(number))
                        : static_cast<Value>(number);
}

Value any_magnitude(Dice& dice, Type type) {
  const Value fraction = dice.bits() % hidden_bit(type);
  switch (dice.below(32)) {
    case 0: return dice.pick({Value{0}, infinity(type), round_to(type, std::nan(""))});
    case 1: return dice.chance(50) ? fraction : dice.bits() % infinity(type);
    case 2:
    case 3: {
      const Value power = round_to(type, std::ldexp(1, dice.pick({7, 8, 15, 16, 31, 32, 63, 64})));
      return std::min(power + dice.below(3) - 1, infinity(type));
    }
    case 4:
    case 5:
    case 6: return round_to(type, dice.below(600) / 2.0);
    case 7:
    case 8:
    case 9: return round_to(type, std::stod(dice.pick(kFloatLiterals)));
    default: return (bias(type) - 4 + dice.below(10)) * hidden_bit(type) + fraction;
  }
}

}  // namespace

double to_double(Type type, Value bits) {
  const Value magnitude = bits % sign_bit(type);
  if (magnitude > infinity(type)) return std::numeric_limits<double>::quiet_NaN();
  const int exponent = std::max(static_cast<int>(magnitude / hidden_bit(type)), 1);
  const Value significand = magnitude - (exponent - 1) * hidden_bit(type);
  const double number = magnitude == infinity(type)
                            ? std::numeric_limits<double>::infinity()
                            : std::ldexp(static_cast<double>(significand),
                                         exponent - bias(type) - fraction_bits(type));
  return (bits & sign_bit(type)) != 0 ? -number : number;
}

Value round_to(Type type, double number) {
  if (std::isnan(number)) return infinity(type) + hidden_bit(type) / 2;
  const Value sign = std::signbit(number) ? sign_bit(type) : 0;
  if (std::isinf(number)) return sign | infinity(type);
  const int exponent = std::max(std::ilogb(number), 1 - bias(type));
  const auto significand =
      static_cast<Value>(std::rint(std::ldexp(std::fabs(number), fraction_bits(type) - exponent)));
  // The leading one carries into the exponent.
  return sign |
         std::min((exponent + bias(type) - 1) * hidden_bit(type) + significand, infinity(type));
}

Value convert_ieee(Type to, Type from, Value value) {
  if (from.is_ieee) {
    const double number = to_double(from, value);
    return to.is_ieee ? round_to(to, number) : to_integer(to, number);
  }
  // A `double` would round 64 bits twice. What a `float` rounds is too large for a half anyway.
  return round_to(to, from.is_signed ? static_cast<float>(static_cast<std::int64_t>(value))
                                     : static_cast<float>(value));
}

Value any_ieee(Dice& dice, Type type) {
  const Value magnitude = any_magnitude(dice, type);
  return dice.chance(35) ? magnitude | sign_bit(type) : magnitude;
}

}  // namespace ingot::test::random
