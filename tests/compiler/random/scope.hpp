// What a random statement or expression may refer to.
#pragma once

#include <vector>

#include "compiler/random/expression.hpp"

namespace ingot::test::random {

/// A `uint` expression with an upper bound, so that it can index memory without a check.
struct Index {
  Expression value;
  Value highest;
  bool uniform = false;  ///< Across the threadgroup.
};

/// Output that is divided among the threads, each of which owns `kSlots` elements.
struct Region {
  static constexpr unsigned kSlots = 3;

  View view;
  Expression first;  ///< The index of the thread's first element.
  Expression pitch;  ///< From one of its elements to the next.
};

struct Scope {
  std::vector<Variable> variables;
  std::vector<Variable> uniform_variables;
  std::vector<Expression> read_only;
  std::vector<Index> indices;
  std::vector<Index> parameters;  ///< Small, positive, and unknown to the compiler.
  std::vector<View> inputs;
  std::vector<View> private_arrays;
  std::vector<View> shared_arrays;
  std::vector<Region> regions;
  View counters;
  /// These are there only if the kernel can tell its threadgroup.
  Index thread_index;
  Index group_volume;
  Index lane;
};

}  // namespace ingot::test::random
