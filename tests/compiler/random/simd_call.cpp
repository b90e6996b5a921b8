#include "compiler/random/simd_call.hpp"

#include <algorithm>
#include <map>

namespace ingot::test::random {
namespace {

/// The operands of a SIMD-group's active lanes, by lane.
using Lanes = std::map<unsigned, Value>;
using LaneFunction = std::function<Value(const Lanes&, const Thread&)>;

Statement across_lanes(const std::string& text, const Variable& target, const Expression& operand,
                       const LaneFunction& result) {
  return {text + "\n", [=](Active& active, Waiting&) {
            std::map<unsigned, Lanes> groups;
            for (const Thread* thread : active) {
              groups[thread->index / kSimdWidth][thread->index % kSimdWidth] =
                  operand.evaluate(*thread);
            }
            for (Thread* thread : active) {
              thread->variables[target.slot] =
                  target.type.wrap(result(groups[thread->index / kSimdWidth], *thread));
            }
          }};
}

Value combine(Collective kind, Type type, const Lanes& lanes, unsigned own_lane) {
  const Value first = lanes.begin()->second;
  const bool starts_at_zero = kind == Collective::sum || kind == Collective::bit_xor ||
                              kind == Collective::inclusive_sum ||
                              kind == Collective::exclusive_sum;
  Value result = starts_at_zero ? 0 : first;
  for (const auto& [lane, value] : lanes) {
    switch (kind) {
      case Collective::sum: result += value; break;
      case Collective::min: result = type.less(value, result) ? value : result; break;
      case Collective::max: result = type.less(result, value) ? value : result; break;
      case Collective::bit_and: result &= value; break;
      case Collective::bit_or: result |= value; break;
      case Collective::bit_xor: result ^= value; break;
      case Collective::inclusive_sum: result += lane <= own_lane ? value : 0; break;
      case Collective::exclusive_sum: result += lane < own_lane ? value : 0; break;
      default: break;
    }
  }
  return type.wrap(result);
}

Expression source_lane(Shuffle kind, const Expression& lane, const Expression& amount) {
  const Expression width = literal(kUint, kSimdWidth);
  const Expression below = binary(Operator::subtract, lane, amount);
  const Expression above = binary(Operator::add, lane, amount);
  switch (kind) {
    case Shuffle::butterfly: return binary(Operator::bit_xor, lane, amount);
    case Shuffle::up: return choose(compare(Relation::less, below, width), below, lane);
    case Shuffle::down: return choose(compare(Relation::less, above, width), above, lane);
    case Shuffle::rotate_up: return binary(Operator::remainder, below, width);
    case Shuffle::rotate_down: return binary(Operator::remainder, above, width);
    default: return amount;
  }
}

}  // namespace

Statement collective(const Variable& target, Collective kind, const Expression& operand) {
  static constexpr std::array kNames = {"sum",
                                        "min",
                                        "max",
                                        "and",
                                        "or",
                                        "xor",
                                        "prefix_inclusive_sum",
                                        "prefix_exclusive_sum",
                                        "broadcast_first"};
  const std::string name = kNames.at(static_cast<std::size_t>(kind));
  return across_lanes(target.name + " = simd_" + name + "(" + operand.text + ");", target, operand,
                      [kind, type = operand.type](const Lanes& lanes, const Thread& thread) {
                        return combine(kind, type, lanes, thread.index % kSimdWidth);
                      });
}

Statement vote(const Variable& target, Vote kind, const Expression& condition) {
  static constexpr std::array kCalls = {"(simd_vote::vote_t)simd_ballot(", "simd_any(",
                                        "simd_all("};
  return across_lanes(
      target.name + " = " + kCalls.at(static_cast<std::size_t>(kind)) + condition.text + ");",
      target, condition, [kind](const Lanes& lanes, const Thread&) -> Value {
        Value ayes = 0;
        Value noes = 0;
        for (const auto& [lane, value] : lanes) (value ? ayes : noes) |= Value{1} << lane;
        if (kind == Vote::ballot) return ayes;
        return kind == Vote::any ? ayes != 0 : noes == 0;
      });
}

Statement shuffle(const Variable& target, Shuffle kind, const Expression& operand,
                  const Expression& lane, const Expression& amount) {
  static constexpr std::array kSuffixes = {"",      "_xor",       "_up",
                                           "_down", "_rotate_up", "_rotate_down"};
  const Expression source = source_lane(kind, lane, amount);
  const std::string text = target.name + " = if_active(" + source.text + ", simd_shuffle" +
                           kSuffixes.at(static_cast<std::size_t>(kind)) + "(" + operand.text +
                           ", ushort(" + amount.text + ")));";
  return across_lanes(text, target, operand, [source](const Lanes& lanes, const Thread& thread) {
    const auto found = lanes.find(source.evaluate(thread));
    return found == lanes.end() ? 0 : found->second;
  });
}

}  // namespace ingot::test::random
