// Lambdas in random kernels.
#include "compiler/random/statement_generator.hpp"
#include "compiler/random/text.hpp"

namespace ingot::test::random {
namespace {

constexpr unsigned kMostLambdaCalls = 3;

Context inside_lambda(const Context& outer, const Statement& leave) {
  return {.depth = outer.depth,
          .runs = outer.runs,
          .converged = false,
          .simd_calls = outer.simd_calls,
          .lockstep = outer.lockstep,
          .in_lambda = true,
          .leave = &leave};
}

Statement copy_variables(const std::vector<Variable>& to, const std::vector<Variable>& from) {
  std::vector<Expression> values;
  values.reserve(from.size());
  for (const Variable& variable : from) values.push_back(value_of(variable));
  return assign_all(to, values);
}

std::vector<Variable> twins_of(Draft& draft, const std::vector<Variable>& variables) {
  std::vector<Variable> twins;
  twins.reserve(variables.size());
  for (const Variable& variable : variables) twins.push_back(draft.new_variable("", variable.type));
  return twins;
}

/// A mutable lambda that takes a `uint` and returns one.
struct Closure {
  std::string name;
  std::vector<Variable> captured;  ///< By value.
  std::vector<Variable> state;     ///< The closure's copies of them.
  Variable parameter;
  Variable result;
  Statement body;
};

/// While the body runs, the names of the captured variables stand for the closure's copies.
Statement run_closure(Draft& draft, const Closure& closure, const Expression& argument) {
  const std::vector<Variable> originals = twins_of(draft, closure.captured);
  return hidden(
      sequence({assign(closure.parameter, argument), copy_variables(originals, closure.captured),
                copy_variables(closure.captured, closure.state), closure.body,
                copy_variables(closure.state, closure.captured),
                copy_variables(closure.captured, originals)}));
}

/// Declares `digest` as the result of one call.
Statement call_closure(Draft& draft, const Closure& closure, const Variable& digest) {
  const Expression argument =
      convert(kUint, ExpressionGenerator(draft).index_below(kMostLambdaCalls));
  const Expression result =
      spelled(closure.name + "(" + argument.text + ")", value_of(closure.result));
  return sequence({run_closure(draft, closure, argument), declare(digest, result)});
}

/// Declares `digest` as the result of a function template that calls the closure in a loop.
Statement pass_closure(Draft& draft, const Closure& closure, const Variable& digest) {
  const Variable count = draft.new_variable("", kUint);
  const Variable counter = draft.new_variable("", kUint);
  const Expression trips =
      modulo(ExpressionGenerator(draft, draft.dice.chance(40)).value(1), kMostLambdaCalls + 1);
  const Statement step = sequence(
      {run_closure(draft, closure, value_of(counter)), mix_into(digest, value_of(closure.result))});
  Statement loop = sequence(
      {assign_all({count, counter, digest}, {trips, number(0), number(0)}),
       repeat({counter, compare(Relation::less, value_of(counter), value_of(count)), number(1)},
              step)});
  const bool copies = draft.dice.chance(60);
  if (copies) {
    const std::vector<Variable> kept = twins_of(draft, closure.state);
    loop =
        sequence({copy_variables(kept, closure.state), loop, copy_variables(closure.state, kept)});
  }
  return spelled(
      substitute("uint $ = $($, $);", {digest.name, copies ? "digest_copy" : "digest_reference",
                                       trips.text, closure.name}),
      loop);
}

}  // namespace

Statement StatementGenerator::lambda(const Context& context) {
  const bool has_name = draft_.uses(Feature::captures) || draft_.uses(Feature::lambda_arguments);
  if (has_name && dice_.chance(75)) return named_lambda(context);
  const Statement leave = jump(Jump::leave);
  const Context inside = inside_lambda(context, leave);
  const Statement first = loop(inside);
  return in_lambda(sequence({first, block(inside)}));
}

Statement StatementGenerator::named_lambda(const Context& context) {
  Closure closure{draft_.new_name("lambda"),      {}, {}, draft_.new_variable("k", kUint),
                  draft_.new_variable("", kUint), {}};
  std::vector<std::string> captures = {"&"};
  Expression digest = value_of(closure.parameter);
  for (const Variable& variable : scope_.variables) {
    if (!draft_.tries(Feature::captures, 55)) continue;
    closure.captured.push_back(variable);
    captures.push_back(variable.name);
    digest = mix(digest, value_of(variable));
  }
  closure.state = twins_of(draft_, closure.captured);

  const Statement leave = spelled("return " + digest.text + ";",
                                  sequence({assign(closure.result, digest), jump(Jump::leave)}));
  Context inside = inside_lambda(context, leave);
  inside.runs *= kMostLambdaCalls;
  scope_.indices.push_back({value_of(closure.parameter), kMostLambdaCalls - 1});
  closure.body = function_body(sequence({block(inside), leave}));
  scope_.indices.pop_back();

  const std::string definition =
      substitute("auto $ = [$]($ $) mutable -> uint $;",
                 {closure.name, comma_separated(captures), dice_.chance(25) ? "auto" : "uint",
                  closure.parameter.name, closure.body.text});
  std::vector lines = {spelled(definition, copy_variables(closure.state, closure.captured))};
  for (unsigned left = dice_.between(1, 2); left > 0; --left) {
    // This often changes a variable of which the closure has a copy.
    if (dice_.chance(60)) lines.push_back(numbered([&] { return assignment(context); }));
    const Variable returned = draft_.new_variable("returned", kUint);
    lines.push_back(draft_.tries(Feature::lambda_arguments, 75)
                        ? pass_closure(draft_, closure, returned)
                        : call_closure(draft_, closure, returned));
    lines.push_back(mix_into(dice_.pick(scope_.variables), value_of(returned)));
  }
  return scoped(sequence(std::move(lines)));
}

}  // namespace ingot::test::random
