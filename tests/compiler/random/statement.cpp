#include "compiler/random/statement.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/random/element_type.hpp"
#include "compiler/random/text.hpp"

namespace ingot::test::random {
namespace {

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

std::vector<Value> evaluate_all(const std::vector<Expression>& values, const Thread& thread) {
  std::vector<Value> results;
  results.reserve(values.size());
  for (const Expression& value : values) results.push_back(value.evaluate(thread));
  return results;
}

/// MSL converts between integers as the interpreter does.
Expression assignable(Type type, const Expression& value) {
  return type.is_integer() && value.type.is_integer() ? value : convert(type, value);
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

Statement spelled(const std::string& line, const Statement& meaning) {
  return {line + "\n", meaning.execute};
}

Statement hidden(const Statement& step) { return {"", step.execute}; }

Statement scoped(const Statement& body) {
  return {braced(body) + "\n", [run = body.execute](Active& active, Waiting& waiting) {
            if (active.empty()) return;
            // Threads that run together are in the same blocks, so they have the same locals.
            const std::size_t objects = active.front()->objects.size();
            const Active entering = active;
            run(active, waiting);
            for (Thread* thread : entering) thread->objects.resize(objects);
          }};
}

Statement function_body(const Statement& body) {
  return {braced(body), [run = scoped(body).execute](Active& active, Waiting&) {
            Waiting waiting;
            run(active, waiting);
            join(active, waiting.left);
          }};
}

Statement in_frame(const Statement& body) {
  return {body.text, [run = body.execute](Active& active, Waiting& waiting) {
            // This is also what ends a recursion.
            if (active.empty()) return;
            std::vector<std::pair<Thread*, std::vector<Value>>> frames;
            for (Thread* thread : active) frames.emplace_back(thread, thread->variables);
            run(active, waiting);
            for (auto& [thread, variables] : frames) thread->variables = std::move(variables);
          }};
}

Statement in_lambda(const Statement& body) {
  const Statement call = function_body(body);
  return spelled("[&] " + call.text + "();", call);
}

Statement declare(const Variable& variable, const Expression& value) {
  Statement statement = assign(variable, value);
  statement.text = variable.type.name + (" " + statement.text);
  return statement;
}

Statement declare_local(const View& view) {
  const std::string declarator = view.subscript(std::to_string(view.length));
  return for_each_thread(view.element.name + " " + declarator + ";", [view](Thread& thread) {
    thread.variables[*view.pointer] = start_of(thread.objects.size());
    thread.objects.push_back(std::make_shared<Bytes>(view.length * view.element.size));
  });
}

Statement declare_local(const View& view, const Aggregate& value) {
  const Statement copy = store_element(view, number(0), value);
  return sequence(
      {hidden(declare_local(view)), {view.element.name + " " + copy.text, copy.execute}});
}

Statement assign_all(const std::vector<Variable>& variables,
                     const std::vector<Expression>& values) {
  return hidden(for_each_thread("", [=](Thread& thread) {
    const std::vector<Value> results = evaluate_all(values, thread);
    for (std::size_t i = 0; i < variables.size(); ++i) {
      thread.variables[variables[i].slot] = variables[i].type.wrap(results.at(i));
    }
  }));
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
  std::vector<std::string> texts;
  for (const Member& member : view.element.members) {
    converted.push_back(convert(member.type, values.at(converted.size())));
    texts.push_back(converted.back().text);
  }
  return store_element(view, index,
                       Aggregate{substitute(initializer_of(view.element), texts), converted});
}

Statement store_element(const View& view, const Expression& index, const Aggregate& value) {
  const std::string text = view.subscript(index.text) + " = " + value.text + ";";
  return for_each_thread(text, [=](Thread& thread) {
    std::uint8_t* element = view.locate(thread, index.evaluate(thread));
    const std::vector<Value> results = evaluate_all(value.members, thread);
    for (std::size_t i = 0; i < results.size(); ++i) {
      view.element.members[i].write(element, results[i]);
    }
  });
}

Statement mix_element(const Variable& target, const ElementType& element, const Aggregate& value) {
  Expression mixed = value_of(target);
  for (std::size_t i = 0; i < element.members.size(); ++i) {
    mixed = mix(mixed, spelled("element" + element.members[i].suffix, value.members.at(i)));
  }
  return scoped(
      sequence({verbatim(element.name + " element = " + value.text + ";"), assign(target, mixed)}));
}

Statement load_element(const Variable& target, const View& view, const Expression& index) {
  return mix_element(target, view.element, load_whole(view, index));
}

Statement jump(Jump kind) {
  static constexpr std::array kWords = {"break;\n", "continue;\n", "return;\n", "return;\n"};
  return {kWords.at(static_cast<std::size_t>(kind)), [kind](Active& active, Waiting& waiting) {
            if (kind == Jump::break_out) join(waiting.broke, active);
            if (kind == Jump::continue_loop) join(waiting.continued, active);
            if (kind == Jump::leave) join(waiting.left, active);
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
