#include "compiler/random/stray_access.hpp"

#include "compiler/random/expression_generator.hpp"
#include "compiler/random/memory_statement.hpp"
#include "compiler/random/store_generator.hpp"

namespace ingot::test::random {
namespace {

/// An index that is outside the view for every thread. Some of the far ones would be inside it if
/// their offset in bytes were cut to 32 bits.
Expression index_outside(Draft& draft, const View& view) {
  Dice& dice = draft.dice;
  const Expression small = modulo(ExpressionGenerator(draft).pattern(1).value, dice.pick({3, 300}));
  const auto from = [&](Type type, Value start) { return plus(literal(type, start), small); };
  const Value far = Value{1} << dice.pick({17, 20, 24, 28, 29, 30});
  const Value very_far = Value{1} << dice.pick({32, 36, 40});
  const Expression just_past = from(kUint, view.length);
  const Expression just_before = binary(Operator::subtract, literal(kInt, -1), small);
  return dice.pick({just_past, just_past, just_before, just_before, from(kInt, far),
                    from(kInt, -far), from(kUint, Value{1} << 31), from(kLong, very_far),
                    from(kLong, -very_far)});
}

/// Is `inside` for some threads, or for none.
Expression index_that_strays(Draft& draft, const View& view, const Expression& inside) {
  Expression outside = index_outside(draft, view);
  if (draft.dice.chance(35)) return outside;
  return choose(ExpressionGenerator(draft).condition(0), outside, inside);
}

Expression is_inside(const View& view, const Expression& index) {
  return compare(Relation::less, convert(kUlong, index), number(view.length));
}

/// The kernel runs `access` in all threads, and the interpreter in those where it has an effect.
Statement unguarded(const View& view, const Expression& index, const Statement& access) {
  return {access.text, branch(is_inside(view, index), access, sequence({})).execute};
}

}  // namespace

Statement any_stray_load(Draft& draft) {
  Dice& dice = draft.dice;
  ExpressionGenerator expressions(draft);
  View view = dice.pick(draft.scope.inputs);
  // A variable at program scope is no buffer, and a pointer to constant memory may lead to one.
  const bool is_buffer =
      view.space == Space::input || (view.space == Space::bytes && !view.pointer);
  if (!is_buffer || view.form != Form::array) view = draft.scope.inputs.front();

  Expression index = index_that_strays(draft, view, expressions.index_below(view.length));
  if (dice.chance(40)) {
    // One end of the buffer falls among the threads.
    const Value end = dice.chance(50) ? view.length : 0;
    const Expression start = expressions.pattern(1).value;
    index = plus(start, number(end - dice.between(1, 40)));
    if (dice.chance(70)) index = convert(kInt, index);
  }
  const Expression loaded = load(view, index, dice.pick(view.element.members));
  const Variable target = dice.pick(draft.scope.variables);
  if (dice.chance(60)) {
    return mix_into(target, select(literal(loaded.type, 7), loaded, is_inside(view, index)));
  }
  // The compiler cannot tell that this is zero, so it has to keep the load.
  const Expression zero =
      binary(Operator::divide, draft.scope.parameters.front().value, number(64));
  return mix_into(target, spelled(times(convert(kUint, loaded), zero).text, zero));
}

Statement any_stray_store(Draft& draft) {
  Dice& dice = draft.dice;
  const Scope& scope = draft.scope;
  ExpressionGenerator expressions(draft);
  if (!scope.counters.empty() && dice.chance(50)) {
    const Counters& counters = scope.counters.front();
    // A loop around a compare-and-swap that has no effect need not end.
    if (counters.operation != Operator::multiply) {
      const View& view = counters.view;
      const Expression index = index_that_strays(draft, view, expressions.index_below(view.length));
      return unguarded(view, index, atomic_update(counters, index, expressions.value(1)));
    }
  }
  const Region region = dice.pick(scope.regions);
  const bool overhangs = !region.fills_buffer || dice.chance(35);
  const View& view = overhangs ? scope.overhang->view : region.view;
  const Expression index = overhangs
                               ? scope.overhang->first
                               : index_that_strays(draft, view, expressions.owned_index(region));
  return unguarded(view, index, any_store(draft, view, index));
}

}  // namespace ingot::test::random
