#include "compiler/random/library_call.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace ingot::test::random {
namespace {

__extension__ using Wide = __int128;

Wide widen(Type type, Value value) {
  return type.is_signed ? Wide{static_cast<std::int64_t>(value)} : Wide{value};
}

Value saturate(Type type, Wide value) {
  const Wide limit = Wide{1} << (type.bits - (type.is_signed ? 1 : 0));
  return static_cast<Value>(std::clamp<Wide>(value, type.is_signed ? -limit : 0, limit - 1));
}

Value apply(IntegerCall kind, Type type, Value left, Value right) {
  const unsigned spare = 64 - type.bits;
  const Value bits = left << spare >> spare;
  const unsigned distance = right % type.bits;
  Wide product = 0;
  switch (kind) {
    case IntegerCall::popcount: return std::popcount(bits);
    case IntegerCall::clz: return std::countl_zero(bits) - spare;
    case IntegerCall::rotate:
      return distance == 0 ? bits : bits << distance | bits >> (type.bits - distance);
    case IntegerCall::addsat: return saturate(type, widen(type, left) + widen(type, right));
    case IntegerCall::subsat: return saturate(type, widen(type, left) - widen(type, right));
    default: __builtin_mul_overflow(widen(type, left), widen(type, right), &product);
  }
  return static_cast<Value>(product >> type.bits);
}

Value apply(RealCall kind, Value left, Value right) {
  switch (kind) {
    case RealCall::min: return std::min(left, right);
    case RealCall::max: return std::max(left, right);
    case RealCall::distance: return std::max(left, right) - std::min(left, right);
    case RealCall::mean: return (left + right) / 2;
    case RealCall::product: return (left / 8) * (right / 16) + 9;
    default: return saturate(kChar, (Wide{left} - Wide{right}) * 4);
  }
}

}  // namespace

Expression integer_call(IntegerCall kind, const Expression& left, const Expression& right) {
  static constexpr std::array kNames = {"popcount(", "clz(",    "rotate(",
                                        "addsat(",   "subsat(", "mulhi("};
  const Expression other = convert(left.type, right);
  const std::string text = kNames.at(static_cast<std::size_t>(kind)) + left.text +
                           (kind < IntegerCall::rotate ? "" : ", " + other.text) + ")";
  return formula(left.type, text, left, other,
                 [kind, type = left.type](Value a, Value b) { return apply(kind, type, a, b); });
}

Expression real_call(RealCall kind, const Expression& left, const Expression& right) {
  const Expression other = convert(left.type, right);
  return formula(kind == RealCall::saturate ? kChar : left.type,
                 real_call_text(kind, left.type.name, left.text, other.text), left, other,
                 [kind](Value a, Value b) { return apply(kind, a, b); });
}

std::string real_call_text(RealCall kind, const std::string& type, const std::string& left,
                           const std::string& right) {
  const auto typed = [&](const std::string& text) { return type + "(" + text + ")"; };
  const auto scaled = [&](const std::string& text, const char* factor) {
    return typed("floor(" + text + " * " + typed(factor) + ")");
  };
  switch (kind) {
    case RealCall::min: return typed("min(" + left + ", " + right + ")");
    case RealCall::max: return typed("max(" + left + ", " + right + ")");
    case RealCall::distance: return typed("abs(" + left + " - " + right + ")");
    case RealCall::mean: return scaled("(" + left + " + " + right + ")", "0.5");
    case RealCall::product:
      return typed(scaled(left, "0.125") + " * " + scaled(right, "0.0625") + " + " + typed("9"));
    default: return "char((" + left + " - " + right + ") * " + typed("4") + ")";
  }
}

}  // namespace ingot::test::random
