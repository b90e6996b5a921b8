#include "ops/elementwise/expression.hpp"

#include <algorithm>
#include <utility>

#include "ops/checks.hpp"
#include "ops/elementwise/launch.hpp"
#include "ops/operation.hpp"

namespace ingot::detail {
namespace {

std::uint16_t add_term(Expression& expression, std::string_view operation, const Term& term,
                       const Shape& shape) {
  if (const auto* scalar = std::get_if<Scalar>(&term.value)) {
    return expression.add_constant(scalar->bits_as(term.dtype), term.dtype);
  }
  const Array input = broadcast(operation, std::get<Array>(term.value), shape);
  return expression.add_cast(expression.add_input(input), term.dtype);
}

void run(const Stream& stream, Expression expression) {
  if (expression.shape().elements() == 0) return;
  if (Tracer* tracer = tracer_of(stream)) return tracer->record(std::move(expression));
  launch(stream, expression);
}

}  // namespace

std::uint16_t Expression::add(const Node& node) {
  const auto index = static_cast<std::size_t>(std::ranges::find(nodes, node) - nodes.begin());
  if (index == nodes.size()) nodes.push_back(node);
  return static_cast<std::uint16_t>(index);
}

std::uint16_t Expression::add_input(const Array& array) {
  const auto found =
      std::ranges::find_if(inputs, [&](const Array& input) { return is_same_view(input, array); });
  const auto index = static_cast<std::uint16_t>(found - inputs.begin());
  if (found == inputs.end()) inputs.push_back(array);
  return add({Node::Kind::input, array.dtype(), {index}});
}

std::uint16_t Expression::add_constant(std::uint64_t bits, DType dtype) {
  constants.push_back(bits);
  return add({Node::Kind::constant, dtype, {static_cast<std::uint16_t>(constants.size() - 1)}});
}

std::uint16_t Expression::add_cast(std::uint16_t node, DType dtype) {
  return nodes[node].dtype == dtype ? node : add({Node::Kind::cast, dtype, {node}, 1});
}

bool is_same_view(const Array& a, const Array& b) {
  if (a.buffer() != b.buffer() || a.byte_offset() != b.byte_offset() || a.dtype() != b.dtype() ||
      a.shape() != b.shape()) {
    return false;
  }
  for (std::size_t axis = 0; axis < a.rank(); ++axis) {
    if (a.shape()[axis] != 1 && a.strides()[axis] != b.strides()[axis]) return false;
  }
  return true;
}

Array evaluate(const Stream& stream, std::string_view function, DType result,
               std::initializer_list<Term> terms) {
  Shape shape;
  for (const Term& term : terms) {
    const auto* array = std::get_if<Array>(&term.value);
    if (array != nullptr && array->shape() != shape) {
      shape = broadcast_shapes(function, shape, array->shape());
    }
  }
  Expression expression;
  Node call{.kind = Node::Kind::call, .dtype = result, .function = function};
  for (const Term& term : terms) {
    call.operands[call.arity++] = add_term(expression, function, term, shape);
  }
  Array output = empty(stream, std::move(shape), result);
  expression.outputs.push_back({output, expression.add(call)});
  run(stream, std::move(expression));
  return output;
}

void store(const Stream& stream, std::string_view operation, const Array& destination,
           const std::variant<Array, Scalar>& source) {
  Expression expression;
  const std::uint16_t value =
      add_term(expression, operation, {source, destination.dtype()}, destination.shape());
  expression.outputs.push_back({destination, value});
  run(stream, std::move(expression));
}

Array copy_as(const Stream& stream, const Array& x, DType dtype) {
  Array result = empty(stream, x.shape(), dtype);
  if (dtype == DType::complex64 && x.dtype() == dtype) {
    // Generated kernels have no complex type, but only the bits matter.
    const auto bits = [](const Array& array) {
      return Array::strided(array.buffer(), DType::uint64, array.shape(), array.strides(),
                            array.byte_offset());
    };
    store(stream, "copy", bits(result), bits(x));
  } else {
    store(stream, "copy", result, x);
  }
  return result;
}

}  // namespace ingot::detail
