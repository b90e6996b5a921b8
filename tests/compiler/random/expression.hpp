// Expressions of random kernels. Each node carries its MSL and its meaning on the host.
#pragma once

#include <functional>
#include <string>

#include "compiler/random/machine.hpp"

namespace ingot::test::random {

struct Expression {
  Type type;
  std::string text;
  std::function<Value(const Thread&)> evaluate;
};

struct Variable {
  std::string name;
  Type type;
  std::size_t slot;
};

enum class Operator : std::uint8_t {
  add,
  subtract,
  multiply,
  bit_and,
  bit_or,
  bit_xor,
  divide,
  remainder,
  shift_left,
  shift_right,
  min,
  max,
};

enum class Relation : std::uint8_t { less, less_equal, greater, greater_equal, equal, unequal };

Expression literal(Type type, Value value);
inline Expression number(Value value) { return literal(kUint, value); }
Expression value_of(const Variable& variable);
/// Of an integer that becomes floating-point, only the bits of `kLargestReal` are kept.
Expression convert(Type type, const Expression& operand);
/// Has the type of `left`, to which `right` is converted. The caller rules out undefined results.
Expression binary(Operator op, const Expression& left, const Expression& right);
Expression plus(const Expression& left, const Expression& right);
Expression times(const Expression& left, const Expression& right);
Expression modulo(const Expression& value, Value limit);
/// A `uint` that depends on all of `digest` and of `value`.
Expression mix(const Expression& digest, const Expression& value);
/// `text` is MSL for `function` of the two operands.
Expression formula(Type type, const std::string& text, const Expression& left,
                   const Expression& right, const std::function<Value(Value, Value)>& function);
Expression compare(Relation relation, const Expression& left, const Expression& right);
Expression both(const Expression& left, const Expression& right);
Expression either(const Expression& left, const Expression& right);
Expression choose(const Expression& condition, const Expression& yes, const Expression& no);
Expression load(const View& view, const Expression& index, const Member& member);

}  // namespace ingot::test::random
