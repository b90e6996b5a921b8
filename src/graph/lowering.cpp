#include <utility>

#include "graph/passes.hpp"
#include "ops/elementwise/launch.hpp"

namespace ingot::detail {

void lower_expressions(Trace& trace, const Stream& stream) {
  const RecordingScope recording(state_of(stream), &trace);
  std::vector<TracedStep> steps = std::exchange(trace.steps, {});
  trace.steps.reserve(steps.size());
  for (TracedStep& step : steps) {
    if (const auto* expression = std::get_if<Expression>(&step.work)) {
      const OperationScope operation(trace, step.label);
      launch(stream, *expression);
    } else {
      trace.steps.push_back(std::move(step));
    }
  }
}

}  // namespace ingot::detail
