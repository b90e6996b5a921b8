// Operators on integers, with their operands arranged so that the result is defined.
#pragma once

#include "compiler/random/draft.hpp"
#include "compiler/random/statement.hpp"

namespace ingot::test::random {

/// Has `type`. If the operands are constant expressions in C++'s sense, so is the result.
Expression any_integer_operation(Draft& draft, Type type, const Expression& left,
                                 const Expression& right);
/// A shift whose count is not brought below the width.
Expression wide_shift(Dice& dice, Type type, const Expression& value, const Expression& count);

/// A quotient or remainder that the kernel always computes, and discards if it is unspecified.
struct Division {
  Expression result;
  Expression is_unspecified;
  Expression fallback;

  [[nodiscard]] Expression selected() const { return select(result, fallback, is_unspecified); }
  /// Declares `variable` as the result, and replaces it in an `if` that follows.
  [[nodiscard]] Statement corrected(const Variable& variable) const;
};

/// Often divides by zero, or the least integer by -1.
Division discarding_division(Dice& dice, Type type, const Expression& left,
                             const Expression& right);

}  // namespace ingot::test::random
