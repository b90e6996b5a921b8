#include "compiler/random/constant_generator.hpp"

#include "compiler/random/integer_operation.hpp"
#include "compiler/random/text.hpp"

namespace ingot::test::random {
namespace {

/// Favours the values at which a divisor or a shift count goes wrong.
Expression edge_literal(Dice& dice) {
  const Type type = dice.chance(60) ? dice.pick({kUint, kInt}) : dice.pick(kIntegers);
  if (dice.chance(25)) return literal(type, dice.bits());
  return literal(type, dice.pick<Value>({0, 0, 0, 1, 1, 5, 31, 32, 32, 33, 64, ~Value{0},
                                         type.lowest(), ~type.lowest()}));
}

}  // namespace

Expression constant_expression(Draft& draft, unsigned depth) {
  Dice& dice = draft.dice;
  if (depth == 0) {
    const std::vector<Expression>& named = draft.scope.constants;
    return !named.empty() && dice.chance(60) ? dice.pick(named) : edge_literal(dice);
  }
  const Expression left = constant_expression(draft, dice.below(depth));
  const Expression right = constant_expression(draft, depth - 1);
  const Type type = dice.chance(70) ? left.type : dice.pick(kIntegers);
  return draft.tries(Feature::wide_shifts, 35) ? wide_shift(dice, type, left, right)
                                               : any_integer_operation(draft, type, left, right);
}

std::vector<FunctionConstant> define_constants(Draft& draft) {
  std::vector<FunctionConstant> function_constants;
  for (unsigned left = draft.dice.between(2, 5); left > 0; --left) {
    const std::string name = draft.new_name("c");
    const bool is_given = draft.tries(Feature::function_constants, 50);
    const Expression value =
        is_given ? edge_literal(draft.dice) : constant_expression(draft, draft.dice.below(3));
    std::string source = "= " + value.text;
    if (is_given) {
      source = "[[function_constant(" + std::to_string(function_constants.size()) + ")]]";
      function_constants.push_back({value.type, value.evaluate({})});
    }
    draft.definitions.add({name}, substitute("constant $ $ $;", {value.type.name, name, source}));
    draft.scope.constants.push_back(spelled(name, value));
  }
  return function_constants;
}

}  // namespace ingot::test::random
