// What the arrays of random kernels hold.
#pragma once

#include "compiler/random/dice.hpp"
#include "compiler/random/machine.hpp"

namespace ingot::test::random {

/// The MSL of the structs that `any_aggregate` names.
inline constexpr const char* kStructs = R"(
struct Record { uint a; ushort b; char c; uchar d; int e; };
struct Particle { float mass; half spin[2]; bfloat charge; ushort tag; };
struct Sparse { uchar a; ulong b; short c; };
struct Row { uint cells[9]; };
)";

ElementType scalar(Type type);
ElementType atomic(Type type);
ElementType vector_of(Type type, unsigned length, bool packed = false);
/// A struct, or a vector of one of `types`.
ElementType any_aggregate(Dice& dice, const std::vector<Type>& types);
bool has_padding(const ElementType& element);

/// Fills an array. Neighbours differ with a chance of one in `plateau`.
Bytes random_elements(Dice& dice, const ElementType& element, unsigned length, unsigned plateau);

}  // namespace ingot::test::random
