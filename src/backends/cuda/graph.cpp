#include "backends/cuda/graph.hpp"

#include "backends/cuda/queue.hpp"

namespace ingot::backend::cuda {
namespace {

class RecordedGraph final : public Recording {
 public:
  RecordedGraph(Context context, ExecutableHandle executable)
      : context_(context), executable_(executable) {}

  /// The driver frees it only once its launches have finished.
  ~RecordedGraph() override {
    const RelaxedScope scope(context_);
    driver().executable_destroy(executable_);
  }

  void replay(Queue& queue) const override {
    const ContextScope scope(context_);
    check(driver().executable_launch(executable_, stream_for_work(queue)), "launch a graph");
    recent_kernels(queue).note("a compiled function");
  }

 private:
  Context context_;
  ExecutableHandle executable_;
};

}  // namespace

std::unique_ptr<Recording> record_graph(Context context, const Queue& player,
                                        const std::function<void(Queue&)>& work) {
  const RelaxedScope scope(context);
  // A stream of its own, and the relaxed mode, leave other threads free to call the driver.
  const std::unique_ptr<Queue> queue = make_graph_queue(context, player);
  const auto stream = reinterpret_cast<StreamHandle>(queue->native_handle());
  check(driver().capture_begin(stream, CaptureMode::relaxed), "record a graph");
  GraphHandle graph = nullptr;
  try {
    work(*queue);
  } catch (...) {
    if (driver().capture_end(stream, &graph) == Result::success) {
      driver().graph_destroy(graph);
    }
    throw;
  }
  check(driver().capture_end(stream, &graph), "record a graph");
  ExecutableHandle executable = nullptr;
  const Result result = driver().graph_instantiate(&executable, graph, 0);
  driver().graph_destroy(graph);
  check(result, "prepare a graph");
  return std::make_unique<RecordedGraph>(context, executable);
}

}  // namespace ingot::backend::cuda
