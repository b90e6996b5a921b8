#include "compiler/random/expression.hpp"

#include <string_view>

namespace ingot::test::random {
namespace {

Value apply(Operator op, Type type, Value left, Value right) {
  const auto signed_left = static_cast<std::int64_t>(left);
  switch (op) {
    case Operator::add: return left + right;
    case Operator::subtract: return left - right;
    case Operator::multiply: return left * right;
    case Operator::bit_and: return left & right;
    case Operator::bit_or: return left | right;
    case Operator::bit_xor: return left ^ right;
    case Operator::divide:
      return type.is_signed ? signed_left / static_cast<std::int64_t>(right) : left / right;
    case Operator::remainder: return left % right;
    case Operator::shift_left: return left << right;
    case Operator::shift_right: return type.is_signed ? signed_left >> right : left >> right;
    case Operator::min: return type.less(left, right) ? left : right;
    case Operator::max: break;
  }
  return type.less(left, right) ? right : left;
}

bool holds(Relation relation, Type type, Value first, Value second) {
  switch (relation) {
    case Relation::less: return type.less(first, second);
    case Relation::less_equal: return !type.less(second, first);
    case Relation::greater: return type.less(second, first);
    case Relation::greater_equal: return !type.less(first, second);
    case Relation::equal: return first == second;
    case Relation::unequal: break;
  }
  return first != second;
}

std::string infix(const Expression& left, const char* symbol, const Expression& right) {
  return "(" + left.text + " " + symbol + " " + right.text + ")";
}

}  // namespace

Expression literal(Type type, Value value) {
  value = type.wrap(value);
  const bool is_uint = type.bits == 32 && !type.is_signed;
  return {type,
          is_uint ? std::to_string(value) + "u" : type.name + ("(" + std::to_string(value) + "ul)"),
          [value](const Thread&) { return value; }};
}

Expression value_of(const Variable& variable) {
  return {variable.type, variable.name,
          [slot = variable.slot](const Thread& thread) { return thread.variables[slot]; }};
}

Expression convert(Type type, const Expression& operand) {
  if (std::string_view(type.name) == operand.type.name) return operand;
  return {type, type.name + ("(" + operand.text + ")"),
          [type, evaluate = operand.evaluate](const Thread& thread) {
            return type.wrap(evaluate(thread));
          }};
}

Expression binary(Operator op, const Expression& left, const Expression& right) {
  static constexpr std::array kSymbols = {"+", "-", "*",  "&",  "|",   "^",
                                          "/", "%", "<<", ">>", "min", "max"};
  const char* symbol = kSymbols.at(static_cast<std::size_t>(op));
  const Type type = left.type;
  const Expression other = convert(type, right);
  std::string text = op >= Operator::min ? symbol + ("(" + left.text + ", " + other.text + ")")
                     : type.bits < 32    ? type.name + infix(left, symbol, other)
                                         : infix(left, symbol, other);
  return {type, std::move(text),
          [op, type, first = left.evaluate, second = other.evaluate](const Thread& thread) {
            return type.wrap(apply(op, type, first(thread), second(thread)));
          }};
}

Expression compare(Relation relation, const Expression& left, const Expression& right) {
  static constexpr std::array kSymbols = {"<", "<=", ">", ">=", "==", "!="};
  const Expression other = convert(left.type, right);
  return {kBool, infix(left, kSymbols.at(static_cast<std::size_t>(relation)), other),
          [relation, type = left.type, first = left.evaluate,
           second = other.evaluate](const Thread& thread) -> Value {
            return holds(relation, type, first(thread), second(thread));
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

Expression load(const View& view, const Expression& index, const Member& member) {
  return {member.type, view.name + "[" + index.text + "]" + member.suffix,
          [view, member, position = index.evaluate](const Thread& thread) {
            return view.read(thread, position(thread), member);
          }};
}

}  // namespace ingot::test::random
