#pragma once

#include "compiler/random/draft.hpp"

namespace ingot::test::random {

/// Makes expressions without undefined behaviour or side effects.
class ExpressionGenerator {
 public:
  /// With `uniform`, their values are the same in the whole threadgroup.
  explicit ExpressionGenerator(Draft& draft, bool uniform = false)
      : draft_(draft), dice_(draft.dice), scope_(draft.scope), uniform_(uniform) {}

  Expression value(unsigned depth = 2);
  Expression condition(unsigned depth = 1);
  /// Depends on the input, so the compiler cannot decide it.
  Expression rare_condition();
  /// An index pattern of the kinds that kernels use, which may wrap around.
  Index pattern(unsigned depth = 2);
  /// A pattern or a value, brought into range.
  Expression index_below(unsigned limit);
  Expression owned_index(const Region& region);
  /// One of `views` that it may read. The first must be the same for the whole threadgroup.
  View readable(const std::vector<View>& views);

 private:
  Expression leaf();
  Expression arithmetic(unsigned depth);
  Expression read(const View& view);
  Index uniform_operand();
  Index wrapping_pattern(const Expression& start);
  Index composite_pattern(const Index& base, unsigned depth);
  Expression confine(const Index& index, unsigned limit);

  Draft& draft_;
  Dice& dice_;
  const Scope& scope_;
  bool uniform_;
};

}  // namespace ingot::test::random
