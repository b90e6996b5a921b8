#include "compiler/random/float_generator.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/random/element_type.hpp"
#include "compiler/random/ieee.hpp"
#include "compiler/random/text.hpp"
#include "compiler/random/vector_generator.hpp"

namespace ingot::test::random {
namespace {

struct Numbers {
  Type type;
  std::array<double, 3> at;
};

struct FloatOperation {
  std::string_view pattern;  ///< With a `$` for each operand.
  double (*apply)(const Numbers&);
};

/// A product is passed through a function, since within one expression it could be fused with a
/// sum.
constexpr auto kInfixOperations = std::to_array<FloatOperation>({
    {"($ + $)", [](const Numbers& x) { return x.at[0] + x.at[1]; }},
    {"($ - $)", [](const Numbers& x) { return x.at[0] - x.at[1]; }},
    {"unfused($ * $)", [](const Numbers& x) { return x.at[0] * x.at[1]; }},
    {"($ / $)", [](const Numbers& x) { return x.at[0] / x.at[1]; }},
});

/// Rounding to `double` first could change a `float` result. With the short significands and
/// exponents of halves it cannot.
double fused(const Numbers& x) {
  const auto [a, b, c] = x.at;
  return x.type == kIeeeHalf
             ? std::fma(a, b, c)
             : std::fma(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c));
}

/// Which of two zeros is the minimum or maximum is unspecified, so their sign is dropped.
constexpr auto kFloatFunctions = std::to_array<FloatOperation>({
    {"fma($, $, $)", fused},
    {"fma($, $, $)", fused},
    {"fma($, $, $)", fused},
    {"positive_zero(min($, $))", [](const Numbers& x) { return std::fmin(x.at[0], x.at[1]) + 0; }},
    {"positive_zero(max($, $))", [](const Numbers& x) { return std::fmax(x.at[0], x.at[1]) + 0; }},
    {"(-$)", [](const Numbers& x) { return -x.at[0]; }},
    {"abs($)", [](const Numbers& x) { return std::fabs(x.at[0]); }},
    {"sqrt(abs($))", [](const Numbers& x) { return std::sqrt(std::fabs(x.at[0])); }},
    {"floor($)", [](const Numbers& x) { return std::floor(x.at[0]); }},
    {"ceil($)", [](const Numbers& x) { return std::ceil(x.at[0]); }},
    {"trunc($)", [](const Numbers& x) { return std::trunc(x.at[0]); }},
    {"rint($)", [](const Numbers& x) { return std::rint(x.at[0]); }},
    {"round($)", [](const Numbers& x) { return std::round(x.at[0]); }},
});

Type type_of(const ElementType& shape) { return shape.members.front().type; }
unsigned width_of(const ElementType& shape) { return shape.members.size(); }

Aggregate apply_each(const FloatOperation& operation, const std::vector<Aggregate>& operands) {
  std::vector<std::string> texts;
  texts.reserve(operands.size());
  for (const Aggregate& operand : operands) texts.push_back(operand.text);
  Aggregate result{substitute(operation.pattern, texts), {}};
  const Type type = operands.front().members.front().type;
  for (std::size_t i = 0; i < operands.front().members.size(); ++i) {
    std::vector<Expression> members;
    members.reserve(operands.size());
    for (const Aggregate& operand : operands) members.push_back(operand.members[i]);
    result.members.push_back({type, "", [=, apply = operation.apply](const Thread& thread) {
                                Numbers numbers{type, {}};
                                for (std::size_t k = 0; k < members.size(); ++k) {
                                  numbers.at[k] = to_double(type, members[k].evaluate(thread));
                                }
                                return round_to(type, apply(numbers));
                              }});
  }
  return result;
}

Expression as_scalar(const Aggregate& value) { return spelled(value.text, value.members.front()); }

}  // namespace

Aggregate convert_each(const ElementType& shape, const Aggregate& value) {
  Aggregate result{shape.name + "(" + value.text + ")", {}};
  for (const Expression& member : value.members) {
    result.members.push_back(convert(type_of(shape), member));
  }
  return result;
}

ElementType FloatGenerator::any_shape() { return dice_.pick(scope_.float_inputs).element; }

Aggregate FloatGenerator::value(const ElementType& shape, unsigned depth) {
  if (depth == 0 || dice_.chance(10)) return leaf(shape);
  if (dice_.chance(12)) return selection(shape, depth - 1);
  if (parameters_.empty()) {
    const bool is_float = type_of(shape) == kIeeeFloat;
    if (is_float && draft_.tries(Feature::template_literals, 30)) return template_call(shape);
    if (dice_.chance(12)) {
      const ElementType other =
          scalar_or_vector(is_float ? kIeeeHalf : kIeeeFloat, width_of(shape));
      return convert_each(shape, value(other, depth - 1));
    }
  }
  return operation(shape, depth - 1);
}

Expression FloatGenerator::integer() {
  const Expression number = as_scalar(value(scalar(type_of(any_shape())), 1));
  return convert(dice_.pick(kIntegers), number);
}

Expression FloatGenerator::condition() {
  const ElementType shape = any_shape();
  const Aggregate tests = comparison(shape, 1);
  if (!shape.is_vector) return as_scalar(tests);
  const bool needs_all = dice_.chance(50);
  Expression result = tests.members.front();
  for (std::size_t i = 1; i < tests.members.size(); ++i) {
    result = needs_all ? both(result, tests.members[i]) : either(result, tests.members[i]);
  }
  return spelled((needs_all ? "all(" : "any(") + tests.text + ")", result);
}

Aggregate FloatGenerator::leaf(const ElementType& shape) {
  if (!parameters_.empty()) return dice_.pick(parameters_);
  const unsigned roll = dice_.below(100);
  if (roll < 8) return convert_each(shape, literal(shape));
  if (roll >= 20) return read(shape);
  const Type type = dice_.pick(kIntegers);
  if (shape.is_vector) {
    return convert_each(shape, VectorGenerator(draft_, vector_of(type, width_of(shape))).value(0));
  }
  const Expression whole = convert(type, ExpressionGenerator(draft_).value(0));
  return convert_each(shape, {whole.text, {whole}});
}

/// Swizzles or repeats an element of any shape to get the width that is asked for.
Aggregate FloatGenerator::read(const ElementType& shape) {
  const bool reads_variable = !scope_.float_variables.empty() && dice_.chance(35);
  const View view = dice_.pick(reads_variable ? scope_.float_variables : scope_.float_inputs);
  const Expression index = reads_variable ? number(0)
                           : dice_.chance(50)
                               ? plus(scope_.thread_id, number(dice_.below(100)))
                               : ExpressionGenerator(draft_).index_below(view.length);
  Aggregate whole = load_whole(view, index);
  if (view.element.name == shape.name && dice_.chance(75)) return whole;
  Aggregate picked{whole.text + (view.element.is_vector ? "." : ""), {}};
  while (picked.members.size() < width_of(shape)) {
    const unsigned component = dice_.below(whole.members.size());
    if (view.element.is_vector) picked.text += "xyzw"[component];
    picked.members.push_back(whole.members[component]);
  }
  if (!view.element.is_vector) picked.text = type_of(shape).name + ("(" + picked.text + ")");
  return convert_each(shape, picked);
}

/// The text is a scalar, which an operator repeats beside a vector.
Aggregate FloatGenerator::literal(const ElementType& shape) {
  const Type type = type_of(shape);
  const std::string digits = dice_.pick(kFloatLiterals);
  // Function templates and generic lambdas may hold any statement.
  const bool may_omit_suffix = draft_.uses(Feature::template_literals) ||
                               !(draft_.uses(Feature::templates) || draft_.uses(Feature::lambdas));
  const bool omits_suffix = dice_.chance(80) && may_omit_suffix;
  const std::string text = digits + (type == kIeeeHalf ? "h" : omits_suffix ? "" : "f");
  const Value bits = round_to(type, std::stod(digits));
  const Expression member{type, text, [bits](const Thread&) { return bits; }};
  return {text, std::vector(width_of(shape), member)};
}

Aggregate FloatGenerator::operation(const ElementType& shape, unsigned depth) {
  const bool is_infix = dice_.chance(parameters_.empty() ? 55 : 85);
  const FloatOperation chosen =
      is_infix ? dice_.pick(kInfixOperations) : dice_.pick(kFloatFunctions);
  std::vector<Aggregate> operands(std::ranges::count(chosen.pattern, '$'));
  const bool has_literal = is_infix && dice_.chance(parameters_.empty() ? 25 : 70);
  const std::size_t literal_at = has_literal ? dice_.below(2) : operands.size();
  for (std::size_t i = 0; i < operands.size(); ++i) {
    operands[i] = i == literal_at ? literal(shape) : value(shape, depth);
  }
  return apply_each(chosen, operands);
}

Aggregate FloatGenerator::comparison(const ElementType& shape, unsigned depth) {
  using enum Relation;
  const Aggregate left = value(shape, depth);
  const bool tests_nan = dice_.chance(10);
  const Aggregate right = tests_nan          ? left
                          : dice_.chance(40) ? literal(shape)
                                             : value(shape, depth);
  const Relation relation =
      tests_nan ? unequal : dice_.pick({less, less_equal, greater, greater_equal, equal, unequal});
  Aggregate result{tests_nan ? "isnan(" + left.text + ")"
                             : compare(relation, as_scalar(left), as_scalar(right)).text,
                   {}};
  for (std::size_t i = 0; i < width_of(shape); ++i) {
    result.members.push_back(compare(relation, left.members[i], right.members[i]));
  }
  return result;
}

Aggregate FloatGenerator::selection(const ElementType& shape, unsigned depth) {
  const Aggregate tests = comparison(shape, 0);
  const Aggregate no = value(shape, depth);
  const Aggregate yes = value(shape, depth);
  Aggregate result{!shape.is_vector && dice_.chance(50)
                       ? substitute("($ ? $ : $)", {tests.text, yes.text, no.text})
                       : substitute("select($, $, $)", {no.text, yes.text, tests.text}),
                   {}};
  for (std::size_t i = 0; i < width_of(shape); ++i) {
    result.members.push_back(choose(tests.members[i], yes.members[i], no.members[i]));
  }
  return result;
}

/// The template has this one caller and no side effects, so its parameters mean their arguments.
Aggregate FloatGenerator::template_call(const ElementType& shape) {
  const Aggregate first = leaf(shape);
  const Aggregate second = leaf(shape);
  parameters_ = {{"a", first.members}, {"b", second.members}};
  const Aggregate body = dice_.chance(30) ? selection(shape, 1) : operation(shape, 1);
  parameters_.clear();
  const std::string name = draft_.new_name("formula");
  draft_.definitions.add(
      {name}, substitute("template <typename T> T $(T a, T b) { return $; }", {name, body.text}));
  return {substitute("$($, $)", {name, first.text, second.text}), body.members};
}

}  // namespace ingot::test::random
