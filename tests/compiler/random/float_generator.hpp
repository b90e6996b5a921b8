#pragma once

#include "compiler/random/draft.hpp"

namespace ingot::test::random {

/// Makes expressions of IEEE floats and halves whose results the safe math mode fixes exactly, but
/// for the sign and payload of a NaN. A *shape* is the type of such a scalar or vector.
class FloatGenerator {
 public:
  explicit FloatGenerator(Draft& draft) : draft_(draft), dice_(draft.dice), scope_(draft.scope) {}

  /// The shape of one of the kernel's float inputs.
  ElementType any_shape();
  Aggregate value(const ElementType& shape, unsigned depth = 2);
  /// A float that is converted to an integer type, in whose range it may not lie.
  Expression integer();
  Expression condition();

 private:
  Aggregate leaf(const ElementType& shape);
  Aggregate read(const ElementType& shape);
  Aggregate literal(const ElementType& shape);
  Aggregate operation(const ElementType& shape, unsigned depth);
  Aggregate comparison(const ElementType& shape, unsigned depth);
  Aggregate selection(const ElementType& shape, unsigned depth);
  Aggregate template_call(const ElementType& shape);

  Draft& draft_;
  Dice& dice_;
  const Scope& scope_;
  /// Inside a function template, these are all that an expression can read.
  std::vector<Aggregate> parameters_;
};

/// Converts each member of a scalar or vector.
Aggregate convert_each(const ElementType& shape, const Aggregate& value);

}  // namespace ingot::test::random
