#pragma once

#include "compiler/random/dice.hpp"

namespace ingot::test::random {

/// What a kernel may use. One with few features compiles quickly, and combines them more densely.
struct Features {
  Features(Dice& dice, std::uint64_t seed)
      : sees_group(dice.chance(75)),
        simd_calls(sees_group && dice.chance(55)),
        shared_arrays(sees_group && dice.chance(50)),
        tiles(simd_calls && dice.chance(20)),
        early_returns(!tiles && dice.chance(45)),
        lambdas(dice.chance(35)),
        private_arrays(dice.chance(45)),
        aggregates(dice.chance(45)),
        pointers(dice.chance(35)),
        atomics(dice.chance(30)),
        hidden_uniformity(dice.chance(35)),
        large(seed % 100 == 0) {}

  bool sees_group;  ///< This and the next two each lead to another layout of lanes on the CPU.
  bool simd_calls;
  bool shared_arrays;
  bool tiles;
  bool early_returns;
  bool lambdas;
  bool private_arrays;
  bool aggregates;
  bool pointers;
  bool atomics;
  /// Some values are equal in all threads though the compiler cannot know, so that barriers stand
  /// in what it takes for divergent code.
  bool hidden_uniformity;
  bool large;  ///< Enough for the CPU's code to exceed its budget of size.
};

}  // namespace ingot::test::random
