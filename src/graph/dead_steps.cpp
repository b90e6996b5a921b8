#include <algorithm>
#include <unordered_set>
#include <utility>

#include "graph/passes.hpp"

namespace ingot::detail {

void remove_dead_steps(Trace& trace) {
  std::unordered_set<const Storage*> needed(trace.steps.size());
  for (const Array& output : trace.outputs) needed.insert(storage_of(output));
  std::vector<TracedStep> live;
  live.reserve(trace.steps.size());
  for (auto step = trace.steps.rbegin(); step != trace.steps.rend(); ++step) {
    const std::vector<Operand> operands = operands_of(*step);
    bool writes = false;
    bool matters = false;
    for (const auto& [storage, offset, effect] : operands) {
      if (effect != Effect::write) continue;
      writes = true;
      matters = matters || !trace.is_intermediate(storage) || needed.contains(storage);
    }
    // A kernel that writes nothing is there to print.
    if (writes && !matters) continue;
    for (const Operand& operand : operands) needed.insert(operand.storage);
    live.push_back(std::move(*step));
  }
  std::ranges::reverse(live);
  trace.steps = std::move(live);
}

}  // namespace ingot::detail
