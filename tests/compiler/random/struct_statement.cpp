#include "compiler/random/struct_statement.hpp"

#include "compiler/random/expression_generator.hpp"
#include "compiler/random/store_generator.hpp"
#include "compiler/random/struct_type.hpp"

namespace ingot::test::random {
namespace {

View any_element(Draft& draft, const View& view) {
  return element_of(view, ExpressionGenerator(draft).index_below(view.length));
}

/// The kernel has one struct type with methods, and at least one private variable of it.
View any_struct_in(Draft& draft, std::initializer_list<const std::vector<View>*> lists) {
  std::vector<View> candidates;
  for (const std::vector<View>* views : lists) {
    for (const View& view : *views) {
      if (!view.element.fields.empty()) candidates.push_back(view);
    }
  }
  return any_element(draft, draft.dice.pick(candidates));
}

View any_writable_struct(Draft& draft) {
  const Region region = draft.dice.pick(draft.scope.regions);
  return region.view.element.fields.empty()
             ? any_struct_in(draft, {&draft.scope.private_arrays})
             : element_of(region.view, ExpressionGenerator(draft).owned_index(region));
}

}  // namespace

View any_readable_struct(Draft& draft) {
  const Scope& scope = draft.scope;
  if (draft.dice.chance(30)) return any_writable_struct(draft);
  return any_struct_in(draft, {&scope.private_arrays, &scope.inputs, &scope.shared_arrays});
}

Statement any_struct_statement(Draft& draft) {
  Dice& dice = draft.dice;
  View source = any_readable_struct(draft);
  View destination = any_writable_struct(draft);
  // Both follow one path, so that they keep the same type.
  while (!source.element.fields.empty() && dice.chance(60)) {
    const Field field = dice.pick(source.element.fields);
    source = any_element(draft, field_of(source, field));
    destination = any_element(draft, field_of(destination, field));
  }
  const bool has_methods = !source.element.fields.empty();
  const Variable target = dice.pick(draft.scope.variables);
  switch (dice.below(5)) {
    case 0: return store_element(destination, number(0), load_whole(source, number(0)));
    case 1:
    case 2:
      return has_methods ? mix_into(target, call_digest(source))
                         : load_element(target, source, number(0));
    default:
      return has_methods ? call_stir(draft, destination, ExpressionGenerator(draft).value(1))
                         : any_store(draft, destination, number(0));
  }
}

}  // namespace ingot::test::random
