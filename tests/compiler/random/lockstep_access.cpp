#include "compiler/random/lockstep_access.hpp"

#include "compiler/random/expression_generator.hpp"

namespace ingot::test::random {
namespace {

Expression read_slate(const Scope& scope, const Expression& index) {
  return load(*scope.slate, index, scope.slate->element.members.front());
}

/// All lanes compute their value before any stores it.
Statement write_slate(Draft& draft, const Expression& index, const Expression& value) {
  const View& slate = *draft.scope.slate;
  const Variable computed = draft.new_variable("", value.type);
  return sequence(
      {hidden(assign(computed, value)), store(slate, index, slate.element.members.front(),
                                              spelled(value.text, value_of(computed)))});
}

/// An index that no two lanes share.
Expression any_permutation(Draft& draft) {
  const Expression& lane = draft.scope.lane.value;
  const Expression flipped = binary(Operator::bit_xor, lane, number(draft.dice.between(1, 31)));
  const Expression rotated = modulo(plus(lane, draft.scope.parameters.front().value), kSimdWidth);
  return draft.dice.pick({lane, lane, flipped, rotated});
}

/// The end of a reduction as it is often written: the lower half adds the upper, again and again.
Statement tree_reduction(Draft& draft) {
  const Expression& lane = draft.scope.lane.value;
  std::vector<Statement> steps;
  for (unsigned half = draft.dice.pick({2, 4, 16}); half > 0; half /= 2) {
    const Expression sum =
        mix(read_slate(draft.scope, lane), read_slate(draft.scope, plus(lane, number(half))));
    steps.push_back(branch(compare(Relation::less, lane, number(half)),
                           write_slate(draft, lane, sum), sequence({})));
  }
  return sequence(std::move(steps));
}

Statement lockstep_step(Draft& draft) {
  Dice& dice = draft.dice;
  const Scope& scope = draft.scope;
  const Expression index =
      dice.chance(50) ? any_permutation(draft)
                      : ExpressionGenerator(draft, dice.chance(40)).index_below(kSimdWidth);
  const Expression loaded = read_slate(scope, index);
  const unsigned roll = dice.below(100);
  if (roll < 40) return mix_into(dice.pick(scope.variables), loaded);
  if (roll < 48) return tree_reduction(draft);
  Expression value = ExpressionGenerator(draft).value(1);
  if (dice.chance(40)) value = mix(loaded, value);
  if (roll < 85) return write_slate(draft, any_permutation(draft), value);
  const Expression chosen = ExpressionGenerator(draft, true).index_below(dice.pick({1, 32}));
  return branch(compare(Relation::equal, scope.lane.value, chosen),
                write_slate(draft, index, value), sequence({}));
}

}  // namespace

Statement any_lockstep_access(Draft& draft) {
  Dice& dice = draft.dice;
  std::vector<Statement> steps;
  for (unsigned left = dice.between(1, 3); left > 0; --left) steps.push_back(lockstep_step(draft));
  if (dice.chance(60)) return sequence(std::move(steps));
  // An optimizer that sees only one thread keeps a loaded element for the next round, unless that
  // same thread stores.
  const Expression loaded = read_slate(draft.scope, any_permutation(draft));
  steps.push_back(mix_into(dice.pick(draft.scope.variables), loaded));
  const Variable round = draft.new_variable("round", kUint);
  const Expression rounds = plus(modulo(draft.scope.parameters.front().value, 3), number(2));
  return sequence({declare(round, number(0)),
                   repeat({round, compare(Relation::less, value_of(round), rounds), number(1)},
                          sequence(std::move(steps)))});
}

}  // namespace ingot::test::random
