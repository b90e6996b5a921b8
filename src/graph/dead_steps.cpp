#include <vector>

#include "graph/passes.hpp"

namespace ingot::detail {

void remove_dead_steps(Trace& trace) {
  std::vector<bool> needed(trace.storage_count());
  const auto need = [&](const Storage* storage, Effect) {
    needed[trace.number_of(storage)] = true;
  };
  for (const Array& output : trace.outputs) need(storage_of(output), Effect::read);
  std::vector<bool> dead(trace.steps.size());
  for (std::size_t index = trace.steps.size(); index-- > 0;) {
    bool writes = false;
    bool matters = false;
    for_each_operand(trace.steps[index], [&](const Storage* storage, Effect effect) {
      if (effect != Effect::write) return;
      writes = true;
      matters = matters || !trace.is_intermediate(storage) || needed[trace.number_of(storage)];
    });
    // A kernel that writes nothing is there to print.
    dead[index] = writes && !matters;
    if (!dead[index]) for_each_operand(trace.steps[index], need);
  }
  trace.remove_steps(dead);
}

}  // namespace ingot::detail
