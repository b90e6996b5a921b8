#include "compiler/random/vector_generator.hpp"

#include <algorithm>

#include "compiler/random/library_call.hpp"

namespace ingot::test::random {
namespace {

/// A `uint`'s operator is spelled as a vector's is.
std::string operator_text(Operator op, const std::string& left, const std::string& right) {
  return binary(op, {kUint, left, {}}, {kUint, right, {}}).text;
}

}  // namespace

VectorGenerator::VectorGenerator(Draft& draft, const ElementType& vector)
    : draft_(draft),
      dice_(draft.dice),
      scope_(draft.scope),
      type_(vector.members.front().type),
      length_(vector.members.size()),
      name_(type_.name + std::to_string(length_)) {}

Aggregate VectorGenerator::value(unsigned depth) {
  using enum Operator;
  if (depth == 0 || dice_.chance(25)) return leaf();
  const Aggregate left = value(depth - 1);
  const Aggregate right = value(depth - 1);
  const auto each = [&](const std::string& text, const auto& operation) {
    Aggregate result{text, {}};
    for (std::size_t i = 0; i < length_; ++i) {
      result.members.push_back(operation(left.members[i], right.members[i], i));
    }
    return result;
  };
  if (dice_.chance(15)) {
    const Aggregate bound = leaf();
    return each(
        "select(" + left.text + ", " + right.text + ", " + left.text + " < " + bound.text + ")",
        [&](const Expression& a, const Expression& b, std::size_t i) {
          return choose(compare(Relation::less, a, bound.members[i]), b, a);
        });
  }
  if (type_.is_real()) {
    const auto kind = static_cast<RealCall>(dice_.below(static_cast<unsigned>(RealCall::saturate)));
    return each(real_call_text(kind, name_, left.text, right.text),
                [&](const Expression& a, const Expression& b, std::size_t) {
                  return real_call(kind, a, b);
                });
  }
  if (!type_.is_signed && draft_.tries(Feature::zero_divisors, 40)) {
    const Operator op = dice_.pick({divide, remainder});
    const std::string divisor = "(" + right.text + " & " + name_ + "(3))";
    return each("select(" + operator_text(op, left.text, divisor) + ", " + left.text + ", " +
                    divisor + " == " + name_ + "(0))",
                [&](const Expression& a, const Expression& b, std::size_t) {
                  const Expression small = binary(bit_and, b, number(3));
                  return choose(compare(Relation::equal, small, number(0)), a,
                                binary(op, a, small));
                });
  }
  if (draft_.tries(Feature::wide_shifts, 30)) {
    const Operator op = type_.is_signed ? shift_right : dice_.pick({shift_left, shift_right});
    // Components are not promoted, so a count wraps at their own width.
    return each(operator_text(op, left.text, right.text),
                [&](const Expression& a, const Expression& b, std::size_t) {
                  return binary(op, a, binary(bit_and, b, number(type_.bits - 1)));
                });
  }
  const Operator op = type_.is_signed ? dice_.pick({bit_xor, bit_or, min, max})
                                      : dice_.pick({add, add, subtract, multiply, bit_or, min});
  return each(
      operator_text(op, left.text, right.text),
      [&](const Expression& a, const Expression& b, std::size_t) { return binary(op, a, b); });
}

Aggregate VectorGenerator::leaf() {
  std::vector<View> sources;
  for (const auto* views : {&scope_.inputs, &scope_.private_arrays, &scope_.shared_arrays}) {
    std::ranges::copy_if(*views, std::back_inserter(sources), [&](const View& view) {
      return view.element.is_vector && view.element.members.size() == length_;
    });
  }
  if (!sources.empty() && dice_.chance(65)) return read(dice_.pick(sources));

  ExpressionGenerator scalars(draft_, dice_.chance(50));
  Aggregate result;
  for (std::size_t left = dice_.chance(50) ? 1 : length_; left > 0; --left) {
    result.members.push_back(convert(type_, scalars.value(0)));
    result.text += result.members.back().text + (left > 1 ? ", " : "");
  }
  return {name_ + "(" + result.text + ")",
          result.members.size() == 1 ? std::vector(length_, result.members[0]) : result.members};
}

Aggregate VectorGenerator::read(const View& view) {
  Aggregate whole = load_whole(view, ExpressionGenerator(draft_, false).index_below(view.length));
  const Type stored = whole.members.front().type;
  whole.text = stored.name + std::to_string(length_) + "(" + whole.text + ")";
  if (dice_.chance(20)) {
    std::ranges::reverse(whole.members);
    whole.text += "." + std::string("wzyx").substr(4 - length_);
  }
  if (type_.is_real() && !stored.is_real())
    whole.text += " & " + literal(stored, kLargestReal).text;
  for (Expression& member : whole.members) member = convert(type_, member);
  return {name_ + "(" + whole.text + ")", whole.members};
}

}  // namespace ingot::test::random
