// Floating-point numbers as bit patterns. A `double` has more than twice the precision of every
// format here, so a sum, product, quotient or square root that is computed in it and then rounded
// is correctly rounded.
#pragma once

#include "compiler/random/dice.hpp"
#include "compiler/random/type.hpp"

namespace ingot::test::random {

/// Literals for kernels. Their data holds the same numbers, so that equality sometimes holds.
inline constexpr std::array kFloatLiterals = {"0.1", "0.3",  "0.5",   "1.0",  "1.7",    "3.0",
                                              "0.0", "1e-3", "2.5e2", "7.25", "6.1e-5", "16.9"};

double to_double(Type type, Value bits);
/// Rounds to nearest, ties to even. Every NaN gives one quiet NaN.
Value round_to(Type type, double number);
/// Converts as MSL does, between two IEEE types or between one of them and an integer type.
Value convert_ieee(Type to, Type from, Value value);
/// Mostly an ordinary number, and sometimes one at an edge: a zero, a tie, a subnormal, a limit of
/// an integer type, an infinity or a quiet NaN.
Value any_ieee(Dice& dice, Type type);

}  // namespace ingot::test::random
