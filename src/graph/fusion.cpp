#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "graph/passes.hpp"

namespace ingot::detail {
namespace {

/// Within Metal's buffer slots and the bytes of one, and quick to compile.
constexpr std::size_t kMostArrays = 28;
constexpr std::size_t kMostNodes = 192;

using Supplier = std::function<std::optional<std::uint16_t>(const Array& input)>;

/// Appends `consumer` to `merged`. `supply` names the node of `merged` that stands for an input.
void append(Expression& merged, const Expression& consumer, const Supplier& supply) {
  std::vector<std::uint16_t> renamed;
  for (Node node : consumer.nodes) {
    if (node.kind == Node::Kind::input) {
      const Array& input = consumer.inputs[node.operands[0]];
      const std::optional<std::uint16_t> supplied = supply(input);
      renamed.push_back(supplied ? *supplied : merged.add_input(input));
    } else if (node.kind == Node::Kind::constant) {
      renamed.push_back(merged.add_constant(consumer.constants[node.operands[0]], node.dtype));
    } else {
      for (std::size_t i = 0; i < node.arity; ++i) node.operands[i] = renamed[node.operands[i]];
      renamed.push_back(merged.add(node));
    }
  }
  for (const auto& [array, node] : consumer.outputs)
    merged.outputs.push_back({array, renamed[node]});
}

std::optional<std::uint16_t> node_stored_in(const Expression& producer, const Array& view) {
  for (const auto& [array, node] : producer.outputs) {
    if (is_same_view(array, view)) return node;
  }
  return std::nullopt;
}

/// Whether it gives one value to a whole buffer, which any view of that dtype then reads.
bool is_uniform_fill(const Expression& producer) {
  const Array& filled = producer.outputs.front().array;
  return producer.inputs.empty() && producer.outputs.size() == 1 && filled.is_contiguous() &&
         filled.size() * size_of(filled.dtype()) == filled.buffer().size();
}

bool is_small_enough(const Expression& expression) {
  return expression.inputs.size() + expression.outputs.size() <= kMostArrays &&
         expression.nodes.size() <= kMostNodes;
}

/// Goes through the steps in order. A producer moves down to its consumer if no step between them
/// would notice.
class Fusion {
 public:
  explicit Fusion(Trace& trace)
      : trace_(trace), absorbed_(trace.steps.size()), histories_(trace.storage_count()) {
    for (std::size_t index = 0; index < trace.steps.size(); ++index) {
      for_each_operand(trace.steps[index],
                       [&](const Storage* storage, Effect) { history(storage).final_use = index; });
    }
    for (const Array& output : trace.outputs) history(storage_of(output)).final_use = kForever;
  }

  void run() {
    for (std::size_t index = 0; index < trace_.steps.size(); ++index) {
      while (absorb_a_producer(index)) {
      }
      for_each_operand(trace_.steps[index], [&](const Storage* storage, Effect effect) {
        (effect == Effect::write ? history(storage).write : history(storage).read) = index;
      });
    }
    trace_.remove_steps(absorbed_);
  }

 private:
  static constexpr std::size_t kForever = std::numeric_limits<std::size_t>::max();

  struct History {
    std::optional<std::size_t> read;  ///< The latest so far.
    std::optional<std::size_t> write;
    std::size_t final_use = 0;
  };

  /// Inputs and captured arrays may be one memory, so they share a history.
  History& history(const Storage* storage) {
    return trace_.is_intermediate(storage) ? histories_[trace_.number_of(storage)] : outside_;
  }
  History& history(const Array& array) { return history(storage_of(array)); }

  bool absorb_a_producer(std::size_t index) {
    auto* consumer = std::get_if<Expression>(&trace_.steps[index].work);
    if (consumer == nullptr) return false;
    for (const Array& input : consumer->inputs) {
      const std::optional<std::size_t> from = history(input).write;
      if (!trace_.is_intermediate(storage_of(input)) || !from || absorbed_[*from]) continue;
      const auto* producer = std::get_if<Expression>(&trace_.steps[*from].work);
      if (producer == nullptr) continue;
      const bool repeats =
          is_uniform_fill(*producer) && producer->outputs.front().array.dtype() == input.dtype();
      if (!repeats && !can_move(*from, index)) continue;
      Expression merged = repeats ? with_fill(*producer, *consumer, input)
                                  : with_producer(*producer, *consumer, index);
      if (!is_small_enough(merged)) continue;
      *consumer = std::move(merged);
      if (!repeats) {
        absorbed_[*from] = true;
        trace_.steps[index].label = trace_.steps[*from].label + ", " + trace_.steps[index].label;
      }
      return true;
    }
    return false;
  }

  bool can_move(std::size_t from, std::size_t to) {
    const auto& producer = std::get<Expression>(trace_.steps[from].work);
    const auto& consumer = std::get<Expression>(trace_.steps[to].work);
    if (producer.shape() != consumer.shape()) return false;
    const auto is_written_by_consumer = [&](const Array& array) {
      return std::ranges::any_of(consumer.outputs, [&](const Expression::Output& output) {
        return &history(output.array) == &history(array);
      });
    };
    for (const Array& input : producer.inputs) {
      if (history(input).write > from || is_written_by_consumer(input)) return false;
    }
    for (const auto& [output, node] : producer.outputs) {
      const History& past = history(output);
      if (!trace_.is_intermediate(storage_of(output)) || past.write != from || past.read > from ||
          is_written_by_consumer(output)) {
        return false;
      }
      for (const Array& input : consumer.inputs) {
        if (input.buffer() == output.buffer() && !is_same_view(input, output)) return false;
      }
    }
    return true;
  }

  Expression with_producer(const Expression& producer, const Expression& consumer,
                           std::size_t index) {
    Expression merged = producer;
    std::erase_if(merged.outputs, [&](const Expression::Output& output) {
      return history(output.array).final_use <= index;
    });
    append(merged, consumer, [&](const Array& input) { return node_stored_in(producer, input); });
    return merged;
  }

  static Expression with_fill(const Expression& fill, const Expression& consumer,
                              const Array& view) {
    Expression merged = fill;
    merged.outputs.clear();
    append(merged, consumer, [&](const Array& input) {
      return is_same_view(input, view) ? std::optional(fill.outputs.front().node) : std::nullopt;
    });
    return merged;
  }

  Trace& trace_;
  std::vector<bool> absorbed_;
  std::vector<History> histories_;
  History outside_;
};

}  // namespace

void fuse_expressions(Trace& trace) { Fusion(trace).run(); }

}  // namespace ingot::detail
