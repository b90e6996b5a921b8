#include "compiler/random/digest.hpp"

namespace ingot::test::random {

Expression digest_of_variables(const Scope& scope) {
  Expression digest = mix(value_of(scope.flag), value_of(scope.index_variable));
  for (const auto* variables : {&scope.variables, &scope.uniform_variables}) {
    for (const Variable& variable : *variables) digest = mix(digest, value_of(variable));
  }
  return digest;
}

Expression sample_of(Draft& draft, const View& view) {
  const Expression index = modulo(plus(draft.scope.thread_id, number(1)), view.length);
  return load(view, index, draft.dice.pick(view.element.members));
}

}  // namespace ingot::test::random
