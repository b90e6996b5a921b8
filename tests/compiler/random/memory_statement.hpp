// Statements on atomics and tiles.
#pragma once

#include "compiler/random/scope.hpp"
#include "compiler/random/statement.hpp"

namespace ingot::test::random {

/// A product is a compare-and-swap loop.
Statement atomic_update(const Counters& counters, const Expression& index, const Expression& value);
Expression atomic_load(const View& view, const Expression& index);
Statement atomic_store(const View& view, const Expression& index, const Expression& value);
/// Swaps a variable with an atomic `uint` that no other thread touches.
Statement atomic_exchange(const Variable& variable, const View& view, const Expression& index);
/// Draws a number from one atomic and adds its square to the next, which gives one total in
/// whatever order the numbers are handed out.
Statement draw_ticket(const View& view, const Expression& pair);

/// Where a SIMD-group finds an 8 x 8 factor. Each further one lies eight elements on.
struct Factor {
  Expression first;
  Expression pitch;
  bool transposed;
};

/// Stores the sum of `count` products as the SIMD-group's tile, and mixes it into `target`.
Statement multiply_tiles(const Variable& target, const Tiles& tiles, const Factor& left,
                         const Factor& right, const Expression& count);

}  // namespace ingot::test::random
