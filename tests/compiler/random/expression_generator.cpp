#include "compiler/random/expression_generator.hpp"

#include <algorithm>
#include <bit>

#include "compiler/random/constant_generator.hpp"
#include "compiler/random/float_generator.hpp"
#include "compiler/random/integer_operation.hpp"
#include "compiler/random/library_call.hpp"

namespace ingot::test::random {
namespace {

constexpr Value kAnyUint = 0xFFFFFFFF;

Index bounded(const Expression& value, Value highest) {
  return {value, std::min(highest, kAnyUint)};
}

}  // namespace

Expression ExpressionGenerator::value(unsigned depth) {
  if (depth == 0 || dice_.chance(15)) return leaf();
  if (dice_.chance(85)) return arithmetic(depth - 1);
  const Expression test = condition(depth - 1);
  const Expression yes = value(depth - 1);
  return choose(test, yes, value(depth - 1));
}

Expression ExpressionGenerator::leaf() {
  if (draft_.tries(Feature::constants, 10)) return constant_expression(draft_, dice_.below(2));
  if (!uniform_ && !scope_.float_inputs.empty() && dice_.chance(6)) {
    return FloatGenerator(draft_).integer();
  }
  const unsigned roll = dice_.below(100);
  if (roll < 8) {
    const Type type = dice_.pick(scope_.types);
    return literal(type, dice_.chance(50) ? dice_.below(9) : dice_.bits());
  }
  if (roll < 20) return pattern(1).value;
  if (roll < 45) return read(readable(scope_.inputs));
  if (roll < 55 && !scope_.shared_arrays.empty()) return read(readable(scope_.shared_arrays));
  if (uniform_ || roll < 50) return value_of(dice_.pick(scope_.uniform_variables));
  if (roll < 70 && !scope_.private_arrays.empty()) return read(dice_.pick(scope_.private_arrays));
  if (roll < 76 && !scope_.read_only.empty()) return dice_.pick(scope_.read_only);
  if (roll >= 95) {
    const Region region = dice_.pick(scope_.regions);
    const Expression index = owned_index(region);
    return load(region.view, index, dice_.pick(region.view.element.members));
  }
  return value_of(dice_.pick(scope_.variables));
}

Expression ExpressionGenerator::arithmetic(unsigned depth) {
  const Expression left = value(depth);
  const Expression right = value(depth);
  const Type type = dice_.chance(60) ? left.type : dice_.pick(scope_.types);
  const Expression typed = convert(type, left);
  if (type.is_real()) return real_call(dice_.enumerator<RealCall>(), typed, right);
  if (dice_.chance(12)) return integer_call(dice_.enumerator<IntegerCall>(), typed, right);
  if (draft_.tries(Feature::zero_divisors, 12)) {
    return discarding_division(dice_, type, left, right).selected();
  }
  return any_integer_operation(draft_, type, left, right);
}

Expression ExpressionGenerator::condition(unsigned depth) {
  using enum Relation;
  if (depth > 0 && dice_.chance(35)) {
    const Expression left = condition(depth - 1);
    const Expression right = condition(depth - 1);
    return dice_.chance(50) ? both(left, right) : either(left, right);
  }
  if (!uniform_ && dice_.chance(12)) return value_of(scope_.flag);
  if (!uniform_ && !scope_.float_inputs.empty() && dice_.chance(20)) {
    return FloatGenerator(draft_).condition();
  }
  const Relation relation = dice_.pick({less, less_equal, greater, greater_equal});
  switch (dice_.below(3)) {
    case 0: {
      const Type type = dice_.pick({kUint, kUint, kUint, kInt, kInt, kShort, kUlong});
      const Expression position = convert(type, pattern(1).value);
      const Relation test = dice_.chance(25) ? dice_.pick({equal, unequal}) : relation;
      return compare(test, position, uniform_operand().value);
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
  const Expression noise = convert(kUint, read(readable(scope_.inputs)));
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
  switch (dice_.below(21)) {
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
    case 12:
    case 13:
    case 14: return wrapping_pattern(start);
    case 15:
    case 16:
    case 17: return composite_pattern(base, depth - 1);
    case 18: return {integer_call(IntegerCall::subsat, start, amount), base.highest};
    default: {
      const Index row = pattern(depth - 1);
      return bounded(binary(add, binary(multiply, row.value, amount), start),
                     row.highest * operand.highest + base.highest);
    }
  }
}

Index ExpressionGenerator::wrapping_pattern(const Expression& start) {
  using enum Operator;
  const Type type = dice_.pick({kUchar, kUshort, kChar, kShort, kUint, kInt});
  const Value highest = (Value{1} << (type.bits - (type.is_signed ? 1 : 0))) - 1;
  // The offset puts the wrap-around, or the change of sign, among the first threads.
  const Value edge = dice_.chance(70) ? highest : kAnyUint;
  const Expression moved = convert(type, plus(start, number(edge - dice_.below(50))));
  if (type.bits < 32 && dice_.chance(60)) {
    return {convert(kUint, moved), type.is_signed ? kAnyUint : highest};
  }
  const Expression widened = convert(dice_.pick({type, kLong, kUlong}), moved);
  const Operator op = dice_.pick({divide, remainder, remainder, min, max});
  // Positive in every type.
  const Expression amount =
      dice_.chance(50) ? dice_.pick(scope_.parameters).value : number(dice_.between(2, 127));
  return {convert(kUint, binary(op, widened, amount)), kAnyUint};
}

Index ExpressionGenerator::composite_pattern(const Index& base, unsigned depth) {
  using enum Operator;
  if (dice_.chance(50)) {
    const Expression test = ExpressionGenerator(draft_, uniform_ || dice_.chance(50)).condition(0);
    const Index other = pattern(depth);
    return {choose(test, base.value, other.value), std::max(base.highest, other.highest)};
  }
  // As tiles are laid out: some bits give the row, and the others the column.
  const unsigned bits = dice_.between(1, 4);
  Index row{binary(shift_right, base.value, number(bits)), base.highest >> bits};
  Index column{binary(bit_and, base.value, number((1U << bits) - 1)), (1U << bits) - 1};
  if (dice_.chance(50)) std::swap(row, column);
  const Index pitch = uniform_operand();
  return bounded(plus(times(row.value, pitch.value), column.value),
                 row.highest * pitch.highest + column.highest);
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
      dice_.chance(60) ? number(dice_.below(region.slots)) : index_below(region.slots);
  return region.index_of(slot);
}

View ExpressionGenerator::readable(const std::vector<View>& views) {
  const View view = dice_.pick(views);
  return uniform_ && view.pointer ? views.front() : view;
}

Expression ExpressionGenerator::read(const View& view) {
  const Member member = dice_.pick(view.element.members);
  if (dice_.chance(70)) return load(view, index_below(view.length), member);
  if (view.length >= 256 && dice_.chance(40)) {
    // A narrow index that runs both ways from the middle.
    const Type type = view.length >= 65536 ? kShort : kChar;
    const Expression middle = number(1U << (type.bits - 1));
    const Expression start =
        uniform_ || dice_.chance(60) ? pattern().value : value_of(dice_.pick(scope_.variables));
    const Expression signed_index =
        convert(type, plus(convert(kUint, start), number(dice_.below(1U << type.bits))));
    Expression value = load(view, plus(middle, signed_index), member);
    value.text =
        "(" + view.name + " + " + middle.text + ")[" + signed_index.text + "]" + member.suffix;
    return value;
  }
  // The lanes that the guard turns away hold addresses far outside the array.
  const Expression start = pattern(1).value;
  const Expression moved = binary(Operator::subtract, start, uniform_operand().value);
  const Expression in_range = compare(Relation::less, moved, number(view.length));
  return choose(in_range, load(view, convert(dice_.pick({kUint, kInt}), moved), member), number(7));
}

}  // namespace ingot::test::random
