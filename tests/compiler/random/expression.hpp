// Expressions of random kernels. Each node carries its MSL and its meaning on the host.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/random/machine.hpp"

namespace ingot::test::random {

struct Expression {
  Type type;
  std::string text;
  std::function<Value(const Thread&)> evaluate;
};

/// The MSL of a whole element, and the meaning of each member.
struct Aggregate {
  std::string text;
  std::vector<Expression> members;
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
/// Has the value of `meaning`, and other MSL for it.
Expression spelled(const std::string& text, const Expression& meaning);
/// Of an integer that becomes a real, only the bits of `kLargestReal` are kept.
Expression convert(Type type, const Expression& operand);
/// Has the type of `left`, to which `right` is converted. The caller rules out undefined results.
/// A shift count wraps at the width of the promoted type.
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
/// As `choose`, but the kernel evaluates both sides. The interpreter does not, so the side that is
/// discarded may have an unspecified value.
Expression select(const Expression& no, const Expression& yes, const Expression& condition);
Expression load(const View& view, const Expression& index, const Member& member);
Aggregate load_whole(const View& view, const Expression& index);
/// Mixes in each of `values`.
Expression mix_all(Expression digest, const std::vector<Expression>& values);

/// As a `ulong` for the interpreter, and a pointer in MSL.
Expression address_of(const View& view, const Expression& index);
/// The variable behind a view that has a `pointer`.
Variable variable_of(const View& view);
/// An element as a view of its own, whose name holds the MSL of the index.
View element_of(const View& view, const Expression& index);

}  // namespace ingot::test::random
