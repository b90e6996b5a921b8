// Expressions that call the standard library. `right` is converted to the type of `left`.
#pragma once

#include "compiler/random/expression.hpp"

namespace ingot::test::random {

enum class IntegerCall : std::uint8_t { popcount, clz, rotate, addsat, subsat, mulhi, count };

/// Exact in every floating-point type. All but the last give 0 to `kLargestReal`.
enum class RealCall : std::uint8_t { min, max, distance, mean, product, saturate, count };

Expression integer_call(IntegerCall kind, const Expression& left, const Expression& right);
Expression real_call(RealCall kind, const Expression& left, const Expression& right);
/// The MSL of a `real_call`, where `type` may name a vector.
std::string real_call_text(RealCall kind, const std::string& type, const std::string& left,
                           const std::string& right);

}  // namespace ingot::test::random
