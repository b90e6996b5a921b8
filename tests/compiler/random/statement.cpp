#include "compiler/random/statement.hpp"

#include <algorithm>
#include <array>
#include <sstream>
#include <utility>

namespace ingot::test::random {
namespace {

std::string indented(const std::string& text) {
  std::istringstream lines(text);
  std::string result;
  for (std::string line; std::getline(lines, line);) result += "  " + line + "\n";
  return result;
}

std::string braced(const Statement& body) { return "{\n" + indented(body.text) + "}"; }

void join(Active& into, Active& from) {
  into.insert(into.end(), from.begin(), from.end());
  from.clear();
  std::ranges::sort(into, {}, &Thread::index);
}

/// Removes and returns the threads for which the condition holds.
Active split(Active& active, const std::function<Value(const Thread&)>& condition) {
  Active taken;
  Active rest;
  for (Thread* thread : active) (condition(*thread) ? taken : rest).push_back(thread);
  active = std::move(rest);
  return taken;
}

/// MSL converts between integers as the interpreter does.
Expression assignable(Type type, const Expression& value) {
  return type.is_real() || value.type.is_real() ? convert(type, value) : value;
}

}  // namespace

Statement for_each_thread(const std::string& line, const std::function<void(Thread&)>& action) {
  return {line + "\n", [action](Active& active, Waiting&) {
            for (Thread* thread : active) action(*thread);
          }};
}

Statement verbatim(const std::string& line) {
  return {line + "\n", [](Active&, Waiting&) {}};
}

Statement sequence(std::vector<Statement> statements) {
  std::string text;
  for (const Statement& statement : statements) text += statement.text;
  return {text, [statements = std::move(statements)](Active& active, Waiting& waiting) {
            for (const Statement& statement : statements) statement.execute(active, waiting);
          }};
}

Statement scoped(const Statement& body) { return {braced(body) + "\n", body.execute}; }

Statement in_lambda(const Statement& body) {
  return {"[&] " + braced(body) + "();\n", [run = body.execute](Active& active, Waiting&) {
            Waiting waiting;
            run(active, waiting);
            join(active, waiting.left);
          }};
}

Statement declare(const Variable& variable, const Expression& value) {
  Statement statement = assign(variable, value);
  statement.text = variable.type.name + (" " + statement.text);
  return statement;
}

Statement assign(const Variable& variable, const Expression& value) {
  const Expression source = assignable(variable.type, value);
  return for_each_thread(variable.name + " = " + source.text + ";", [=](Thread& thread) {
    thread.variables[variable.slot] = variable.type.wrap(source.evaluate(thread));
  });
}

Statement mix_into(const Variable& variable, const Expression& value) {
  return assign(variable, mix(value_of(variable), value));
}

Statement store(const View& view, const Expression& index, const Member& member,
                const Expression& value) {
  const Expression source = assignable(member.type, value);
  return for_each_thread(
      load(view, index, member).text + " = " + source.text + ";", [=](Thread& thread) {
        view.write(thread, index.evaluate(thread), member, source.evaluate(thread));
      });
}

Statement store_element(const View& view, const Expression& index,
                        const std::vector<Expression>& values) {
  std::vector<Expression> converted;
  std::string list;
  for (const Member& member : view.element.members) {
    converted.push_back(convert(member.type, values.at(converted.size())));
    list += (list.empty() ? "" : ", ") + converted.back().text;
  }
  return store_element(view, index, view.element.name + "{" + list + "}", converted);
}

Statement store_element(const View& view, const Expression& index, const std::string& text,
                        const std::vector<Expression>& values) {
  return for_each_thread(view.name + "[" + index.text + "] = " + text + ";", [=](Thread& thread) {
    const Value position = index.evaluate(thread);
    std::vector<Value> results;
    results.reserve(values.size());
    for (const Expression& value : values) results.push_back(value.evaluate(thread));
    for (std::size_t i = 0; i < results.size(); ++i) {
      view.write(thread, position, view.element.members[i], results[i]);
    }
  });
}

Statement load_element(const Variable& target, const View& view, const Expression& index) {
  Expression mixed = value_of(target);
  for (const Member& member : view.element.members) {
    Expression part = load(view, index, member);
    part.text = "element" + member.suffix;
    mixed = mix(mixed, part);
  }
  return scoped(
      sequence({verbatim(view.element.name + " element = " + view.name + "[" + index.text + "];"),
                assign(target, mixed)}));
}

Statement jump(Jump kind) {
  static constexpr std::array kWords = {"break;\n", "continue;\n", "return;\n", "return;\n"};
  return {kWords.at(static_cast<std::size_t>(kind)), [kind](Active& active, Waiting& waiting) {
            if (kind == Jump::break_out) join(waiting.broke, active);
            if (kind == Jump::continue_loop) join(waiting.continued, active);
            if (kind == Jump::leave_lambda) join(waiting.left, active);
            active.clear();
          }};
}

Statement branch(const Expression& condition, const Statement& yes, const Statement& no) {
  return {"if (" + condition.text + ") " + braced(yes) +
              (no.text.empty() ? "" : " else " + braced(no)) + "\n",
          [test = condition.evaluate, first = yes.execute, second = no.execute](Active& active,
                                                                                Waiting& waiting) {
            Active taken = split(active, test);
            first(taken, waiting);
            second(active, waiting);
            join(active, taken);
          }};
}

Statement switch_on(const Expression& selector, const std::vector<Case>& cases) {
  std::string text = "switch (" + selector.text + ") {\n";
  for (const Case& entry : cases) {
    const std::string label =
        &entry == &cases.back() ? "default" : "case " + std::to_string(entry.label);
    text += indented(label + ": " + braced(entry.body));
  }
  return {text + "}\n", [selector, cases](Active& active, Waiting& outer) {
            Waiting waiting;
            Active running;
            for (const Case& entry : cases) {
              Active entering = split(active, [&](const Thread& thread) {
                return &entry == &cases.back() || selector.evaluate(thread) == entry.label;
              });
              join(running, entering);
              entry.body.execute(running, waiting);
            }
            join(active, running);
            join(active, waiting.broke);
            join(outer.continued, waiting.continued);
            join(outer.left, waiting.left);
          }};
}

Statement repeat(const Loop& loop, const Statement& body) {
  const std::string increment = loop.counter.name + " += " + loop.step.text;
  const std::string text = loop.tests_first ? "for (; " + loop.condition.text + "; " + increment +
                                                  loop.also_advances + ") " + braced(body)
                                            : "do " + braced(body) + " while (" + increment + ", " +
                                                  loop.condition.text + ");";
  const Statement advance =
      assign(loop.counter, binary(Operator::add, value_of(loop.counter), loop.step));
  return {text + "\n", [loop, advance, iteration = body.execute](Active& active, Waiting& outer) {
            Waiting waiting;
            Active running = loop.tests_first ? split(active, loop.condition.evaluate)
                                              : std::exchange(active, {});
            while (!running.empty()) {
              iteration(running, waiting);
              join(running, waiting.continued);
              advance.execute(running, waiting);
              Active again = split(running, loop.condition.evaluate);
              join(active, running);
              running = std::move(again);
            }
            join(active, waiting.broke);
            join(outer.left, waiting.left);
          }};
}

}  // namespace ingot::test::random
