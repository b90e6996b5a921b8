// Statements that call a SIMD-group function and declare a variable for its result.
#pragma once

#include "compiler/random/statement.hpp"

namespace ingot::test::random {

/// The lanes that take part in a call.
struct Team {
  const char* prefix;
  unsigned width;
};

inline constexpr Team kSimdGroup{"simd", kSimdWidth};
inline constexpr Team kQuad{"quad", 4};

enum class Collective : std::uint8_t {
  sum,
  min,
  max,
  inclusive_sum,
  exclusive_sum,
  broadcast_first,
  // The rest are for unsigned integers.
  bit_and,
  bit_or,
  bit_xor,
  product,
  count,
};

enum class Vote : std::uint8_t { ballot, any, all, count };

enum class Shuffle : std::uint8_t { indexed, butterfly, up, down, rotate_up, rotate_down, count };

Statement collective(const Variable& target, Team team, Collective kind, const Expression& operand);
Statement vote(const Variable& target, Team team, Vote kind, const Expression& condition);
/// Gives 0 where the lane that is read is inactive, through the kernel's `if_active`. `amount` is
/// below the team's width, and uniform unless the shuffle is `indexed`.
Statement shuffle(const Variable& target, Team team, Shuffle kind, const Expression& operand,
                  const Expression& lane, const Expression& amount);
/// An `indexed` shuffle of a `uint` through threadgroup memory, between SIMD-group barriers.
Statement exchange(const Variable& target, const Expression& operand, const Expression& source);

}  // namespace ingot::test::random
