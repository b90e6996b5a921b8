#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "graph/dot.hpp"
#include "graph/plan.hpp"
#include "graph/script.hpp"
#include "ingot/compile.hpp"
#include "support/fail.hpp"

namespace ingot::detail {

class CompiledFunction::State {
 public:
  State(Stream stream, TracedFunction function, std::size_t inputs, std::size_t outputs,
        const CompileOptions& options)
      : stream_(std::move(stream)),
        function_(std::move(function)),
        inputs_(inputs),
        outputs_(outputs),
        options_(options) {}

  std::vector<Array> call(const Stream& stream, List<Array> inputs) {
    if (stream != stream_) {
      fail(ErrorKind::stream_mismatch, "the function was compiled for stream {}, not stream {}",
           stream_.id(), stream.id());
    }
    state_of(stream).timeline.check_is_not_inherited();
    if (tracer_of(stream) == nullptr) {
      return with_plan(inputs, [&](Plan& plan) { return plan.run(inputs); });
    }
    // Its work becomes part of the function that is being traced.
    check_inputs(inputs);
    return call_function(inputs);
  }

  template <class Action>
  std::invoke_result_t<Action, Plan&> with_plan(List<Array> inputs, const Action& action) {
    check_inputs(inputs);
    Key key;
    for (const Array& input : inputs) append_layout(key, input);
    const std::lock_guard lock(mutex_);
    auto found = plans_.find(key);
    if (found == plans_.end()) {
      auto plan = std::make_unique<Plan>(stream_, trace(inputs));
      if (plans_.size() == kMostPlans) {
        plans_.erase(std::ranges::min_element(
            plans_, {}, [](const auto& entry) { return entry.second.last_use; }));
      }
      found = plans_.emplace(std::move(key), Entry{std::move(plan)}).first;
    }
    found->second.last_use = ++uses_;
    return action(*found->second.plan);
  }

  [[nodiscard]] std::size_t trace_count() const { return traces_.load(); }

 private:
  using Key = std::vector<std::int64_t>;

  /// Inputs that keep growing must not make memory grow with them.
  static constexpr std::size_t kMostPlans = 128;

  struct Entry {
    std::unique_ptr<Plan> plan;
    std::uint64_t last_use = 0;
  };

  void check_inputs(List<Array> inputs) const {
    if (inputs_ != std::dynamic_extent && inputs.size() != inputs_) {
      fail(ErrorKind::arity, "the compiled function takes {} inputs, but {} were given", inputs_,
           inputs.size());
    }
    check_devices("a compiled function", stream_, inputs);
  }

  std::vector<Array> call_function(List<Array> inputs) {
    const std::lock_guard lock(mutex_);
    std::vector<Array> outputs = function_(stream_, inputs);
    if (outputs_ != std::dynamic_extent && outputs.size() != outputs_) {
      fail(ErrorKind::arity, "the compiled function has {} outputs, but returned {}", outputs_,
           outputs.size());
    }
    return outputs;
  }

  std::unique_ptr<Trace> trace(List<Array> examples) {
    auto trace = std::make_unique<Trace>(state_of(stream_).device, examples);
    const RecordingScope recording(state_of(stream_), trace.get());
    Key types;
    for (const Array& input : examples) {
      types.insert(types.end(), {static_cast<std::int64_t>(input.dtype()),
                                 static_cast<std::int64_t>(input.rank())});
    }
    if (const auto script = scripts_.find(types); script != scripts_.end()) {
      trace->finish(script->second.perform(stream_, *trace));
      return trace;
    }
    ++traces_;
    if (options_.shapeless) trace->actions.emplace();
    trace->finish(call_function(trace->inputs));
    if (options_.shapeless) scripts_.emplace(std::move(types), Script(*trace));
    return trace;
  }

  const Stream stream_;
  TracedFunction function_;
  const std::size_t inputs_;
  const std::size_t outputs_;
  const CompileOptions options_;

  std::recursive_mutex mutex_;
  std::map<Key, Script> scripts_;
  std::map<Key, Entry> plans_;
  std::uint64_t uses_ = 0;
  std::atomic<std::size_t> traces_ = 0;
};

CompiledFunction::CompiledFunction(const Stream& stream, TracedFunction function,
                                   std::size_t inputs, std::size_t outputs,
                                   const CompileOptions& options)
    : state_(std::make_shared<State>(stream, std::move(function), inputs, outputs, options)) {}

std::vector<Array> CompiledFunction::call(const Stream& stream, List<Array> inputs) const {
  return state_->call(stream, inputs);
}

GraphInfo CompiledFunction::info(List<Array> inputs) const {
  return state_->with_plan(inputs, [](const Plan& plan) { return plan.info(); });
}

std::string CompiledFunction::dot(List<Array> inputs) const {
  return state_->with_plan(inputs, [](const Plan& plan) { return to_dot(plan.trace()); });
}

std::size_t CompiledFunction::trace_count() const { return state_->trace_count(); }

}  // namespace ingot::detail
