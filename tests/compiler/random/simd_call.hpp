// Statements that call a SIMD-group function and assign its result.
#pragma once

#include "compiler/random/statement.hpp"

namespace ingot::test::random {

enum class Collective : std::uint8_t {
  sum,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  inclusive_sum,
  exclusive_sum,
  broadcast_first,
  count,
};

enum class Vote : std::uint8_t { ballot, any, all, count };

enum class Shuffle : std::uint8_t { indexed, butterfly, up, down, rotate_up, rotate_down, count };

Statement collective(const Variable& target, Collective kind, const Expression& operand);
Statement vote(const Variable& target, Vote kind, const Expression& condition);
/// Gives 0 where the lane that is read is inactive, through the kernel's `if_active`. `amount` is
/// below 32, and uniform unless the shuffle is `indexed`.
Statement shuffle(const Variable& target, Shuffle kind, const Expression& operand,
                  const Expression& lane, const Expression& amount);

}  // namespace ingot::test::random
