// The public element-wise operations: each chooses its dtypes, and names a function of functions.h.
#include "ingot/ops/elementwise.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/operation.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::at_least_float;
using detail::evaluate;
using detail::fail;

/// The dtype that operands are cast to, and that of the result.
struct DTypes {
  DType operands;
  DType result = operands;
};

DTypes as_given(std::string_view /*name*/, DType dtype) { return {dtype}; }
DTypes as_float(std::string_view /*name*/, DType dtype) { return {at_least_float(dtype)}; }
DTypes to_bool(std::string_view /*name*/, DType dtype) { return {dtype, DType::boolean}; }
DTypes as_bool(std::string_view /*name*/, DType /*dtype*/) { return {DType::boolean}; }

DTypes float_to_bool(std::string_view /*name*/, DType dtype) {
  return {at_least_float(dtype), DType::boolean};
}

DTypes as_number(std::string_view name, DType dtype) {
  if (dtype == DType::boolean) {
    fail(ErrorKind::unsupported_dtype, "{}: expected numbers, not bool", name);
  }
  return {dtype};
}

DTypes as_integer(std::string_view name, DType dtype) {
  detail::check_integer(name, "the promoted operands", dtype);
  return {dtype};
}

DTypes as_bits(std::string_view name, DType dtype) {
  return dtype == DType::boolean ? DTypes{dtype} : as_integer(name, dtype);
}

Array with_scalar(const Stream& stream, std::string_view function, const Array& x, Scalar value) {
  return evaluate(stream, function, x.dtype(), {{x, x.dtype()}, {value, x.dtype()}});
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define INGOT_UNARY(name, rule)                              \
  Array name(const Stream& stream, const Array& x) {         \
    INGOT_OPERATION(name, x);                                \
    const auto [operands, result] = rule(#name, x.dtype());  \
    return evaluate(stream, #name, result, {{x, operands}}); \
  }

#define INGOT_BINARY(name, rule)                                                \
  Array name(const Stream& stream, const Array& a, const Array& b) {            \
    INGOT_OPERATION(name, a, b);                                                \
    const auto [operands, result] = rule(#name, promote(a.dtype(), b.dtype())); \
    return evaluate(stream, #name, result, {{a, operands}, {b, operands}});     \
  }
// NOLINTEND(bugprone-macro-parentheses)

INGOT_BINARY(add, as_given)
INGOT_BINARY(subtract, as_given)
INGOT_BINARY(multiply, as_given)
INGOT_BINARY(floor_divide, as_given)
INGOT_BINARY(remainder, as_given)
INGOT_BINARY(power, as_given)
INGOT_BINARY(minimum, as_given)
INGOT_BINARY(maximum, as_given)
INGOT_UNARY(negative, as_number)
INGOT_UNARY(abs, as_given)
INGOT_UNARY(sign, as_given)
INGOT_UNARY(square, as_given)
INGOT_UNARY(floor, as_given)
INGOT_UNARY(ceil, as_given)
INGOT_UNARY(round, as_given)
INGOT_UNARY(relu, as_given)

INGOT_BINARY(divide, as_float)
INGOT_UNARY(reciprocal, as_float)
INGOT_UNARY(sqrt, as_float)
INGOT_UNARY(rsqrt, as_float)
INGOT_UNARY(exp, as_float)
INGOT_UNARY(expm1, as_float)
INGOT_UNARY(log, as_float)
INGOT_UNARY(log2, as_float)
INGOT_UNARY(log10, as_float)
INGOT_UNARY(log1p, as_float)
INGOT_UNARY(erf, as_float)
INGOT_UNARY(sin, as_float)
INGOT_UNARY(cos, as_float)
INGOT_UNARY(tan, as_float)
INGOT_UNARY(tanh, as_float)
INGOT_UNARY(sigmoid, as_float)
INGOT_UNARY(silu, as_float)
INGOT_UNARY(gelu, as_float)
INGOT_UNARY(gelu_tanh, as_float)

INGOT_BINARY(equal, to_bool)
INGOT_BINARY(not_equal, to_bool)
INGOT_BINARY(less, to_bool)
INGOT_BINARY(less_equal, to_bool)
INGOT_BINARY(greater, to_bool)
INGOT_BINARY(greater_equal, to_bool)
INGOT_BINARY(logical_and, as_bool)
INGOT_BINARY(logical_or, as_bool)
INGOT_UNARY(logical_not, as_bool)
INGOT_UNARY(isnan, float_to_bool)
INGOT_UNARY(isinf, float_to_bool)
INGOT_UNARY(isfinite, float_to_bool)

INGOT_BINARY(bitwise_and, as_bits)
INGOT_BINARY(bitwise_or, as_bits)
INGOT_BINARY(bitwise_xor, as_bits)
INGOT_UNARY(bitwise_not, as_bits)
INGOT_BINARY(left_shift, as_integer)
INGOT_BINARY(right_shift, as_integer)

Array astype(const Stream& stream, const Array& x, DType dtype) {
  INGOT_OPERATION(astype, x, dtype);
  return x.dtype() == dtype ? x : detail::copy_as(stream, x, dtype);
}

Array sigmoid_multiply(const Stream& stream, const Array& gate, const Array& x) {
  INGOT_OPERATION(sigmoid_multiply, gate, x);
  const DType dtype = at_least_float(promote(gate.dtype(), x.dtype()));
  return evaluate(stream, "sigmoid_multiply", dtype, {{gate, dtype}, {x, dtype}});
}

Array clip(const Stream& stream, const Array& x, const Array& low, const Array& high) {
  INGOT_OPERATION(clip, x, low, high);
  const DType dtype = promote(x.dtype(), promote(low.dtype(), high.dtype()));
  return evaluate(stream, "clip", dtype, {{x, dtype}, {low, dtype}, {high, dtype}});
}

Array where(const Stream& stream, const Array& condition, const Array& a, const Array& b) {
  INGOT_OPERATION(where, condition, a, b);
  const DType dtype = promote(a.dtype(), b.dtype());
  return evaluate(stream, "where", dtype, {{condition, DType::boolean}, {a, dtype}, {b, dtype}});
}

Array add_scalar(const Stream& stream, const Array& x, Scalar value) {
  INGOT_OPERATION(add_scalar, x, value);
  return with_scalar(stream, "add", x, value);
}

Array multiply_scalar(const Stream& stream, const Array& x, Scalar value) {
  INGOT_OPERATION(multiply_scalar, x, value);
  return with_scalar(stream, "multiply", x, value);
}

Array power_scalar(const Stream& stream, const Array& x, Scalar exponent) {
  INGOT_OPERATION(power_scalar, x, exponent);
  if (exponent.to_double() == 2) return square(stream, x);
  return with_scalar(stream, "power", x, exponent);
}

}  // namespace ingot
