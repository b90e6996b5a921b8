#include <algorithm>
#include <span>
#include <utility>

#include "graph/passes.hpp"
#include "ops/neighbours.hpp"

namespace ingot::detail {
namespace {

template <class Kind>
const Kind* meaning_of(const TracedStep& step) {
  return std::get_if<Kind>(step.meaning.get());
}

/// Whether one kernel can do the work of these adjacent steps. Its threadgroups have no order, so
/// what a step writes may be used only once more: by the next, if it is `handed` over in the
/// kernel.
bool are_independent(const Trace& trace, std::span<const TracedStep> steps,
                     std::initializer_list<const Storage*> handed) {
  bool independent = true;
  for (const TracedStep& writer : steps) {
    for_each_operand(writer, [&](const Storage* written, Effect effect) {
      if (effect != Effect::write) return;
      independent &= trace.is_intermediate(written);
      for (const TracedStep& other : steps) {
        if (&other == &writer) continue;
        for_each_operand(other, [&](const Storage* used, Effect use) {
          independent &= used != written || (&other == &writer + 1 && use == Effect::read &&
                                             std::ranges::count(handed, written) != 0);
        });
      }
    });
  }
  return independent;
}

std::size_t uses_of(const TracedStep& step, const Array& array) {
  std::size_t uses = 0;
  for_each_operand(step, [&](const Storage* used, Effect) { uses += used == storage_of(array); });
  return uses;
}

}  // namespace

void merge_neighbours(Trace& trace, const Stream& stream) {
  const RecordingScope recording(state_of(stream), &trace);
  std::vector<TracedStep> steps = std::exchange(trace.steps, {});
  trace.steps.reserve(steps.size());
  std::size_t done = 0;
  const auto keep_until = [&](std::size_t end) {
    for (; done < end; ++done) trace.steps.push_back(std::move(steps[done]));
  };

  for (std::size_t index = 0; index < steps.size(); ++index) {
    const auto* product = meaning_of<RowProduct>(steps[index]);
    if (product == nullptr) continue;
    std::size_t first = index, end = index + 1;
    const auto can_span = [&](std::size_t from, std::size_t to) {
      return are_independent(trace, std::span(steps).subspan(from, to - from),
                             {storage_of(product->x), storage_of(product->result)});
    };
    Neighbours neighbours(*product);
    if (index > done && uses_of(steps[index], product->x) == 1 && can_span(index - 1, end)) {
      const auto* norm = meaning_of<RowNorm>(steps[index - 1]);
      if (norm != nullptr && neighbours.precede_by(*norm)) --first;
    }
    if (end < steps.size() && can_span(first, end + 1)) {
      const auto* rotation = meaning_of<RowRotation>(steps[end]);
      const auto* expression = std::get_if<Expression>(&steps[end].work);
      if (rotation ? neighbours.follow_by(*rotation)
                   : expression && neighbours.follow_by(*expression)) {
        ++end;
      }
    }
    if (end - first == 1) continue;

    keep_until(first);
    std::string label = steps[first].label;
    for (std::size_t next = first + 1; next < end; ++next) label += ", " + steps[next].label;
    const OperationScope operation(trace, label);
    product->launch_with(stream, neighbours);
    done = end;
  }
  keep_until(steps.size());
}

}  // namespace ingot::detail
