#include "compiler/random/integer_operation.hpp"

namespace ingot::test::random {
namespace {

/// Signed overflow is undefined, and narrow types are promoted to `int`. So an operation that may
/// overflow is done in an unsigned type.
Expression wrapping_operation(Operator op, Type type, const Expression& left,
                              const Expression& right) {
  return convert(type, binary(op, convert(type.bits == 64 ? kUlong : kUint, left), right));
}

Expression any_shift(Dice& dice, Type type, const Expression& value, const Expression& count) {
  return dice.chance(50) ? wrapping_operation(Operator::shift_left, type, value, count)
                         : binary(Operator::shift_right, convert(type, value), count);
}

}  // namespace

Expression any_integer_operation(Draft& draft, Type type, const Expression& left,
                                 const Expression& right) {
  using enum Operator;
  Dice& dice = draft.dice;
  if (draft.tries(Feature::wide_shifts, 15)) return wide_shift(dice, type, left, right);
  if (dice.chance(13)) {
    return any_shift(dice, type, left,
                     binary(bit_and, convert(kUint, right), number(type.bits - 1)));
  }
  const Operator op = dice.pick({add, add, add, subtract, multiply, bit_and, bit_or, bit_xor,
                                 bit_xor, divide, remainder, min, max});
  switch (op) {
    case add:
    case subtract:
    case multiply: return wrapping_operation(op, type, left, right);
    case divide:
    case remainder: {
      // Neither 0 nor -1.
      const Expression even = binary(bit_and, convert(type, right), literal(kInt, -2));
      return binary(op, convert(type, left), binary(bit_or, even, number(2)));
    }
    default: return binary(op, convert(type, left), right);
  }
}

Expression wide_shift(Dice& dice, Type type, const Expression& value, const Expression& count) {
  const Expression near_width = number(dice.pick({32, 32, 33, 40, 63, 64, 64, 65, 100}));
  return any_shift(dice, type, value, dice.chance(35) ? near_width : count);
}

Statement Division::corrected(const Variable& variable) const {
  // The interpreter divides only where the result is specified.
  return sequence({Statement{declare(variable, result).text, assign(variable, selected()).execute},
                   branch(is_unspecified, assign(variable, fallback), sequence({}))});
}

Division discarding_division(Dice& dice, Type type, const Expression& left,
                             const Expression& right) {
  using enum Operator;
  const Expression lowest = literal(type, type.lowest());
  const Expression minus_one = literal(type, -1);
  const Expression typed = convert(type, left);
  const Expression is_odd =
      compare(Relation::unequal, binary(bit_and, typed, number(1)), number(0));
  const Expression dividend =
      type.is_signed ? dice.pick({typed, choose(is_odd, lowest, typed), lowest}) : typed;
  // From -1 to 2.
  const Expression small = wrapping_operation(
      subtract, type, binary(bit_and, convert(kUint, right), number(3)), number(1));
  const Expression divisor =
      dice.pick({small, small, small, convert(type, right), literal(type, 0), minus_one});

  Expression is_unspecified = compare(Relation::equal, divisor, number(0));
  if (type.is_signed && type.bits >= 32) {
    is_unspecified = either(is_unspecified, both(compare(Relation::equal, divisor, minus_one),
                                                 compare(Relation::equal, dividend, lowest)));
  }
  return {binary(dice.pick({divide, divide, remainder}), dividend, divisor), is_unspecified,
          dice.pick({typed, minus_one})};
}

}  // namespace ingot::test::random
