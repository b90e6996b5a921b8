#pragma once

#include "compiler/random/expression_generator.hpp"

namespace ingot::test::random {

/// The MSL of a whole element, and the meaning of each member.
struct Aggregate {
  std::string text;
  std::vector<Expression> members;
};

Aggregate load_whole(const View& view, const Expression& index);

/// Makes element-wise arithmetic on vectors, which the CPU does without transposing them.
class VectorGenerator {
 public:
  VectorGenerator(Dice& dice, const Scope& scope, const ElementType& vector);

  Aggregate value(unsigned depth = 2);

 private:
  Aggregate leaf();
  Aggregate read(const View& view);

  Dice& dice_;
  const Scope& scope_;
  Type type_;
  std::size_t length_;
  std::string name_;
};

}  // namespace ingot::test::random
