#include "handles.hpp"
#include "module.hpp"

namespace ingot::python {
namespace {

template <class... Arguments>
struct Entry {
  const char* name;
  Array (*operation)(const Stream&, Arguments...);
  const char* doc;
};

constexpr auto kUnary = std::to_array<Entry<const Array&>>({
    {"negative", negative, "-x."},
    {"abs", abs, "The absolute value."},
    {"sign", sign, "-1, 0 or 1."},
    {"square", square, "x * x."},
    {"floor", floor, "Rounds down."},
    {"ceil", ceil, "Rounds up."},
    {"round", round, "Rounds ties to even."},
    {"relu", relu, "max(x, 0)."},
    {"reciprocal", reciprocal, "1 / x."},
    {"sqrt", sqrt, "The square root."},
    {"rsqrt", rsqrt, "1 / sqrt(x)."},
    {"exp", exp, "e to the power x."},
    {"expm1", expm1, "exp(x) - 1, accurate near 0."},
    {"log", log, "The natural logarithm."},
    {"log2", log2, "The logarithm to base 2."},
    {"log10", log10, "The logarithm to base 10."},
    {"log1p", log1p, "log(1 + x), accurate near 0."},
    {"erf", erf, "The error function."},
    {"sin", sin, "The sine."},
    {"cos", cos, "The cosine."},
    {"tan", tan, "The tangent."},
    {"tanh", tanh, "The hyperbolic tangent."},
    {"sigmoid", sigmoid, "1 / (1 + exp(-x))."},
    {"silu", silu, "x * sigmoid(x)."},
    {"gelu", gelu, "GELU, by the error function."},
    {"gelu_tanh", gelu_tanh, "GELU, approximated with tanh."},
    {"logical_not", logical_not, "Whether x is zero."},
    {"isnan", isnan, "Whether x is NaN."},
    {"isinf", isinf, "Whether x is infinite."},
    {"isfinite", isfinite, "Whether x is neither NaN nor infinite."},
    {"bitwise_not", bitwise_not, "~x."},
});

constexpr auto kBinary = std::to_array<Entry<const Array&, const Array&>>({
    {"add", add, "a + b."},
    {"subtract", subtract, "a - b."},
    {"multiply", multiply, "a * b."},
    {"divide", divide, "a / b, in floats."},
    {"floor_divide", floor_divide, "a // b. An integer divided by zero gives 0."},
    {"remainder", remainder, "a % b, with the sign of b."},
    {"power", power, "a ** b."},
    {"minimum", minimum, "The lesser; NaN propagates."},
    {"maximum", maximum, "The greater; NaN propagates."},
    {"equal", equal, "a == b."},
    {"not_equal", not_equal, "a != b."},
    {"less", less, "a < b."},
    {"less_equal", less_equal, "a <= b."},
    {"greater", greater, "a > b."},
    {"greater_equal", greater_equal, "a >= b."},
    {"logical_and", logical_and, "Whether both are nonzero."},
    {"logical_or", logical_or, "Whether either is nonzero."},
    {"bitwise_and", bitwise_and, "a & b."},
    {"bitwise_or", bitwise_or, "a | b."},
    {"bitwise_xor", bitwise_xor, "a ^ b."},
    {"left_shift", left_shift, "a << b."},
    {"right_shift", right_shift, "a >> b."},
});

}  // namespace

void bind_elementwise(nb::module_& module) {
  for (const auto& [name, operation, doc] : kUnary) define(module, name, operation, doc, "x"_a);
  for (const auto& [name, operation, doc] : kBinary)
    define(module, name, operation, doc, "a"_a, "b"_a);
  define(module, "sigmoid_multiply", sigmoid_multiply, "sigmoid(gate) * x.", "gate"_a, "x"_a);
  define(module, "astype", astype, "Floats become integers by truncating and saturating.", "x"_a,
         "dtype"_a);
  define(module, "clip", clip, "Bounds x, from above last.", "x"_a, "low"_a, "high"_a);
  define(module, "where", where, "a where the condition is nonzero, and b elsewhere.",
         "condition"_a, "a"_a, "b"_a);
  define(module, "add_scalar", add_scalar, "x + value, in the dtype of x.", "x"_a, "value"_a);
  define(module, "multiply_scalar", multiply_scalar, "x * value, in the dtype of x.", "x"_a,
         "value"_a);
  define(module, "power_scalar", power_scalar, "x ** exponent, in the dtype of x.", "x"_a,
         "exponent"_a);
}

}  // namespace ingot::python
