#include "compiler/random/statement_generator.hpp"

#include <utility>

#include "compiler/random/simd_call.hpp"

namespace ingot::test::random {
namespace {

constexpr unsigned kMaxDepth = 4;

Expression number(Value value) { return literal(kUint, value); }

Expression modulo(const Expression& value, Value limit) {
  return binary(Operator::remainder, convert(kUint, value), number(limit));
}

}  // namespace

Variable StatementGenerator::new_variable(const std::string& prefix, Type type) {
  const std::size_t slot = variable_count_++;
  return {prefix + std::to_string(slot), type, slot};
}

Statement StatementGenerator::body(const Statement& epilogue) {
  epilogue_ = epilogue;
  budget_ = static_cast<int>(dice_.between(6, 24));
  std::vector<Statement> statements;
  while (budget_ > 0) statements.push_back(statement({.simd_calls = features_.simd_calls}));
  statements.push_back(epilogue);
  return sequence(std::move(statements));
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
  if (context.converged && !scope_.shared_arrays.empty() && dice_.chance(25)) {
    return write_shared(dice_.pick(scope_.shared_arrays));
  }
  if (dice_.chance(context.may_break ? 25 : 6)) return conditional_jump(context);
  if (budget_ <= 0 || context.depth >= kMaxDepth || dice_.chance(50)) {
    return simple_statement(context);
  }
  const unsigned roll = dice_.below(100);
  if (roll < 45) return conditional(context);
  return roll < 88 ? loop(context) : selection(context);
}

Statement StatementGenerator::simple_statement(const Context& context) {
  if (context.simd_calls && dice_.chance(40)) return simd_call();
  const Variable target = dice_.pick(scope_.variables);
  const unsigned roll = dice_.below(100);
  if (roll < 8 && context.converged) {
    const Variable uniform = dice_.pick(scope_.uniform_variables);
    return assign(uniform, expressions(true).value());
  }
  if (roll < 25 && !scope_.private_arrays.empty()) {
    const View view = dice_.pick(scope_.private_arrays);
    return write(view, expressions(dice_.chance(30)).index_below(view.length));
  }
  if (roll < 50) {
    const Region region = dice_.pick(scope_.regions);
    return write(region.view, expressions().owned_index(region));
  }
  if (roll < 60) {
    const View view = dice_.pick(scope_.inputs);
    return load_element(target, view, expressions().index_below(view.length));
  }
  if (roll < 65) {
    const Expression index = expressions(dice_.chance(50)).index_below(scope_.counters.length);
    return atomic_add(scope_.counters, index, expressions(dice_.chance(30)).value(1));
  }
  // Patterns and uniform values that meet at joins are what the analysis of lanes must get right.
  if (roll < 72) return assign(target, expressions().pattern().value);
  if (roll < 79) return assign(target, expressions(true).value(1));
  const Expression wrapping = convert(target.type.bits == 64 ? kUlong : kUint, value_of(target));
  return assign(target, binary(Operator::add, wrapping, expressions().value()));
}

Statement StatementGenerator::write(const View& view, const Expression& index) {
  if (dice_.chance(50)) {
    const Member member = dice_.pick(view.element.members);
    return store(view, index, member, expressions().value());
  }
  std::vector<Expression> values;
  while (values.size() < view.element.members.size()) values.push_back(expressions().value(1));
  return store_element(view, index, values);
}

Statement StatementGenerator::write_shared(const View& view) {
  const Expression& own = scope_.thread_index.value;
  const Expression last = number(view.length - 1);
  const Expression index = dice_.pick<Expression>(
      {own, binary(Operator::subtract, last, own),
       modulo(binary(Operator::add, own, scope_.parameters.front().value), view.length)});
  const std::vector<View> hidden = std::exchange(scope_.shared_arrays, {});
  Statement writing = write(view, index);
  if (dice_.chance(40)) {
    writing = branch(expressions().condition(), writing, sequence({}));
  }
  scope_.shared_arrays = hidden;
  const Statement barrier = verbatim("threadgroup_barrier(mem_flags::mem_threadgroup);");
  return sequence({barrier, writing, barrier});
}

Statement StatementGenerator::simd_call() {
  const Variable result = new_variable("s", kUlong);
  const Type type = dice_.pick({kUint, kUint, kInt, kUshort, kShort, kUchar});
  Expression operand = convert(type, expressions(dice_.chance(15)).value(1));
  Statement call;
  const unsigned roll = dice_.below(100);
  if (roll < 45) {
    // Small enough that a signed sum does not overflow.
    if (type.is_signed) operand = binary(Operator::shift_right, operand, number(5));
    call = collective(result, dice_.enumerator<Collective>(), operand);
  } else if (roll < 65) {
    const auto kind = dice_.enumerator<Vote>();
    call = vote(result, kind, expressions().condition());
  } else {
    const auto kind = dice_.enumerator<Shuffle>();
    const Expression amount = dice_.chance(50)
                                  ? number(dice_.pick({1, 1, 2, 3, 4, 8, 16, 31}))
                                  : expressions(kind != Shuffle::indexed).index_below(kSimdWidth);
    call = shuffle(result, kind, operand, scope_.lane.value, convert(kUint, amount));
  }
  call.text = "ulong " + call.text;
  const Variable target = dice_.pick(scope_.variables);
  const Expression mixed = binary(Operator::add, value_of(result), value_of(target));
  return sequence({call, assign(target, dice_.chance(70) ? mixed : value_of(result))});
}

Statement StatementGenerator::conditional(Context context) {
  const bool uniform = dice_.chance(35);
  const Expression condition = expressions(uniform).condition();
  context.converged &= uniform;
  const Statement yes = block(context);
  return branch(condition, yes, dice_.chance(50) ? block(context) : sequence({}));
}

Statement StatementGenerator::conditional_jump(Context context) {
  std::vector<Jump> kinds;
  if (context.converged || !context.jumps_together) {
    if (context.may_break) kinds.insert(kinds.end(), 2, Jump::break_out);
    if (context.may_continue) kinds.insert(kinds.end(), 2, Jump::continue_loop);
  }
  if (features_.early_returns) kinds.push_back(Jump::finish);
  if (kinds.empty()) return simple_statement(context);

  const Jump kind = dice_.pick(kinds);
  const bool uniform = (context.jumps_together && kind != Jump::finish) || dice_.chance(20);
  const Expression condition = expressions(uniform).rare_condition();
  context.converged &= uniform;
  // Whether lanes that leave a loop in different iterations meet on their way out is unspecified.
  context.simd_calls &= !context.may_continue || kind == Jump::continue_loop;
  std::vector<Statement> leaving;
  if (dice_.chance(60)) leaving.push_back(simple_statement(context));
  if (kind == Jump::finish) leaving.push_back(epilogue_);
  leaving.push_back(jump(kind));
  return branch(condition, sequence(std::move(leaving)), sequence({}));
}

Statement StatementGenerator::selection(Context context) {
  const unsigned count = dice_.between(2, 4);
  const Expression selector = modulo(expressions(dice_.chance(30)).value(1), count + 1);
  const bool falls_through = dice_.chance(30);
  // Whether lanes that fall into a case meet those that jump to it is unspecified.
  context.simd_calls &= !falls_through;
  context.converged = false;
  context.may_break = true;
  std::vector<Case> cases;
  for (Value label = 0; label < count; ++label) {
    const Statement body = block(context);
    const bool breaks = !falls_through || dice_.chance(50);
    cases.push_back({label, breaks ? sequence({body, jump(Jump::break_out)}) : body});
  }
  return switch_on(selector, cases);
}

Statement StatementGenerator::loop(Context context) {
  const bool uniform = dice_.chance(50);
  const bool strides = !uniform && features_.sees_group && dice_.chance(30);
  const Variable counter = new_variable("k", kUint);
  const Variable end = new_variable("end", kUint);
  Index start{number(0), 0};
  Index step{number(1), 1};
  const Expression trips = expressions(uniform).value(1);
  Expression limit = modulo(trips, dice_.between(3, 6));
  if (strides) {
    start = scope_.thread_index;
    step = scope_.group_volume;
    limit = binary(Operator::add, binary(Operator::multiply, step.value, limit), number(5));
  } else if (dice_.chance(20)) {
    limit = number(dice_.between(2, 4));
  }
  std::vector<Statement> statements = {declare(counter, start.value), declare(end, limit)};
  Loop header{counter, compare(Relation::less, value_of(counter), value_of(end)), step.value,
              dice_.chance(80)};

  context.converged &= uniform && dice_.chance(70);
  context.jumps_together = context.converged;
  context.may_break = context.may_continue = true;
  const Scope outer = scope_;
  const Index position{value_of(counter), 5 * step.highest + 5, context.converged};
  scope_.indices.insert(scope_.indices.end(), 2, position);

  std::vector<Statement> body;
  if (header.tests_first && !strides && dice_.chance(40)) {
    const View view = dice_.pick(scope_.inputs);
    const Member member = dice_.pick(view.element.members);
    const Expression stride =
        dice_.pick<Expression>({number(1), number(kSimdWidth), scope_.parameters.back().value});
    const Variable first = new_variable("first", kUint);
    const std::string pointer = "at_" + counter.name;
    statements.push_back(
        declare(first, ExpressionGenerator(dice_, outer, false).index_below(view.length / 2)));
    statements.push_back(
        verbatim("auto " + pointer + " = " + view.name + " + " + first.name + ";"));
    header.also_advances = ", " + pointer + " += " + stride.text;
    const Expression travelled = binary(Operator::multiply, position.value, stride);
    Expression pointee = load(view, binary(Operator::add, value_of(first), travelled), member);
    pointee.text = "(*" + pointer + ")" + member.suffix;
    scope_.read_only.push_back(pointee);
    const Variable sum = dice_.pick(scope_.variables);
    body.push_back(assign(sum, binary(Operator::bit_xor, value_of(sum), pointee)));
  }
  body.push_back(block(context));
  scope_ = outer;

  statements.push_back(repeat(header, sequence(std::move(body))));
  // A counter that was equal in all lanes inside the loop need not be so after it.
  if (dice_.chance(50)) {
    const Variable target = dice_.pick(scope_.variables);
    statements.push_back(
        assign(target, binary(Operator::bit_xor, value_of(target), value_of(counter))));
  }
  return sequence(std::move(statements));
}

}  // namespace ingot::test::random
