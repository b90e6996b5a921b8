// What the arrays of random kernels hold.
#pragma once

#include "compiler/random/dice.hpp"
#include "compiler/random/machine.hpp"

namespace ingot::test::random {

ElementType scalar(Type type);
ElementType atomic(Type type);
ElementType vector_of(Type type, unsigned length, bool packed = false);
/// A scalar if `length` is 1, and otherwise a vector.
ElementType scalar_or_vector(Type type, unsigned length);
/// One of the fixed structs in `Definitions`, or a vector of one of `types`.
ElementType any_aggregate(Dice& dice, const std::vector<Type>& types);
/// Whether the interpreter knows each of its bytes, and any bytes are a valid element.
bool is_plain_bits(const ElementType& element);
/// MSL for an element, with a `$` for each member.
std::string initializer_of(const ElementType& element);

/// Fills an array. Neighbours differ with a chance of one in `plateau`.
Bytes random_elements(Dice& dice, const ElementType& element, unsigned length, unsigned plateau);
/// Clears what MSL leaves unspecified in an array: its padding, and the sign and payload of a NaN.
Bytes canonical_elements(const ElementType& element, const Bytes& bytes);

}  // namespace ingot::test::random
