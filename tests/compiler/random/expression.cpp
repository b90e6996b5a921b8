#include "compiler/random/expression.hpp"

#include <array>
#include <cmath>
#include <compare>

#include "compiler/random/ieee.hpp"

namespace ingot::test::random {
namespace {

Value apply(Operator op, Type type, Value left, Value right) {
  const auto signed_left = static_cast<std::int64_t>(left);
  const Value count = right % (type.bits == 64 ? 64 : 32);
  switch (op) {
    case Operator::add: return left + right;
    case Operator::subtract: return left - right;
    case Operator::multiply: return left * right;
    case Operator::bit_and: return left & right;
    case Operator::bit_or: return left | right;
    case Operator::bit_xor: return left ^ right;
    case Operator::divide:
      return type.is_signed ? signed_left / static_cast<std::int64_t>(right) : left / right;
    case Operator::remainder:
      return type.is_signed ? signed_left % static_cast<std::int64_t>(right) : left % right;
    case Operator::shift_left: return left << count;
    case Operator::shift_right: return type.is_signed ? signed_left >> count : left >> count;
    case Operator::min: return type.less(left, right) ? left : right;
    case Operator::max: break;
  }
  return type.less(left, right) ? right : left;
}

std::partial_ordering order_of(Type type, Value first, Value second) {
  if (type.is_ieee) return to_double(type, first) <=> to_double(type, second);
  return type.is_signed ? static_cast<std::int64_t>(first) <=> static_cast<std::int64_t>(second)
                        : first <=> second;
}

bool holds(Relation relation, std::partial_ordering order) {
  switch (relation) {
    case Relation::less: return std::is_lt(order);
    case Relation::less_equal: return std::is_lteq(order);
    case Relation::greater: return std::is_gt(order);
    case Relation::greater_equal: return std::is_gteq(order);
    case Relation::equal: return std::is_eq(order);
    case Relation::unequal: break;
  }
  return std::is_neq(order);
}

std::string infix(const Expression& left, const char* symbol, const Expression& right) {
  return "(" + left.text + " " + symbol + " " + right.text + ")";
}

}  // namespace

Expression literal(Type type, Value value) {
  value = type.is_real() ? value & kLargestReal : type.wrap(value);
  const bool is_uint = type == kUint;
  return {type,
          is_uint ? std::to_string(value) + "u" : type.name + ("(" + std::to_string(value) + "ul)"),
          [value](const Thread&) { return value; }};
}

Expression value_of(const Variable& variable) {
  return {variable.type, variable.name,
          [slot = variable.slot](const Thread& thread) { return thread.variables[slot]; }};
}

Expression spelled(const std::string& text, const Expression& meaning) {
  return {meaning.type, text, meaning.evaluate};
}

Expression convert(Type type, const Expression& operand) {
  if (type == operand.type) return operand;
  if (type.is_ieee || operand.type.is_ieee) {
    return formula(type, type.name + ("(" + operand.text + ")"), operand, number(0),
                   [type, from = operand.type](Value value, Value) {
                     return convert_ieee(type, from, value);
                   });
  }
  const Expression source =
      type.is_real() && !operand.type.is_real()
          ? binary(Operator::bit_and, operand, literal(operand.type, kLargestReal))
          : operand;
  return {type, type.name + ("(" + source.text + ")"),
          [type, evaluate = source.evaluate](const Thread& thread) {
            return type.wrap(evaluate(thread));
          }};
}

Expression binary(Operator op, const Expression& left, const Expression& right) {
  static constexpr std::array kSymbols = {"+", "-", "*",  "&",  "|",   "^",
                                          "/", "%", "<<", ">>", "min", "max"};
  const char* symbol = kSymbols.at(static_cast<std::size_t>(op));
  const Type type = left.type;
  const Expression other = convert(type, right);
  const std::string text = op >= Operator::min
                               ? symbol + ("(" + left.text + ", " + other.text + ")")
                               : infix(left, symbol, other);
  return formula(type, type.bits < 32 ? type.name + ("(" + text + ")") : text, left, other,
                 [op, type](Value a, Value b) { return apply(op, type, a, b); });
}

Expression plus(const Expression& left, const Expression& right) {
  return binary(Operator::add, left, right);
}

Expression times(const Expression& left, const Expression& right) {
  return binary(Operator::multiply, left, right);
}

Expression modulo(const Expression& value, Value limit) {
  return binary(Operator::remainder, convert(kUint, value), number(limit));
}

Expression mix(const Expression& digest, const Expression& value) {
  const auto word = [](const Expression& whole) {
    if (whole.type.is_ieee) {
      return formula(kUint, "float_bits(" + whole.text + ")", whole, number(0),
                     [type = whole.type](Value bits, Value) {
                       return std::isnan(to_double(type, bits)) ? 1 : bits;
                     });
    }
    if (whole.type.bits < 64) return convert(kUint, whole);
    return formula(kUint, "fold(" + whole.text + ")", whole, number(0),
                   [](Value bits, Value) { return bits + (bits >> 32); });
  };
  return plus(times(word(digest), number(33)), word(value));
}

Expression formula(Type type, const std::string& text, const Expression& left,
                   const Expression& right, const std::function<Value(Value, Value)>& function) {
  return {type, text,
          [type, function, first = left.evaluate, second = right.evaluate](const Thread& thread) {
            return type.wrap(function(first(thread), second(thread)));
          }};
}

Expression compare(Relation relation, const Expression& left, const Expression& right) {
  static constexpr std::array kSymbols = {"<", "<=", ">", ">=", "==", "!="};
  const Expression other = convert(left.type, right);
  return {kBool, infix(left, kSymbols.at(static_cast<std::size_t>(relation)), other),
          [relation, type = left.type, first = left.evaluate,
           second = other.evaluate](const Thread& thread) -> Value {
            return holds(relation, order_of(type, first(thread), second(thread)));
          }};
}

Expression both(const Expression& left, const Expression& right) {
  return {kBool, infix(left, "&&", right),
          [first = left.evaluate, second = right.evaluate](const Thread& thread) -> Value {
            return first(thread) && second(thread);
          }};
}

Expression either(const Expression& left, const Expression& right) {
  return {kBool, infix(left, "||", right),
          [first = left.evaluate, second = right.evaluate](const Thread& thread) -> Value {
            return first(thread) || second(thread);
          }};
}

Expression choose(const Expression& condition, const Expression& yes, const Expression& no) {
  const Expression other = convert(yes.type, no);
  return {yes.type, "(" + condition.text + " ? " + yes.text + " : " + other.text + ")",
          [test = condition.evaluate, first = yes.evaluate, second = other.evaluate](
              const Thread& thread) { return test(thread) ? first(thread) : second(thread); }};
}

Expression select(const Expression& no, const Expression& yes, const Expression& condition) {
  const Expression other = convert(no.type, yes);
  return spelled("select(" + no.text + ", " + other.text + ", " + condition.text + ")",
                 choose(condition, other, no));
}

Expression load(const View& view, const Expression& index, const Member& member) {
  return {member.type, view.subscript(index.text) + member.suffix,
          [view, member, position = index.evaluate](const Thread& thread) {
            return view.read(thread, position(thread), member);
          }};
}

Aggregate load_whole(const View& view, const Expression& index) {
  Aggregate whole{view.subscript(index.text), {}};
  for (const Member& member : view.element.members) {
    whole.members.push_back(load(view, index, member));
  }
  return whole;
}

Expression mix_all(Expression digest, const std::vector<Expression>& values) {
  for (const Expression& value : values) digest = mix(digest, value);
  return digest;
}

Expression address_of(const View& view, const Expression& index) {
  return {kUlong,
          view.form == Form::single ? "(&" + view.name + ")"
                                    : "(" + view.name + " + " + index.text + ")",
          [=](const Thread& thread) { return view.address(thread, index.evaluate(thread)); }};
}

Variable variable_of(const View& view) { return {view.name, kUlong, *view.pointer}; }

View element_of(const View& view, const Expression& index) {
  return {view.subscript(index.text),       view.element, view.space, 1,
          address_of(view, index).evaluate, Form::single};
}

}  // namespace ingot::test::random
