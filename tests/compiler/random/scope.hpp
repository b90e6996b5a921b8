// What a random statement or expression may refer to.
#pragma once

#include <optional>
#include <vector>

#include "compiler/random/expression.hpp"

namespace ingot::test::random {

/// A `uint` expression with an upper bound, so that it can index memory without a check.
struct Index {
  Expression value;
  Value highest;
  bool uniform = false;  ///< Across the threadgroup.
};

/// Output that is divided among the threads.
struct Region {
  View view;
  unsigned slots;    ///< The elements that each thread owns.
  Expression first;  ///< The index of the thread's first element.
  Expression pitch;  ///< From one of its elements to the next.

  [[nodiscard]] Expression index_of(const Expression& slot) const {
    return plus(first, times(pitch, slot));
  }
};

/// A variable that may be aimed anywhere in its targets that leaves `view.length` elements.
struct Pointer {
  View view;
  std::vector<View> targets;
};

/// Atomics that only ever see one operation, so that the order of threads does not matter.
struct Counters {
  View view;
  Operator operation;
};

/// Memory for `simdgroup_matrix` products.
struct Tiles {
  View factors;
  View products;
  Expression simdgroup;  ///< In the grid.
};

struct Scope {
  static constexpr unsigned kIndexLimit = 2000;
  /// The first this many inputs are long arrays.
  static constexpr unsigned kLongInputs = 2;

  std::vector<Type> types;
  std::vector<Variable> variables;
  std::vector<Variable> uniform_variables;
  Variable index_variable;  ///< Stays below `kIndexLimit`.
  Variable flag;
  std::vector<Expression> read_only;
  std::vector<Index> indices;
  std::vector<Index> parameters;  ///< Small, positive, and unknown to the compiler.
  std::vector<View> inputs;
  std::vector<View> private_arrays;
  std::vector<View> shared_arrays;  ///< Shared by a threadgroup, whichever memory they are in.
  std::vector<Region> regions;
  std::vector<Pointer> pointers;
  std::vector<Counters> counters;
  std::optional<View> shared_counters;  ///< Those of `counters` that are in threadgroup memory.
  std::optional<View> tickets;          ///< Pairs of atomics.
  std::optional<View> own_atomics;      ///< One for each thread.
  std::optional<Tiles> tiles;
  Expression thread_id;
  /// These are there only if the kernel can tell its threadgroup.
  Index thread_index;
  Index group_volume;
  Index lane;
};

}  // namespace ingot::test::random
