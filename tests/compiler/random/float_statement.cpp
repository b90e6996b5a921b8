#include "compiler/random/float_statement.hpp"

#include "compiler/random/element_type.hpp"
#include "compiler/random/expression_generator.hpp"
#include "compiler/random/float_generator.hpp"
#include "compiler/random/simd_call.hpp"

namespace ingot::test::random {
namespace {

Statement store_float(Draft& draft, const View& view, const Expression& index) {
  if (draft.dice.chance(80)) {
    return store_element(view, index, FloatGenerator(draft).value(view.element));
  }
  const Member member = draft.dice.pick(view.element.members);
  const Aggregate value = FloatGenerator(draft).value(scalar(member.type));
  return store(view, index, member, spelled(value.text, value.members.front()));
}

/// The kernel shuffles the whole vector, and the interpreter each component.
Statement shuffle_floats(Draft& draft, const View& variable) {
  const Aggregate operand = FloatGenerator(draft).value(variable.element, 1);
  const LaneRead read = any_lane_read(draft, draft.dice.chance(85) ? kSimdGroup : kQuad);
  Aggregate result{read.text(operand.text), {}};
  std::vector<Statement> steps;
  for (const Expression& member : operand.members) {
    const Variable received = draft.new_variable("", member.type);
    steps.push_back(hidden(shuffle(received, read, member)));
    result.members.push_back(value_of(received));
  }
  steps.push_back(store_element(variable, number(0), result));
  return sequence(std::move(steps));
}

}  // namespace

Statement any_float_statement(Draft& draft, const Context& context) {
  Dice& dice = draft.dice;
  const View variable = dice.pick(draft.scope.float_variables);
  if (context.simd_calls && dice.chance(25)) return shuffle_floats(draft, variable);
  const unsigned roll = dice.below(100);
  if (roll < 25) return store_float(draft, variable, number(0));
  if (roll < 55) {
    const Region region = dice.pick(draft.scope.float_regions);
    return store_float(draft, region.view, ExpressionGenerator(draft).owned_index(region));
  }
  const Variable target = dice.pick(draft.scope.variables);
  const Aggregate value = FloatGenerator(draft).value(variable.element, dice.between(1, 3));
  if (roll < 80) return mix_element(target, variable.element, value);
  const ElementType integers = scalar_or_vector(dice.pick(kIntegers), value.members.size());
  return mix_element(target, integers, convert_each(integers, value));
}

}  // namespace ingot::test::random
