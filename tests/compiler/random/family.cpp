#include "compiler/random/family.hpp"

#include "compiler/random/expression_generator.hpp"
#include "compiler/random/text.hpp"

namespace ingot::test::random {
namespace {

/// Stands for the ambient arguments of a recursive call, until the family's bodies are complete.
constexpr std::string_view kPendingAmbient = ", ...";

std::string member_name(const Family& family, std::size_t member) {
  return family.bodies.size() == 1 ? family.name : family.name + "_" + std::to_string(member);
}

std::string result_name(const Family& family) {
  return family.result ? family.result->element.name : "void";
}

std::vector<std::string> declarations_of(const std::vector<Parameter>& parameters) {
  std::vector<std::string> declarations;
  declarations.reserve(parameters.size());
  for (const Parameter& parameter : parameters) declarations.push_back(parameter.declaration);
  return declarations;
}

std::string template_head(const Family& family) {
  std::vector<std::string> declarations = declarations_of(family.template_parameters);
  for (const std::string& type : family.deduced_types) declarations.push_back("typename " + type);
  return declarations.empty() ? "" : "template <" + comma_separated(declarations) + ">\n";
}

std::string ambient_arguments(const Family& family) {
  if (!family.ambient) return std::string(kPendingAmbient);
  return family.ambient->empty() ? "" : ", " + comma_separated(*family.ambient);
}

std::string method_definition(const Scope& scope, const Family& family) {
  std::string members;
  for (const std::string& name : *family.ambient) members += scope.ambient.at(name) + ";\n";
  members += substitute("$$ run($) const $", {family.attributes, result_name(family),
                                              comma_separated(declarations_of(family.parameters)),
                                              family.bodies[0].text});
  return template_head(family) + "struct " + family.name + " {\n" + indented(members) + "};\n";
}

std::string function_definitions(const Scope& scope, const Family& family) {
  std::vector<std::string> declarations = declarations_of(family.parameters);
  for (const std::string& name : *family.ambient) declarations.push_back(scope.ambient.at(name));
  const std::string parameters = comma_separated(declarations);
  std::string prototypes;
  std::string bodies;
  std::vector<std::string> names;
  for (const Statement& body : family.bodies) {
    names.push_back(member_name(family, names.size()));
    const std::string head = substitute(
        "$$$ $($)",
        {template_head(family), family.attributes, result_name(family), names.back(), parameters});
    if (family.bodies.size() > 1) prototypes += head + ";\n";
    bodies += head + " " + body.text + "\n";
  }
  if (family.is_called_by_pointer) {
    prototypes += substitute("using $_pointer = $ (*)($);\nconstant $_pointer $_table[] = {$};\n",
                             {family.name, result_name(family), parameters, family.name,
                              family.name, comma_separated(names)});
  }
  for (std::size_t at = 0; (at = bodies.find(kPendingAmbient, at)) != std::string::npos;) {
    bodies.replace(at, kPendingAmbient.size(), ambient_arguments(family));
  }
  return prototypes + bodies;
}

/// How a call gets to a member of the family.
struct Callee {
  Statement preparation;
  std::string text;
  Expression member;
};

Callee callee_by_pointer(Draft& draft, const Family& family) {
  const std::size_t count = family.bodies.size();
  // Lanes that call different functions are on different sides of a branch.
  const bool uniform = family.needs.converged || family.needs.lockstep || draft.dice.chance(25);
  const Variable which = draft.new_variable("which", kUint);
  std::vector steps = {declare(which, modulo(ExpressionGenerator(draft, uniform).value(1), count))};
  std::vector<std::string> addresses;
  while (addresses.size() < count) addresses.push_back("&" + member_name(family, addresses.size()));
  const std::string type = family.name + "_pointer";
  std::string text = family.name + "_table[" + which.name + "]";
  if (const unsigned roll = draft.dice.below(3); roll == 0) {
    steps.push_back(verbatim(type + " callees[] = {" + comma_separated(addresses) + "};"));
    text = "callees[" + which.name + "]";
  } else if (roll == 1) {
    steps.push_back(verbatim(type + " callee = " + addresses[0] + ";"));
    for (std::size_t member = 1; member < count; ++member) {
      steps.push_back(branch(compare(Relation::equal, value_of(which), number(member)),
                             verbatim("callee = " + addresses[member] + ";"), sequence({})));
    }
    text = "callee";
  }
  return {sequence(std::move(steps)), text, value_of(which)};
}

Callee any_callee(Draft& draft, const Family& family) {
  if (family.is_called_by_pointer) return callee_by_pointer(draft, family);
  const unsigned member = draft.dice.below(family.bodies.size());
  return {sequence({}), member_name(family, member), number(member)};
}

/// The arguments of one call, as MSL and as what the interpreter assigns to the parameters.
struct Bindings {
  std::vector<Variable> variables;
  std::vector<Expression> values;

  void add(const Variable& variable, const Expression& value) {
    variables.push_back(variable);
    values.push_back(value);
  }

  std::string add_arguments(const std::vector<Parameter>& parameters,
                            const std::optional<Expression>& last) {
    std::vector<std::string> texts;
    for (const Parameter& parameter : parameters) {
      add(parameter.variable,
          last && &parameter == &parameters.back() ? *last : parameter.argument());
      texts.push_back(values.back().text);
    }
    return comma_separated(texts);
  }
};

/// Threads that chose the same member run it together.
Statement invoke_member(const Family& family, const Expression& member, const Bindings& bindings) {
  std::vector<Case> cases;
  for (const Statement& body : family.bodies) {
    // A recursive call is made before the body that it leads to is complete.
    const Statement later{
        "", [&body](Active& active, Waiting& waiting) { body.execute(active, waiting); }};
    const Statement call =
        in_frame(sequence({assign_all(bindings.variables, bindings.values), later}));
    cases.push_back({cases.size(), sequence({call, jump(Jump::break_out)})});
  }
  return switch_on(member, cases);
}

/// Stores a returned element where one of its type fits, or else mixes it into a variable.
Statement use_result(Draft& draft, const View& result) {
  const Variable target = draft.dice.pick(draft.scope.variables);
  const View destination = draft.dice.pick(draft.scope.private_arrays);
  if (destination.element.name != result.element.name || result.element.members[0].type.is_ieee) {
    return assign(target, mix_all(value_of(target), load_whole(result, number(0)).members));
  }
  return store_element(destination, ExpressionGenerator(draft).index_below(destination.length),
                       load_whole(result, number(0)));
}

}  // namespace

void define_family(Draft& draft, Family& family) {
  std::vector<std::string> names = {family.name, family.name + "_table"};
  std::set<std::string> mentioned;
  for (std::size_t member = 0; member < family.bodies.size(); ++member) {
    names.push_back(member_name(family, member));
    mentioned.merge(identifiers_in(family.bodies[member].text));
  }
  family.ambient.emplace();
  for (const std::string& name : mentioned) {
    if (draft.scope.ambient.contains(name)) family.ambient->push_back(name);
  }
  draft.definitions.add(names, family.is_method ? method_definition(draft.scope, family)
                                                : function_definitions(draft.scope, family));
}

Statement any_call(Draft& draft, const Family& family, const std::optional<Expression>& depth) {
  const Callee callee = any_callee(draft, family);
  Bindings bindings;
  std::string text = callee.text;
  if (!family.template_parameters.empty()) {
    text += "<" + bindings.add_arguments(family.template_parameters, {}) + ">";
  }
  const std::string arguments = bindings.add_arguments(family.parameters, depth);
  text += family.is_method ? "{" + comma_separated(*family.ambient) + "}.run(" + arguments + ");"
                           : "(" + arguments + ambient_arguments(family) + ");";
  if (!family.result) {
    return scoped(sequence(
        {callee.preparation, spelled(text, invoke_member(family, callee.member, bindings))}));
  }
  const View result =
      draft.new_pointer("result", family.result->element, Space::thread, 1, Form::single);
  bindings.add(variable_of(*family.result), address_of(result, number(0)));
  const Statement call = spelled(substitute("$ $ = $", {result.element.name, result.name, text}),
                                 invoke_member(family, callee.member, bindings));
  return scoped(sequence(
      {callee.preparation, hidden(declare_local(result)), call, use_result(draft, result)}));
}

}  // namespace ingot::test::random
