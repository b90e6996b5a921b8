#include "compiler/random/misaligned_access.hpp"

#include <algorithm>

#include "compiler/random/element_type.hpp"
#include "compiler/random/text.hpp"
#include "compiler/random/vector_generator.hpp"

namespace ingot::test::random {
namespace {

View any_vector_in(Draft& draft, const View& view) {
  const unsigned width = draft.dice.pick({2, 4, 4});
  const ElementType vector = vector_of(view.element.members.front().type, width);
  const Expression address =
      address_of(view, ExpressionGenerator(draft).index_below(view.length - width + 1));
  return {substitute("(*($ $*)$)", {qualifier(view.space), vector.name, address.text}),
          vector,
          view.space,
          1,
          address.evaluate,
          Form::single};
}

View own_row(const Region& rows) {
  const Expression start = address_of(rows.view, rows.first);
  return {start.text, rows.view.element, rows.view.space, rows.slots, start.evaluate};
}

}  // namespace

bool holds_vectors(const View& view) {
  return view.form == Form::array && view.element.members.size() == 1 && view.length >= 4;
}

Statement store_misaligned(Draft& draft, const View& view) {
  const View vector = any_vector_in(draft, view);
  return store_element(vector, number(0), VectorGenerator(draft, vector.element).value(1));
}

Statement any_misaligned_access(Draft& draft) {
  const Scope& scope = draft.scope;
  std::vector candidates(2, own_row(*scope.rows));
  const auto offer = [&](const std::vector<View>& views) {
    std::ranges::copy_if(views, std::back_inserter(candidates), holds_vectors);
  };
  offer(scope.private_arrays);
  if (draft.dice.chance(50)) return store_misaligned(draft, draft.dice.pick(candidates));
  offer(scope.inputs);
  offer(scope.shared_arrays);
  const View vector = any_vector_in(draft, draft.dice.pick(candidates));
  return load_element(draft.dice.pick(scope.variables), vector, number(0));
}

}  // namespace ingot::test::random
