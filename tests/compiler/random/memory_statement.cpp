#include "compiler/random/memory_statement.hpp"

namespace ingot::test::random {
namespace {

const Member& word_of(const View& view) { return view.element.members.front(); }

std::string atomic_call(const std::string& name, const View& view, const Expression& index,
                        const std::string& operand) {
  return "atomic_" + name + "_explicit(&" + view.name + "[" + index.text + "], " +
         (operand.empty() ? "" : operand + ", ") + "memory_order_relaxed)";
}

std::string atomic_name(Operator operation) {
  switch (operation) {
    case Operator::add: return "add";
    case Operator::subtract: return "sub";
    case Operator::bit_and: return "and";
    case Operator::bit_or: return "or";
    case Operator::bit_xor: return "xor";
    case Operator::min: return "min";
    default: return "max";
  }
}

constexpr unsigned kTile = 8;

/// The row of a lane's two elements of a tile, and the column of the first.
std::pair<unsigned, unsigned> place_in_tile(const Thread& thread) {
  const auto bit = [&](unsigned index) { return thread.index >> index & 1; };
  return {4 * bit(4) + 2 * bit(2) + bit(1), 4 * bit(3) + 2 * bit(0)};
}

Expression product_element(const View& factors, const Factor& left, const Factor& right,
                           const Expression& count, unsigned which) {
  const auto evaluate = [=](const Thread& thread) {
    const auto read = [&](const Factor& factor, Value step, Value row, Value column) {
      if (factor.transposed) std::swap(row, column);
      const Value first = factor.first.evaluate(thread) + kTile * step;
      return factors.read(thread, first + row * factor.pitch.evaluate(thread) + column,
                          word_of(factors));
    };
    const auto [row, column] = place_in_tile(thread);
    Value sum = 0;
    for (Value step = count.evaluate(thread); step-- > 0;) {
      for (unsigned k = 0; k < kTile; ++k) {
        sum += read(left, step, row, k) * read(right, step, k, column + which);
      }
    }
    return sum;
  };
  return {kFloat, "sum.thread_elements()[" + std::to_string(which) + "]", evaluate};
}

}  // namespace

Statement atomic_update(const Counters& counters, const Expression& index,
                        const Expression& value) {
  const auto& [view, operation] = counters;
  const Member& word = word_of(view);
  Expression operand = convert(word.type, value);
  // Sums stay exact, and products odd.
  if (word.type.is_real()) operand = convert(word.type, modulo(value, 2));
  if (operation == Operator::multiply) operand = binary(Operator::bit_or, operand, number(1));
  const Expression old = load(view, index, word);
  const std::string name = (word.type.bits == 64 ? "" : "fetch_") + atomic_name(operation);
  const std::string text = operation == Operator::multiply
                               ? "atomic_multiply(&" + old.text + ", " + operand.text + ")"
                               : atomic_call(name, view, index, operand.text);
  return {text + ";\n", store(view, index, word, binary(operation, old, operand)).execute};
}

Expression atomic_load(const View& view, const Expression& index) {
  Expression value = load(view, index, word_of(view));
  value.text = atomic_call("load", view, index, "");
  return value;
}

Statement atomic_store(const View& view, const Expression& index, const Expression& value) {
  const Expression word = convert(word_of(view).type, value);
  return {atomic_call("store", view, index, word.text) + ";\n",
          store(view, index, word_of(view), word).execute};
}

Statement atomic_exchange(const Variable& variable, const View& view, const Expression& index) {
  const Expression given = convert(kUint, value_of(variable));
  Expression old = load(view, index, word_of(view));
  old.text = atomic_call("exchange", view, index, given.text);
  const Expression taken = convert(variable.type, old);
  return for_each_thread(variable.name + " = " + taken.text + ";", [=](Thread& thread) {
    const Value result = taken.evaluate(thread);
    view.write(thread, index.evaluate(thread), word_of(view), given.evaluate(thread));
    thread.variables[variable.slot] = result;
  });
}

Statement draw_ticket(const View& view, const Expression& pair) {
  const Expression next = times(convert(kUint, pair), number(2));
  const std::string ticket = atomic_call("fetch_add", view, next, "1u");
  const std::string text =
      atomic_call("fetch_add", view, plus(next, number(1)), "square(" + ticket + ")");
  return for_each_thread(text + ";", [=](Thread& thread) {
    const Value at = next.evaluate(thread);
    const Member& word = word_of(view);
    const Value drawn = view.read(thread, at, word);
    view.write(thread, at, word, drawn + 1);
    view.write(thread, at + 1, word, view.read(thread, at + 1, word) + drawn * drawn);
  });
}

Statement multiply_tiles(const Variable& target, const Tiles& tiles, const Factor& left,
                         const Factor& right, const Expression& count) {
  const auto load_tile = [&](const std::string& name, const Factor& factor) {
    return verbatim("simdgroup_load(" + name + ", " + address_of(tiles.factors, factor.first).text +
                    " + 8 * step, " + factor.pitch.text + ", 0, " +
                    (factor.transposed ? "true" : "false") + ");");
  };
  const Expression first = product_element(tiles.factors, left, right, count, 0);
  const Expression second = product_element(tiles.factors, left, right, count, 1);
  const Expression start = times(tiles.simdgroup, number(kTile * kTile));
  const auto store_pair = [=, view = tiles.products](const Thread& thread) {
    const auto [row, column] = place_in_tile(thread);
    const Value at = start.evaluate(thread) + row * kTile + column;
    view.write(thread, at, word_of(view), first.evaluate(thread));
    view.write(thread, at + 1, word_of(view), second.evaluate(thread));
  };
  return scoped(sequence(
      {verbatim("simdgroup_float8x8 sum(0);"),
       verbatim("for (uint step = 0; step < " + count.text + "; ++step)"),
       scoped(sequence({verbatim("simdgroup_" + tiles.factors.element.name + "8x8 a, b;"),
                        load_tile("a", left), load_tile("b", right),
                        verbatim("simdgroup_multiply_accumulate(sum, a, b, sum);")})),
       for_each_thread("simdgroup_store(sum, " + address_of(tiles.products, start).text + ");",
                       store_pair),
       mix_into(target, mix(first, second))}));
}

}  // namespace ingot::test::random
