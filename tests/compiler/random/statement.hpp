// Statements of random kernels. The host runs each for a whole threadgroup in lock step, which is
// one of the orders that a kernel without races allows.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/random/expression.hpp"

namespace ingot::test::random {

/// The threads that wait at the end of the innermost loop or switch, of the loop's body, and of the
/// innermost function or lambda.
struct Waiting {
  Active broke;
  Active continued;
  Active left;
};

struct Statement {
  std::string text;
  /// Leaves in `Active` the threads that reach the next statement.
  std::function<void(Active&, Waiting&)> execute;
};

enum class Jump : std::uint8_t { break_out, continue_loop, leave, finish };

struct Case {
  Value label;
  Statement body;  ///< Falls through unless it jumps.
};

struct Loop {
  Variable counter;
  Expression condition;
  Expression step;
  bool tests_first = true;
  std::string also_advances = {};  ///< MSL that follows the counter's increment, in a `for`.
};

/// MSL that the host has no need to run, such as a barrier.
Statement verbatim(const std::string& line);
Statement for_each_thread(const std::string& line, const std::function<void(Thread&)>& action);
Statement sequence(std::vector<Statement> statements);
/// Does what `meaning` does, with other MSL for it.
Statement spelled(const std::string& line, const Statement& meaning);
/// A step that only the interpreter needs.
Statement hidden(const Statement& step);
/// A block, at whose end the locals in it die.
Statement scoped(const Statement& body);
/// The body of a function or lambda. Threads that leave it wait at its end.
Statement function_body(const Statement& body);
/// Runs `body` and then gives every variable its old value, as a function's return does.
Statement in_frame(const Statement& body);
/// Calls `body` as a lambda, so that a `return` leaves any number of loops at once.
Statement in_lambda(const Statement& body);
Statement declare(const Variable& variable, const Expression& value);
/// Declares a private array or variable that lasts to the end of its block. `view` has a `pointer`.
Statement declare_local(const View& view);
/// Declares a private variable with an initializer.
Statement declare_local(const View& view, const Aggregate& value);
/// Evaluates all the values before it assigns any. It has no MSL.
Statement assign_all(const std::vector<Variable>& variables, const std::vector<Expression>& values);
Statement assign(const Variable& variable, const Expression& value);
Statement mix_into(const Variable& variable, const Expression& value);
Statement store(const View& view, const Expression& index, const Member& member,
                const Expression& value);
/// Writes all members of an element at once.
Statement store_element(const View& view, const Expression& index,
                        const std::vector<Expression>& values);
Statement store_element(const View& view, const Expression& index, const Aggregate& value);
/// Copies `value`, which is an `element`, and mixes all its members into `target`.
Statement mix_element(const Variable& target, const ElementType& element, const Aggregate& value);
/// Copies an element, and mixes all its members into `target`.
Statement load_element(const Variable& target, const View& view, const Expression& index);
Statement jump(Jump kind);
Statement branch(const Expression& condition, const Statement& yes, const Statement& no);
/// The last case is the default.
Statement switch_on(const Expression& selector, const std::vector<Case>& cases);
Statement repeat(const Loop& loop, const Statement& body);

}  // namespace ingot::test::random
