#pragma once

#include "compiler/random/definitions.hpp"
#include "compiler/random/features.hpp"
#include "compiler/random/scope.hpp"

namespace ingot::test::random {

/// The state that all generators share while they write one kernel.
struct Draft {
  Draft(std::uint64_t seed, const FeatureSwitches& switches)
      : dice(seed), features(choose_features(dice, seed, switches)) {}

  [[nodiscard]] bool uses(Feature feature) const { return features.contains(feature); }
  /// Whether to use a feature at this point.
  bool tries(Feature feature, unsigned percent) { return uses(feature) && dice.chance(percent); }

  /// Its name is `prefix` and a number that no other has.
  Variable new_variable(const std::string& prefix, Type type) {
    const std::size_t slot = variable_count++;
    return {prefix + std::to_string(slot), type, slot};
  }

  std::string new_name(const std::string& prefix) { return new_variable(prefix, kUint).name; }

  /// A view whose address is in a new variable.
  View new_pointer(const std::string& prefix, const ElementType& element, Space space,
                   unsigned length, Form form) {
    const Variable address = new_variable(prefix, kUlong);
    return {address.name, element, space, length, value_of(address).evaluate, form, address.slot};
  }

  Dice dice;
  Features features;
  Scope scope = {};
  Definitions definitions;
  std::size_t variable_count = 0;
};

}  // namespace ingot::test::random
