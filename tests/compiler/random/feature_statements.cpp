// The statements that exist only with a certain feature.
#include "compiler/random/constant_generator.hpp"
#include "compiler/random/family.hpp"
#include "compiler/random/float_statement.hpp"
#include "compiler/random/integer_operation.hpp"
#include "compiler/random/lockstep_access.hpp"
#include "compiler/random/misaligned_access.hpp"
#include "compiler/random/statement_generator.hpp"
#include "compiler/random/store_generator.hpp"
#include "compiler/random/stray_access.hpp"
#include "compiler/random/struct_statement.hpp"
#include "compiler/random/struct_type.hpp"

namespace ingot::test::random {
namespace {

/// These two bound the time to interpret a kernel, and its size if everything is inlined.
constexpr unsigned kLargestCallCost = 150;
constexpr unsigned kMostCallSites = 3;

bool may_call(const Family& family, const Context& context) {
  const Context& needs = family.needs;
  return (context.converged || !needs.converged) && (context.simd_calls || !needs.simd_calls) &&
         (context.lockstep || !needs.lockstep) && family.call_sites < kMostCallSites &&
         context.runs * family.cost <= kLargestCallCost;
}

Statement division_statement(Draft& draft) {
  Dice& dice = draft.dice;
  const auto operand = [&] {
    return draft.tries(Feature::constants, 40)
               ? constant_expression(draft, 0)
               : ExpressionGenerator(draft, dice.chance(20)).value(1);
  };
  const Expression left = operand();
  const Expression right = operand();
  const Type type = dice.chance(50) ? kInt : dice.pick(kIntegers);
  const Division division = discarding_division(dice, type, left, right);
  const Variable quotient = draft.new_variable("quotient", type);
  const Variable target = dice.pick(draft.scope.variables);
  return sequence({division.corrected(quotient), mix_into(target, value_of(quotient))});
}

/// Loads and stores the thread's own bytes through different arguments, one after another.
Statement overlapping_accesses(Draft& draft) {
  Dice& dice = draft.dice;
  std::vector<Statement> steps;
  for (unsigned left = dice.between(3, 5); left > 0; --left) {
    const Region region = dice.pick(draft.scope.overlapping);
    const Expression index = ExpressionGenerator(draft).owned_index(region);
    steps.push_back(region.view.space == Space::output && dice.chance(70)
                        ? any_store(draft, region.view, index)
                        : load_element(dice.pick(draft.scope.variables), region.view, index));
  }
  return sequence(std::move(steps));
}

}  // namespace

std::vector<std::function<Statement()>> StatementGenerator::feature_statements(
    const Context& context) {
  std::vector<std::function<Statement()>> makers;
  const auto offer = [&](Feature feature, Statement (*make)(Draft&)) {
    if (draft_.uses(feature)) makers.emplace_back([this, make] { return make(draft_); });
  };
  offer(Feature::structs, any_struct_statement);
  offer(Feature::zero_divisors, division_statement);
  offer(Feature::overlapping_arguments, overlapping_accesses);
  offer(Feature::stray_loads, any_stray_load);
  offer(Feature::stray_stores, any_stray_store);
  offer(Feature::misaligned_vectors, any_misaligned_access);
  offer(Feature::constants, [](Draft& draft) {
    const Variable target = draft.dice.pick(draft.scope.variables);
    return mix_into(target, constant_expression(draft, draft.dice.between(1, 2)));
  });
  if (context.lockstep) offer(Feature::lockstep, any_lockstep_access);
  if (draft_.uses(Feature::floats)) {
    makers.insert(makers.end(), 2, [=, this] { return any_float_statement(draft_, context); });
  }
  for (Family* family : scope_.functions) {
    if (!may_call(*family, context)) continue;
    makers.emplace_back([=, this] { return call(*family, context); });
  }
  return makers;
}

Statement StatementGenerator::call(Family& family, const Context& context) {
  ++family.call_sites;
  cost_ += context.runs * family.cost;
  return any_call(draft_, family);
}

/// Where the function allows it, often only some of the threads make the call.
Statement StatementGenerator::top_level_call(Family& family, const Context& context) {
  Statement made = call(family, context);
  if (family.needs.converged || dice_.chance(40)) return made;
  return branch(expressions().condition(), made, sequence({}));
}

/// A block with a copy of a struct, which its statements may read, change and pass on.
Statement StatementGenerator::with_local_struct(const Context& context) {
  const View original = any_readable_struct(draft_);
  const View copy = draft_.new_pointer("copy", original.element, Space::thread, 1, Form::single);
  scope_.private_arrays.insert(scope_.private_arrays.end(), 2, copy);
  const Statement inside = block(context);
  scope_.private_arrays.resize(scope_.private_arrays.size() - 2);
  return scoped(sequence({declare_local(copy, load_whole(original, number(0))), inside,
                          mix_into(dice_.pick(scope_.variables), call_digest(copy))}));
}

}  // namespace ingot::test::random
