#include "compiler/random/statement_generator.hpp"

#include <utility>

#include "compiler/random/family.hpp"

namespace ingot::test::random {
namespace {

constexpr unsigned kMaxDepth = 4;
constexpr unsigned kMaxTrips = 5;
constexpr unsigned kUsualTrips = 3;

/// How a loop counts. The last two start at an index pattern, and one of them has a narrow type.
enum class Course : std::uint8_t { up, down, strided, shifted, wrapping, count };

}  // namespace

Statement StatementGenerator::body(const Statement& epilogue) {
  epilogue_ = epilogue;
  const Context context{.simd_calls = draft_.uses(Feature::simd_calls),
                        .lockstep = draft_.uses(Feature::lockstep)};
  // Functions take their share of the time to compile.
  const unsigned most = scope_.functions.empty() ? 16 : 8;
  const unsigned budget =
      draft_.uses(Feature::large_kernel) ? dice_.between(100, 300) : dice_.between(3, most);
  std::vector statements = {run(context, budget - budget / 4)};
  // A later function may call an earlier one, but not the other way round.
  for (Family* family : std::vector(scope_.functions.rbegin(), scope_.functions.rend())) {
    // A compiler inlines what is called only once, however large.
    const unsigned wanted = family->is_large ? 2 : 1;
    while (family->call_sites < wanted) {
      statements.push_back(numbered([&] { return top_level_call(*family, context); }));
    }
  }
  statements.push_back(run(context, budget / 4));
  if (scope_.shared_counters) statements.push_back(read_shared_counter());
  statements.push_back(epilogue);
  return sequence(std::move(statements));
}

Statement StatementGenerator::run(const Context& context, unsigned budget) {
  std::vector<Statement> statements;
  for (budget_ = static_cast<int>(budget); budget_ > 0;) statements.push_back(statement(context));
  return sequence(std::move(statements));
}

Statement StatementGenerator::numbered(const std::function<Statement()>& make) {
  const bool omitted = omitted_.contains(statement_count_++);
  const Statement made = make();
  return omitted ? sequence({}) : made;
}

Statement StatementGenerator::block(Context context) {
  ++context.depth;
  std::vector<Statement> statements;
  for (unsigned left = dice_.between(1, 3); left > 0; --left) {
    statements.push_back(statement(context));
  }
  return sequence(std::move(statements));
}

Statement StatementGenerator::statement(const Context& context) {
  --budget_;
  cost_ += context.runs;
  return numbered([&] { return any_statement(context); });
}

Statement StatementGenerator::any_statement(const Context& context) {
  if (context.converged && draft_.tries(Feature::shared_arrays, 25)) {
    return scope_.shared_counters && dice_.chance(30) ? read_shared_counter() : write_shared();
  }
  if (dice_.chance(context.may_break || context.in_lambda ? 25 : context.leave ? 15 : 6))
    return conditional_jump(context);
  if (budget_ <= 0 || context.depth >= kMaxDepth || dice_.chance(50)) {
    return simple_statement(context);
  }
  if (!context.in_lambda && draft_.tries(Feature::lambdas, 35)) return lambda(context);
  if (draft_.tries(Feature::structs, 15)) return with_local_struct(context);
  const unsigned roll = dice_.below(100);
  if (roll < 45) return conditional(context);
  return roll < 88 ? loop(context) : selection(context);
}

Statement StatementGenerator::conditional(Context context) {
  const bool uniform = dice_.chance(35);
  const Expression condition = expressions(uniform).condition();
  context.converged &= uniform;
  if (dice_.chance(50)) return branch(condition, block(context), sequence({}));
  // The order of the two sides of a divergent branch is unspecified.
  Context other = context;
  if (!uniform) (dice_.chance(50) ? context : other).lockstep = false;
  const Statement yes = block(context);
  return branch(condition, yes, block(other));
}

Statement StatementGenerator::conditional_jump(Context context) {
  std::vector<Jump> kinds;
  if (context.converged || !context.jumps_together) {
    if (context.may_break) kinds.insert(kinds.end(), 2, Jump::break_out);
    if (context.may_continue) kinds.insert(kinds.end(), 2, Jump::continue_loop);
  }
  if (context.leave != nullptr) {
    if (context.converged || !context.leaves_together) kinds.insert(kinds.end(), 3, Jump::leave);
  } else if (draft_.uses(Feature::early_returns)) {
    kinds.push_back(Jump::finish);
  }
  if (kinds.empty()) return simple_statement(context);

  const Jump kind = dice_.pick(kinds);
  const bool together = kind == Jump::leave ? context.leaves_together
                                            : context.jumps_together && kind != Jump::finish;
  const bool uniform = together || dice_.chance(20);
  const Expression condition = expressions(uniform).rare_condition();
  context.converged &= uniform;
  // Whether lanes that leave a loop in different iterations meet on their way out is unspecified.
  context.simd_calls &= !context.may_continue || kind == Jump::continue_loop;
  // What follows the jump is in effect the other side of this branch.
  context.lockstep = false;
  std::vector<Statement> leaving;
  if (dice_.chance(60)) leaving.push_back(simple_statement(context));
  if (kind == Jump::finish && dice_.chance(70)) leaving.push_back(epilogue_);
  leaving.push_back(kind == Jump::leave ? *context.leave : jump(kind));
  return branch(condition, sequence(std::move(leaving)), sequence({}));
}

Statement StatementGenerator::selection(Context context) {
  const unsigned count = dice_.between(2, 4);
  const bool uniform = dice_.chance(35);
  const Expression selector = modulo(expressions(uniform).value(1), count + 1);
  const bool falls_through = dice_.chance(30);
  // Whether lanes that fall into a case meet those that jump to it is unspecified.
  context.simd_calls &= !falls_through;
  // Inside a loop, a `continue` would need another answer than a `break` to whether all must jump.
  context.converged &= uniform && !falls_through && !context.may_continue;
  if (!context.may_continue) context.jumps_together = context.converged;
  context.may_break = true;
  // The optimizer turns a choice among constants into a table.
  const bool picks_constant = dice_.chance(20);
  const Variable target = dice_.pick(scope_.variables);
  const bool lockstep = context.lockstep && !falls_through;
  const Value lockstep_label = dice_.below(count);
  std::vector<Case> cases;
  for (Value label = 0; label < count; ++label) {
    context.lockstep = lockstep && (uniform || label == lockstep_label);
    const Statement body = picks_constant ? assign(target, number(dice_.bits())) : block(context);
    const bool breaks = !falls_through || dice_.chance(50);
    cases.push_back({label, breaks ? sequence({body, jump(Jump::break_out)}) : body});
  }
  return switch_on(selector, cases);
}

Statement StatementGenerator::loop(Context context) {
  const bool uniform = dice_.chance(50);
  Course course = dice_.chance(45) ? Course::up : dice_.enumerator<Course>();
  if (course == Course::strided && (uniform || !draft_.uses(Feature::group_builtins)))
    course = Course::up;
  const Type narrow = dice_.pick({kUchar, kUshort});
  const Variable counter = draft_.new_variable("k", course == Course::wrapping ? narrow : kUint);
  const Variable end = draft_.new_variable("end", counter.type);
  const Expression noise = expressions(uniform).value(1);
  const Expression trips = dice_.chance(15) ? number(dice_.between(2, 4))
                                            : modulo(noise, dice_.between(3, kMaxTrips + 1));

  Expression start = number(0);
  Expression limit = trips;
  Value highest = kMaxTrips;
  Loop header{counter, compare(Relation::less, value_of(counter), value_of(end)), number(1)};
  if (course == Course::up) {
    header.tests_first = dice_.chance(70);
  } else if (course == Course::strided) {
    start = scope_.thread_index.value;
    header.step = scope_.group_volume.value;
    limit = plus(times(header.step, trips), number(5));
    highest = kMaxTrips * scope_.group_volume.highest + 5;
  } else if (course == Course::down) {
    std::swap(start, limit);
    header.condition = compare(Relation::unequal, value_of(counter), value_of(end));
    header.step = number(-1);
  } else {
    // All threads take the same number of steps if `trips` is uniform, wherever they start.
    start = expressions(dice_.chance(25)).pattern(1).value;
    if (course == Course::wrapping) start = plus(start, number(-Value{dice_.between(1, 40)}));
    header.step = dice_.chance(50) ? number(1) : dice_.pick(scope_.parameters).value;
    limit = plus(times(header.step, trips), value_of(counter));
    header.condition = compare(Relation::unequal, value_of(counter), value_of(end));
    highest = counter.type.wrap(-1);
  }
  std::vector<Statement> statements = {declare(counter, start), declare(end, limit)};

  context.converged &= uniform && dice_.chance(70);
  context.jumps_together = context.converged;
  context.may_break = context.may_continue = true;
  context.runs *= kUsualTrips;
  const Scope outer = scope_;
  std::vector<Statement> body;
  if (course == Course::up && header.tests_first && dice_.chance(50)) {
    body.push_back(walk_pointer(header, value_of(end), statements));
  }
  const bool counts_together = context.converged && course <= Course::down;
  scope_.indices.insert(scope_.indices.end(), 2,
                        {convert(kUint, value_of(counter)), highest, counts_together});
  body.push_back(block(context));
  scope_ = outer;

  statements.push_back(repeat(header, sequence(std::move(body))));
  // A counter that was equal in all lanes inside the loop need not be so after it.
  if (dice_.chance(50))
    statements.push_back(mix_into(dice_.pick(scope_.variables), value_of(counter)));
  return sequence(std::move(statements));
}

/// Declares a pointer that advances with the counter, and returns a statement that reads it.
Statement StatementGenerator::walk_pointer(Loop& header, const Expression& trips,
                                           std::vector<Statement>& before) {
  const View view = scope_.inputs.at(dice_.below(Scope::kLongInputs));
  const Member member = dice_.pick(view.element.members);
  const Expression stride =
      dice_.pick<Expression>({number(1), number(kSimdWidth), scope_.parameters.back().value});
  const Variable first = draft_.new_variable("first", kUint);
  const std::string pointer = "at_" + header.counter.name;
  before.push_back(declare(first, expressions().index_below(view.length / 2)));
  before.push_back(verbatim("auto " + pointer + " = " + view.name + " + " + first.name + ";"));
  if (dice_.chance(40)) {
    const std::string stop = "stop_" + header.counter.name;
    before.push_back(
        verbatim("auto " + stop + " = " + pointer + " + " + times(trips, stride).text + ";"));
    header.condition.text = pointer + dice_.pick({" < ", " != "}) + stop;
  }
  header.also_advances = ", " + pointer + " += " + stride.text;
  Expression pointee =
      load(view, plus(value_of(first), times(value_of(header.counter), stride)), member);
  pointee.text = "(*" + pointer + ")" + member.suffix;
  scope_.read_only.push_back(pointee);
  return mix_into(dice_.pick(scope_.variables), pointee);
}

}  // namespace ingot::test::random
