// What a random kernel may use. Each seed takes a subset, since a kernel with few features compiles
// quickly, combines them more densely, and is easier to understand when it fails.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "compiler/random/dice.hpp"

namespace ingot::test::random {

enum class Feature : std::uint8_t {
  // These three each lead to another layout of lanes on the CPU.
  group_builtins,
  simd_calls,
  shared_arrays,

  tiles,
  early_returns,
  private_arrays,
  aggregates,
  pointers,
  atomics,
  /// Some values are equal in all threads though the compiler cannot know, so that barriers stand
  /// in what it takes for divergent code.
  hidden_uniformity,
  large_kernel,  ///< Enough statements for the CPU's code to exceed its budget of size.

  floats,             ///< Floats and halves of any value, in the safe math mode.
  template_literals,  ///< Unsuffixed literals inside templates.
  structs,            ///< Nested structs with arrays and methods.
  constants,
  function_constants,
  wide_shifts,    ///< Counts of the operand's width or more.
  zero_divisors,  ///< Also the least integer over -1. The quotient is discarded.

  lambdas,
  captures,          ///< Lambdas also capture by value.
  lambda_arguments,  ///< Lambdas are passed to function templates.

  calls,
  templates,
  noinline,
  large_functions,
  barriers_in_calls,
  recursion,
  function_pointers,

  // The rest rely on what Apple's GPUs do where the specification is silent.
  overlapping_arguments,
  stray_loads,   ///< Outside a buffer. The value is discarded.
  stray_stores,  ///< Also atomics.
  misaligned_vectors,
  inactive_lanes,  ///< A shuffle from one gives 0.
  lockstep,        ///< The lanes of a SIMD-group share memory with no barrier.

  count,
};

using Features = std::set<Feature>;

/// The features that the sanitizer rightly reports.
inline const Features kSanitizerFindings = {Feature::stray_loads, Feature::stray_stores,
                                            Feature::misaligned_vectors, Feature::inactive_lanes,
                                            Feature::lockstep};

/// Overrules a seed's choice of features.
struct FeatureSwitches {
  Features with = {};     ///< Each is on, and so are the features that it needs.
  Features without = {};  ///< Each is off, and so are the features that need it. This set wins.

  /// Reads the comma-separated names in `INGOT_TEST_WITH` and `INGOT_TEST_WITHOUT`.
  static FeatureSwitches from_environment();
};

Features choose_features(Dice& dice, std::uint64_t seed, const FeatureSwitches& switches);

/// The enumerators' names, with commas between them.
std::string feature_names(const Features& features);
/// The inverse of `feature_names`. Throws `std::invalid_argument` for an unknown name.
Features parse_features(std::string_view names);

}  // namespace ingot::test::random
