// What a random statement or expression may refer to.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "compiler/random/expression.hpp"

namespace ingot::test::random {

struct Family;

/// A `uint` expression with an upper bound, so that it can index memory without a check.
struct Index {
  Expression value;
  Value highest;
  bool uniform = false;  ///< Across the threadgroup.
};

/// Output that is divided among the threads.
struct Region {
  View view;
  unsigned slots;            ///< The elements that each thread owns.
  Expression first;          ///< The index of the thread's first element.
  Expression pitch;          ///< From one of its elements to the next.
  bool fills_buffer = true;  ///< What lies outside the view is outside its buffer too.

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
  std::vector<Expression> constants;  ///< Integers at program scope.
  std::vector<Index> indices;
  std::vector<Index> parameters;  ///< Small, positive, and unknown to the compiler.
  std::vector<View> inputs;
  std::vector<View> private_arrays;  ///< Any memory that only this thread uses.
  std::vector<View> shared_arrays;   ///< Shared by a threadgroup, whichever memory they are in.
  std::vector<Region> regions;
  /// IEEE types stay apart from the rest, whose statements could not predict their values.
  std::vector<View> float_inputs;
  std::vector<View> float_variables;
  std::vector<Region> float_regions;
  /// Arguments that view one buffer, in all of which a thread owns the same bytes.
  std::vector<Region> overlapping;
  std::optional<Region> rows;      ///< Neighbouring scalars, in a number that suits no vector.
  std::optional<Region> overhang;  ///< The elements of some threads lie outside the buffer.
  std::optional<View> slate;       ///< An element for each lane, shared by the SIMD-group.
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

  std::vector<Family*> functions;
  std::optional<View> trace;  ///< A private `uint` for what a function does not return.
  /// The kernel's names that a function may use as they are, each with the declaration of the
  /// parameter through which it then gets that name.
  std::map<std::string, std::string> ambient;

  /// Replaces the index variable, in `indices` too.
  void set_index_variable(const Variable& variable) {
    if (!index_variable.name.empty()) {
      const std::string old = convert(kUint, value_of(index_variable)).text;
      std::erase_if(indices, [&](const Index& index) { return index.value.text == old; });
    }
    index_variable = variable;
    indices.insert(indices.end(), 3, {convert(kUint, value_of(variable)), kIndexLimit - 1});
  }
};

}  // namespace ingot::test::random
