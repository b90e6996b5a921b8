#pragma once

#include "compiler/random/statement.hpp"

namespace ingot::test::random {

/// Where a statement stands in the kernel's control flow.
struct Context {
  unsigned depth = 0;
  unsigned runs = 1;      ///< An estimate of how often a thread comes here.
  bool converged = true;  ///< All unfinished threads of the threadgroup come here together.
  bool simd_calls = true;
  /// What lanes do here has a known order with respect to all other code that has this flag. That
  /// holds on at most one side of a divergent branch.
  bool lockstep = false;
  bool may_break = false;
  bool may_continue = false;
  /// The loop that a jump would leave keeps the threadgroup converged, so all must jump or none.
  bool jumps_together = false;
  bool in_lambda = false;
  /// Returns from the enclosing function or lambda. It is null in the kernel's own body.
  const Statement* leave = nullptr;
  /// The enclosing function keeps the threadgroup converged, so all must leave it or none.
  bool leaves_together = false;
};

}  // namespace ingot::test::random
