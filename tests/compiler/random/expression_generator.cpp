#include "compiler/random/expression_generator.hpp"

#include <algorithm>
#include <bit>

namespace ingot::test::random {
namespace {

constexpr Value kAnyUint = 0xFFFFFFFF;

Expression number(Value value) { return literal(kUint, value); }

Index bounded(const Expression& value, Value highest) {
  return {value, std::min(highest, kAnyUint)};
}

}  // namespace

Type any_type(Dice& dice) {
  return dice.pick({kChar, kUchar, kShort, kUshort, kInt, kInt, kUint, kUint, kLong, kUlong});
}

Expression ExpressionGenerator::value(unsigned depth) {
  if (depth == 0 || dice_.chance(15)) return leaf();
  if (dice_.chance(85)) return arithmetic(depth - 1);
  const Expression test = condition(depth - 1);
  const Expression yes = value(depth - 1);
  return choose(test, yes, value(depth - 1));
}

Expression ExpressionGenerator::leaf() {
  const unsigned roll = dice_.below(100);
  if (roll < 8) {
    const Type type = any_type(dice_);
    return literal(type, dice_.chance(50) ? dice_.below(9) : dice_.bits());
  }
  if (roll < 20) return pattern(1).value;
  if (roll < 45) return read(dice_.pick(scope_.inputs));
  if (uniform_ || roll < 50) return value_of(dice_.pick(scope_.uniform_variables));
  if (roll < 60 && !scope_.private_arrays.empty()) return read(dice_.pick(scope_.private_arrays));
  if (roll < 70 && !scope_.shared_arrays.empty()) return read(dice_.pick(scope_.shared_arrays));
  if (roll < 76 && !scope_.read_only.empty()) return dice_.pick(scope_.read_only);
  if (roll >= 95) {
    const Region region = dice_.pick(scope_.regions);
    const Expression index = owned_index(region);
    return load(region.view, index, dice_.pick(region.view.element.members));
  }
  return value_of(dice_.pick(scope_.variables));
}

Expression ExpressionGenerator::arithmetic(unsigned depth) {
  using enum Operator;
  const Operator op = dice_.pick({add, add, add, subtract, multiply, bit_and, bit_or, bit_xor,
                                  bit_xor, divide, remainder, shift_left, shift_right, min, max});
  const Expression left = value(depth);
  const Expression right = value(depth);
  const Type type = dice_.chance(60) ? left.type : any_type(dice_);
  const Expression typed = convert(type, left);
  // Signed overflow is undefined, and narrow types are promoted to `int`.
  const Expression wrapping = convert(type.bits == 64 ? kUlong : kUint, left);
  const Expression count = binary(bit_and, convert(kUint, right), number(type.bits - 1));
  switch (op) {
    case add:
    case subtract:
    case multiply: return convert(type, binary(op, wrapping, right));
    case shift_left: return convert(type, binary(op, wrapping, count));
    case shift_right: return binary(op, typed, count);
    case divide:
    case remainder: {
      // Neither 0 nor -1.
      const Expression dividend = op == divide ? typed : wrapping;
      const Expression even = binary(bit_and, convert(dividend.type, right), literal(kInt, -2));
      return binary(op, dividend, binary(bit_or, even, number(2)));
    }
    default: return binary(op, typed, right);
  }
}

Expression ExpressionGenerator::condition(unsigned depth) {
  using enum Relation;
  if (depth > 0 && dice_.chance(35)) {
    const Expression left = condition(depth - 1);
    const Expression right = condition(depth - 1);
    return dice_.chance(50) ? both(left, right) : either(left, right);
  }
  const Relation relation = dice_.pick({less, less_equal, greater, greater_equal});
  switch (dice_.below(3)) {
    case 0: {
      const Expression position = pattern(1).value;
      return compare(relation, position, uniform_operand().value);
    }
    case 1: {
      const Expression left = leaf();
      return compare(relation, left, leaf());
    }
    default: {
      const Expression tested = convert(kUint, value(depth));
      const Expression bits = binary(Operator::bit_and, tested, number(dice_.between(1, 6)));
      return compare(dice_.pick({equal, unequal}), bits, number(0));
    }
  }
}

Expression ExpressionGenerator::rare_condition() {
  if (!uniform_ && dice_.chance(30)) {
    const Index position = dice_.pick(scope_.indices);
    const Expression shifted =
        binary(Operator::add, position.value, dice_.pick(scope_.parameters).value);
    return compare(Relation::greater, shifted, number(position.highest * 3 / 4 + 30));
  }
  const Expression noise = convert(kUint, read(dice_.pick(scope_.inputs)));
  const Expression mixed = binary(Operator::add, noise, leaf());
  return compare(Relation::equal, binary(Operator::remainder, mixed, number(dice_.between(3, 7))),
                 number(0));
}

Index ExpressionGenerator::uniform_operand() {
  if (dice_.chance(35)) return dice_.pick(scope_.parameters);
  const Value constant = dice_.pick({1, 1, 2, 2, 3, 4, 4, 5, 7, 8, 16, 31, 32, 33, 64, 100, 250});
  return {number(constant), constant, true};
}

Index ExpressionGenerator::pattern(unsigned depth) {
  using enum Operator;
  if (depth == 0 || dice_.chance(15)) {
    Index index = dice_.pick(scope_.indices);
    return uniform_ && !index.uniform ? dice_.pick(scope_.parameters) : index;
  }
  const Index base = pattern(depth - 1);
  const Expression& start = base.value;
  const Index operand = uniform_operand();
  const Expression& amount = operand.value;
  switch (dice_.below(15)) {
    case 0:
    case 1: return bounded(binary(add, start, amount), base.highest + operand.highest);
    case 2:
    case 3: return bounded(binary(multiply, start, amount), base.highest * operand.highest);
    case 4: return {binary(subtract, start, amount), kAnyUint};
    case 5: return {binary(divide, start, amount), base.highest};
    case 6: return {binary(remainder, start, amount), operand.highest - 1};
    case 7: return {binary(subtract, number(base.highest), start), base.highest};
    case 8: return {binary(min, start, amount), operand.highest};
    case 9: return {binary(max, start, amount), std::max(base.highest, operand.highest)};
    case 10:
      return bounded(binary(dice_.pick({bit_and, bit_or, bit_xor}), start, amount),
                     base.highest + operand.highest);
    case 11: return {binary(shift_right, start, number(dice_.between(1, 6))), base.highest};
    case 12: {
      // The offset puts the wrap-around among the first threads.
      const Type narrow = dice_.pick({kUchar, kUshort, kChar, kShort});
      const Value highest = (Value{1} << (narrow.bits - (narrow.is_signed ? 1 : 0))) - 1;
      const Expression moved = binary(add, start, number(highest - dice_.below(50)));
      return {convert(kUint, convert(narrow, moved)), narrow.is_signed ? kAnyUint : highest};
    }
    default: {
      const Index row = pattern(depth - 1);
      return bounded(binary(add, binary(multiply, row.value, amount), start),
                     row.highest * operand.highest + base.highest);
    }
  }
}

Expression ExpressionGenerator::confine(const Index& index, unsigned limit) {
  using enum Operator;
  if (index.highest < limit) {
    return convert(dice_.pick({kUint, kUint, kInt, kUlong}), index.value);
  }
  switch (dice_.below(4)) {
    case 0: return binary(remainder, index.value, number(limit));
    case 1: return binary(bit_and, index.value, number(std::bit_floor(limit) - 1));
    case 2: return binary(min, index.value, number(limit - 1));
    default:
      return binary(min, binary(max, convert(kInt, index.value), number(0)), number(limit - 1));
  }
}

Expression ExpressionGenerator::index_below(unsigned limit) {
  if (uniform_ || dice_.chance(75)) return confine(pattern(), limit);
  const Expression scattered = convert(kUint, value_of(dice_.pick(scope_.variables)));
  return binary(Operator::remainder, scattered, number(limit));
}

Expression ExpressionGenerator::owned_index(const Region& region) {
  const Expression slot =
      dice_.chance(60) ? number(dice_.below(Region::kSlots)) : index_below(Region::kSlots);
  return binary(Operator::add, region.first, binary(Operator::multiply, region.pitch, slot));
}

Expression ExpressionGenerator::read(const View& view) {
  const Member member = dice_.pick(view.element.members);
  if (dice_.chance(70)) return load(view, index_below(view.length), member);
  // The lanes that the guard turns away hold addresses far outside the array.
  const Expression start = pattern(1).value;
  const Expression moved = binary(Operator::subtract, start, uniform_operand().value);
  const Expression in_range = compare(Relation::less, moved, number(view.length));
  return choose(in_range, load(view, convert(dice_.pick({kUint, kInt}), moved), member), number(7));
}

}  // namespace ingot::test::random
