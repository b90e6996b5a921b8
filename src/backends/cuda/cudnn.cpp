#include "backends/cuda/cudnn.hpp"

#include <limits>
#include <utility>

#include "backends/cuda/cudnn_graph.hpp"
#include "ingot/error.hpp"

namespace ingot::backend::cuda {
namespace {

using cudnn::DataType;
using cudnn::Graph;
using cudnn::Pointwise;
using cudnn::Reduction;
using cudnn::Tensor;

/// Lengths that keep changing must not make the cache grow for ever.
constexpr std::size_t kMostPlans = 256;

// The fused engines recognize attention by exactly these patterns, so equivalent ones will not do.

Tensor hide_later_keys(Graph& graph, const Tensor& scores) {
  const auto queries = static_cast<std::int32_t>(scores.lengths[2]);
  const auto keys = static_cast<std::int32_t>(scores.lengths[3]);
  Tensor row = graph.apply(Pointwise::index, {scores}, DataType::int32, 2);
  const Tensor column = graph.apply(Pointwise::index, {scores}, DataType::int32, 3);
  if (queries != keys) {
    row = graph.apply(Pointwise::add, {row, graph.constant(keys)}, DataType::int32);
    row = graph.apply(Pointwise::subtract, {row, graph.constant(queries)}, DataType::int32);
  }
  const Tensor is_seen = graph.apply(Pointwise::greater_equal, {row, column}, DataType::boolean);
  const Tensor hidden = graph.constant(-std::numeric_limits<float>::infinity());
  return graph.apply(Pointwise::select, {scores, hidden, is_seen});
}

Tensor softmax(Graph& graph, const Tensor& scores, DataType type) {
  const Tensor top = graph.reduce(Reduction::max, scores);
  const Tensor weights =
      graph.apply(Pointwise::exp, {graph.apply(Pointwise::subtract, {scores, top})});
  const Tensor total = graph.reduce(Reduction::sum, weights);
  // Nothing reads this log-sum-exp, but a graph without it is declined or faults when it runs.
  graph.apply(Pointwise::add, {top, graph.apply(Pointwise::log, {total})});
  return graph.apply(Pointwise::divide, {weights, total}, type);
}

std::shared_ptr<const Routine> plan_attention(std::shared_ptr<cudnn::Session> session,
                                              AttentionProblem problem) try {
  const DataType type = problem.dtype == DType::float16 ? DataType::float16 : DataType::bfloat16;
  std::swap(problem.k.lengths[2], problem.k.lengths[3]);
  std::swap(problem.k.strides[2], problem.k.strides[3]);
  Graph graph(std::move(session));
  const Tensor q = graph.operand(type, problem.q.lengths, problem.q.strides);
  const Tensor k = graph.operand(type, problem.k.lengths, problem.k.strides);
  const Tensor v = graph.operand(type, problem.v.lengths, problem.v.strides);
  const Tensor result = graph.operand(type, problem.result.lengths, problem.result.strides);

  Tensor scores =
      graph.temporary(DataType::float32, {q.lengths[0], q.lengths[1], q.lengths[2], k.lengths[3]});
  graph.matmul(q, k, scores);
  scores = graph.apply(Pointwise::multiply, {scores, graph.constant(problem.scale)});
  if (problem.causal) scores = hide_later_keys(graph, scores);
  graph.matmul(softmax(graph, scores, type), v, result);
  return graph.plan();
} catch (const Error&) {
  return nullptr;
}

}  // namespace

std::shared_ptr<const Routine> Cudnn::plan(Context context, const AttentionProblem& problem) {
  const bool has_blind_queries = problem.causal && problem.q.lengths[2] > problem.k.lengths[2];
  if (problem.dtype == DType::float32 || has_blind_queries) return nullptr;
  const std::lock_guard lock(mutex_);
  if (const auto found = plans_.find(problem); found != plans_.end()) return found->second;
  const RelaxedScope scope(context);
  const VendorCall call;
  if (!session_) session_ = cudnn::open_session(context);
  if (*session_ == nullptr) return nullptr;
  if (plans_.size() == kMostPlans) plans_.clear();
  return plans_[problem] = plan_attention(*session_, problem);
}

}  // namespace ingot::backend::cuda
