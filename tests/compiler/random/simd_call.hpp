// Statements that call a SIMD-group function and declare a variable for its result.
#pragma once

#include "compiler/random/draft.hpp"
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

/// Which lane a shuffle reads.
struct LaneRead {
  Team team;
  Shuffle kind;
  Expression lane;    ///< The reader's own.
  Expression amount;  ///< Below the team's width, and uniform unless the shuffle is `indexed`.
  /// The kernel's `if_active` supplies the 0 for an inactive lane, and does not leave it to Ingot.
  bool guarded;

  /// The MSL of the call.
  [[nodiscard]] std::string text(const std::string& operand) const;
};

LaneRead any_lane_read(Draft& draft, Team team);

Statement collective(const Variable& target, Team team, Collective kind, const Expression& operand);
Statement vote(const Variable& target, Team team, Vote kind, const Expression& condition);
/// Gives 0 where the lane that is read is inactive or missing.
Statement shuffle(const Variable& target, const LaneRead& read, const Expression& operand);
/// An `indexed` shuffle of a `uint` through threadgroup memory, between SIMD-group barriers.
Statement exchange(const Variable& target, const Expression& operand, const Expression& source);

}  // namespace ingot::test::random
