// The random statements that hold no others.
#include <algorithm>
#include <utility>

#include "compiler/random/memory_statement.hpp"
#include "compiler/random/misaligned_access.hpp"
#include "compiler/random/simd_call.hpp"
#include "compiler/random/statement_generator.hpp"
#include "compiler/random/store_generator.hpp"

namespace ingot::test::random {

Statement StatementGenerator::barrier() {
  return verbatim("threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);");
}

Statement StatementGenerator::simple_statement(const Context& context) {
  const auto makers = feature_statements(context);
  if (!makers.empty() && dice_.chance(std::min<unsigned>(20 + 8 * makers.size(), 55))) {
    return dice_.pick(makers)();
  }
  if (context.converged && scope_.tiles && dice_.chance(25)) return tile_product();
  if (context.simd_calls && dice_.chance(35)) return simd_call(context);
  if (draft_.tries(Feature::atomics, 25)) return atomic();
  if (!scope_.pointers.empty() && dice_.chance(15)) return aim(dice_.pick(scope_.pointers));
  if (!scope_.private_arrays.empty() && dice_.chance(20)) {
    const View view = dice_.pick(scope_.private_arrays);
    return any_store(draft_, view, expressions(dice_.chance(30)).index_below(view.length));
  }
  const unsigned roll = dice_.below(100);
  if (roll < 30) return write_region(dice_.pick(scope_.regions));
  return roll < 45 ? read_neighbours(dice_.pick(scope_.inputs)) : assignment(context);
}

Statement StatementGenerator::assignment(const Context& context) {
  const unsigned roll = dice_.below(100);
  if (roll < 15 && context.converged) {
    const Variable uniform = dice_.pick(scope_.uniform_variables);
    return assign(uniform, expressions(true).value());
  }
  // Patterns and uniform values that meet at joins are what the analysis of lanes must get right.
  if (roll < 35) {
    return assign(scope_.index_variable,
                  expressions(dice_.chance(20)).index_below(Scope::kIndexLimit));
  }
  if (roll >= 88) return assign(scope_.flag, expressions(dice_.chance(30)).condition());
  const Variable target = dice_.pick(scope_.variables);
  if (roll < 43) return assign(target, expressions().pattern().value);
  if (roll < 53) return assign(target, expressions(true).value(1));
  const Expression wrapping = convert(target.type.bits == 64 ? kUlong : kUint, value_of(target));
  return assign(target, plus(wrapping, expressions().value()));
}

Statement StatementGenerator::aim(const Pointer& pointer) {
  return assign(variable_of(pointer.view), any_address(draft_, pointer));
}

Statement StatementGenerator::write_region(const Region& region) {
  if (region.view.element.members.size() > 1 || dice_.chance(70)) {
    return any_store(draft_, region.view, expressions().owned_index(region));
  }
  // Accesses to neighbours are merged, unless one that overlaps them comes between.
  std::vector<Statement> stores;
  const Member& member = region.view.element.members.front();
  const unsigned first = dice_.below(region.slots);
  for (unsigned slot = first; slot < first + region.slots; ++slot) {
    const Expression value = dice_.chance(40)
                                 ? load(region.view, expressions().owned_index(region), member)
                                 : expressions().value(0);
    stores.push_back(
        store(region.view, region.index_of(number(slot % region.slots)), member, value));
  }
  return sequence(std::move(stores));
}

Statement StatementGenerator::read_neighbours(const View& view) {
  const Variable target = dice_.pick(scope_.variables);
  if (view.element.members.size() > 1) {
    return load_element(target, view, expressions().index_below(view.length));
  }
  const unsigned count = std::min(dice_.pick({1U, 2U, 3U, 4U, 8U}), view.length);
  const Expression row = expressions().index_below(view.length / count);
  const Expression first = times(row, number(count));
  Expression digest = value_of(target);
  for (unsigned i = 0; i < count; ++i) {
    digest = mix(digest, load(view, plus(first, number(i)), view.element.members.front()));
  }
  return assign(target, digest);
}

Statement StatementGenerator::write_shared() {
  const View view = expressions(true).readable(scope_.shared_arrays);
  const std::vector<View> hidden = std::exchange(scope_.shared_arrays, {});
  const Expression& own = scope_.thread_index.value;
  Statement writing;
  if (dice_.chance(20)) {
    const Expression chosen = expressions(true).index_below(scope_.thread_index.highest + 1);
    const Expression index = expressions(true).index_below(view.length);
    writing = holds_vectors(view) && draft_.uses(Feature::misaligned_vectors)
                  ? store_misaligned(draft_, view)
                  : any_store(draft_, view, index);
    writing = branch(compare(Relation::equal, own, chosen), writing, sequence({}));
  } else {
    const Expression index =
        dice_.pick<Expression>({own, binary(Operator::subtract, number(view.length - 1), own),
                                modulo(plus(own, scope_.parameters.front().value), view.length)});
    writing = any_store(draft_, view, index);
    if (dice_.chance(40)) writing = branch(expressions().condition(), writing, sequence({}));
  }
  scope_.shared_arrays = hidden;
  return sequence({barrier(), writing, barrier()});
}

Statement StatementGenerator::read_shared_counter() {
  const Variable target = dice_.pick(scope_.variables);
  const Expression index = expressions().index_below(scope_.shared_counters->length);
  return sequence(
      {barrier(), mix_into(target, atomic_load(*scope_.shared_counters, index)), barrier()});
}

Statement StatementGenerator::atomic() {
  const unsigned roll = dice_.below(100);
  if (roll < 12) {
    return atomic_exchange(dice_.pick(scope_.variables), *scope_.own_atomics, scope_.thread_id);
  }
  ExpressionGenerator indices = expressions(dice_.chance(50));
  if (roll < 24)
    return draw_ticket(*scope_.tickets, indices.index_below(scope_.tickets->length / 2));
  const Counters counters = dice_.pick(scope_.counters);
  const Expression index = indices.index_below(counters.view.length);
  return atomic_update(counters, index, expressions(dice_.chance(30)).value(1));
}

Statement StatementGenerator::simd_call(const Context& context) {
  const Variable result = draft_.new_variable("s", kUlong);
  const Team team = dice_.chance(85) ? kSimdGroup : kQuad;
  const Type type = dice_.pick(scope_.types);
  Expression operand = convert(type, expressions(dice_.chance(15)).value(1));
  Statement call;
  const unsigned roll = dice_.below(100);
  if (roll < 45) {
    const auto kind = dice_.enumerator<Collective>();
    if (kind >= Collective::bit_and || type.bits == 64) operand = convert(kUint, operand);
    if (kind == Collective::product) operand = binary(Operator::bit_or, operand, number(1));
    // Small enough that a sum neither overflows nor rounds.
    if (operand.type.is_signed) operand = binary(Operator::shift_right, operand, number(5));
    if (operand.type.is_real()) operand = convert(type, modulo(operand, 8));
    call = collective(result, team, kind, operand);
  } else if (roll < 62) {
    const auto kind = dice_.enumerator<Vote>();
    call = vote(result, team, kind, expressions().condition());
  } else if (roll < 70 && context.converged) {
    call = exchange(result, convert(kUint, operand), expressions().index_below(kSimdWidth));
  } else {
    call = shuffle(result, any_lane_read(draft_, team), operand);
  }
  const Variable target = dice_.pick(scope_.variables);
  const Expression mixed = plus(value_of(result), value_of(target));
  return sequence({call, assign(target, dice_.chance(70) ? mixed : value_of(result))});
}

Statement StatementGenerator::tile_product() {
  const auto factor = [&]() -> Factor {
    const Expression shared = convert(kUint, expressions(true).index_below(Scope::kIndexLimit));
    const Expression first = dice_.chance(50) ? plus(shared, scope_.tiles->simdgroup) : shared;
    const Expression pitch =
        dice_.pick<Expression>({number(8), number(36), scope_.parameters.back().value});
    return {first, pitch, dice_.chance(30)};
  };
  const Variable target = dice_.pick(scope_.variables);
  const Factor left = factor();
  const Factor right = factor();
  const Expression count =
      dice_.chance(50) ? number(dice_.between(1, 3)) : modulo(expressions(true).value(0), 4);
  return multiply_tiles(target, *scope_.tiles, left, right, count);
}

}  // namespace ingot::test::random
