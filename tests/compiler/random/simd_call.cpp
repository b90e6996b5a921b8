#include "compiler/random/simd_call.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "compiler/random/expression_generator.hpp"

namespace ingot::test::random {
namespace {

/// The operands of a team's active lanes, by lane.
using Lanes = std::map<unsigned, Value>;
using LaneFunction = std::function<Value(const Lanes&, const Thread&)>;

Statement across_lanes(const std::string& text, const Variable& target, Team team,
                       const Expression& operand, const LaneFunction& result) {
  return {target.type.name + (" " + target.name) + " = " + text + ";\n",
          [=](Active& active, Waiting&) {
            std::map<unsigned, Lanes> groups;
            for (const Thread* thread : active) {
              groups[thread->index / team.width][thread->index % team.width] =
                  operand.evaluate(*thread);
            }
            for (Thread* thread : active) {
              thread->variables[target.slot] =
                  target.type.wrap(result(groups[thread->index / team.width], *thread));
            }
          }};
}

Value combine(Collective kind, Type type, const Lanes& lanes, unsigned own_lane) {
  const Value first = lanes.begin()->second;
  const bool starts_at_zero = kind == Collective::sum || kind == Collective::bit_xor ||
                              kind == Collective::inclusive_sum ||
                              kind == Collective::exclusive_sum;
  Value result = starts_at_zero ? 0 : kind == Collective::product ? 1 : first;
  for (const auto& [lane, value] : lanes) {
    switch (kind) {
      case Collective::sum: result += value; break;
      case Collective::product: result *= value; break;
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

LaneFunction read_lane(const Expression& source) {
  return [source](const Lanes& lanes, const Thread& thread) {
    const auto found = lanes.find(source.evaluate(thread));
    return found == lanes.end() ? 0 : found->second;
  };
}

/// The lane that is read, counted within the team.
Expression source_lane(const LaneRead& read) {
  const auto& [team, kind, own_lane, amount, guarded] = read;
  const Expression lane = modulo(own_lane, team.width);
  const Expression width = number(team.width);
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

std::string LaneRead::text(const std::string& operand) const {
  static constexpr std::array kSuffixes = {"",      "_xor",       "_up",
                                           "_down", "_rotate_up", "_rotate_down"};
  const std::string call = team.prefix + std::string("_shuffle") +
                           kSuffixes.at(static_cast<std::size_t>(kind)) + "(" + operand +
                           ", ushort(" + amount.text + "))";
  const Expression first = binary(Operator::bit_and, lane, number(kSimdWidth - team.width));
  return guarded ? "if_active(" + plus(first, source_lane(*this)).text + ", " + call + ")" : call;
}

LaneRead any_lane_read(Draft& draft, Team team) {
  Dice& dice = draft.dice;
  const auto kind = dice.enumerator<Shuffle>();
  const Expression amount =
      dice.chance(50)
          ? number(dice.pick({1, 1, 2, 3, 4, 8, 16, 31}) % team.width)
          : ExpressionGenerator(draft, kind != Shuffle::indexed).index_below(team.width);
  return {team, kind, draft.scope.lane.value, convert(kUint, amount),
          !draft.tries(Feature::inactive_lanes, 85)};
}

Statement collective(const Variable& target, Team team, Collective kind,
                     const Expression& operand) {
  static constexpr std::array kNames = {"_sum",
                                        "_min",
                                        "_max",
                                        "_prefix_inclusive_sum",
                                        "_prefix_exclusive_sum",
                                        "_broadcast_first",
                                        "_and",
                                        "_or",
                                        "_xor",
                                        "_product"};
  const std::string name = kNames.at(static_cast<std::size_t>(kind));
  return across_lanes(team.prefix + name + "(" + operand.text + ")", target, team, operand,
                      [=, type = operand.type](const Lanes& lanes, const Thread& thread) {
                        return combine(kind, type, lanes, thread.index % team.width);
                      });
}

Statement vote(const Variable& target, Team team, Vote kind, const Expression& condition) {
  static constexpr std::array kNames = {"_ballot(", "_any(", "_all("};
  const std::string prefix = team.prefix;
  const std::string cast = kind == Vote::ballot ? "(" + prefix + "_vote::vote_t)" : "";
  return across_lanes(
      cast + prefix + kNames.at(static_cast<std::size_t>(kind)) + condition.text + ")", target,
      team, condition, [kind](const Lanes& lanes, const Thread&) -> Value {
        Value ayes = 0;
        Value noes = 0;
        for (const auto& [lane, value] : lanes) (value ? ayes : noes) |= Value{1} << lane;
        if (kind == Vote::ballot) return ayes;
        return kind == Vote::any ? ayes != 0 : noes == 0;
      });
}

Statement shuffle(const Variable& target, const LaneRead& read, const Expression& operand) {
  return across_lanes(read.text(operand.text), target, read.team, operand,
                      read_lane(source_lane(read)));
}

Statement exchange(const Variable& target, const Expression& operand, const Expression& source) {
  return across_lanes(
      "exchange(mailboxes + 32 * simdgroup, lane, " + operand.text + ", " + source.text + ")",
      target, kSimdGroup, operand, read_lane(source));
}

}  // namespace ingot::test::random
