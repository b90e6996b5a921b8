#include "compiler/random/store_generator.hpp"

#include "compiler/random/memory_statement.hpp"
#include "compiler/random/vector_generator.hpp"

namespace ingot::test::random {

Statement any_store(Draft& draft, const View& view, const Expression& index) {
  Dice& dice = draft.dice;
  const Scope& scope = draft.scope;
  ExpressionGenerator expressions(draft);
  const bool copies_own = !scope.private_arrays.empty() && dice.chance(30);
  const View source = dice.pick(copies_own ? scope.private_arrays : scope.inputs);
  if (source.element.name == view.element.name && dice.chance(30)) {
    return store_element(view, index, load_whole(source, expressions.index_below(source.length)));
  }
  if (view.element.is_vector && dice.chance(60)) {
    return store_element(view, index, VectorGenerator(draft, view.element).value());
  }
  if (dice.chance(60)) {
    const Member member = dice.pick(view.element.members);
    return store(view, index, member, expressions.value());
  }
  std::vector<Expression> values;
  while (values.size() < view.element.members.size()) values.push_back(expressions.value(0));
  return store_element(view, index, values);
}

Expression any_address(Draft& draft, const Pointer& pointer) {
  Dice& dice = draft.dice;
  const auto place = [&] {
    const View target = dice.pick(pointer.targets);
    const unsigned spare = target.length - pointer.view.length;
    return address_of(target,
                      spare > 0 && dice.chance(70)
                          ? ExpressionGenerator(draft, dice.chance(30)).index_below(spare + 1)
                          : number(0));
  };
  Expression address = place();
  if (dice.chance(40)) return address;
  const Expression condition = ExpressionGenerator(draft, dice.chance(30)).condition(0);
  return choose(condition, address, place());
}

Statement fill_array(Draft& draft, const View& view, const Expression& first,
                     const Expression& step) {
  const Variable counter = draft.new_variable("n", kUint);
  const Expression index = value_of(counter);
  const Expression value = plus(times(index, number(0x9E3779B1)), draft.scope.thread_id);
  const Statement body =
      view.element.name.starts_with("atomic")
          ? atomic_store(view, index, value)
          : store_element(view, index, std::vector(view.element.members.size(), value));
  return sequence(
      {declare(counter, first),
       repeat({counter, compare(Relation::less, index, number(view.length)), step}, body)});
}

}  // namespace ingot::test::random
