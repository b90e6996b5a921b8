#pragma once

#include "compiler/random/expression_generator.hpp"

namespace ingot::test::random {

/// Makes element-wise arithmetic on vectors, which the CPU does without transposing them.
class VectorGenerator {
 public:
  VectorGenerator(Draft& draft, const ElementType& vector);

  Aggregate value(unsigned depth = 2);

 private:
  Aggregate leaf();
  Aggregate read(const View& view);

  Draft& draft_;
  Dice& dice_;
  const Scope& scope_;
  Type type_;
  std::size_t length_;
  std::string name_;
};

}  // namespace ingot::test::random
