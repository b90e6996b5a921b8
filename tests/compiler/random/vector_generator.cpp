#include "compiler/random/vector_generator.hpp"

#include <algorithm>

#include "compiler/random/library_call.hpp"

namespace ingot::test::random {

Aggregate load_whole(const View& view, const Expression& index) {
  Aggregate whole{view.name + "[" + index.text + "]", {}};
  for (const Member& member : view.element.members) {
    whole.members.push_back(load(view, index, member));
  }
  return whole;
}

VectorGenerator::VectorGenerator(Dice& dice, const Scope& scope, const ElementType& vector)
    : dice_(dice),
      scope_(scope),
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
  const Operator op = type_.is_signed ? dice_.pick({bit_xor, bit_or, min, max})
                                      : dice_.pick({add, add, subtract, multiply, bit_or, min});
  // A `uint`'s operator is spelled as a vector's is.
  const std::string text = binary(op, {kUint, left.text, {}}, {kUint, right.text, {}}).text;
  return each(text, [&](const Expression& a, const Expression& b, std::size_t) {
    return binary(op, a, b);
  });
}

Aggregate VectorGenerator::leaf() {
  std::vector<View> sources;
  for (const auto* views : {&scope_.inputs, &scope_.private_arrays, &scope_.shared_arrays}) {
    std::ranges::copy_if(*views, std::back_inserter(sources), [&](const View& view) {
      return view.element.is_vector && view.element.members.size() == length_;
    });
  }
  if (!sources.empty() && dice_.chance(65)) return read(dice_.pick(sources));

  ExpressionGenerator scalars(dice_, scope_, dice_.chance(50));
  Aggregate result;
  for (std::size_t left = dice_.chance(50) ? 1 : length_; left > 0; --left) {
    result.members.push_back(convert(type_, scalars.value(0)));
    result.text += result.members.back().text + (left > 1 ? ", " : "");
  }
  return {name_ + "(" + result.text + ")",
          result.members.size() == 1 ? std::vector(length_, result.members[0]) : result.members};
}

Aggregate VectorGenerator::read(const View& view) {
  Aggregate whole =
      load_whole(view, ExpressionGenerator(dice_, scope_, false).index_below(view.length));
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
