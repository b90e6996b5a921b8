// Hands long attention to the device's library.
#include <algorithm>
#include <array>

#include "backends/attention.hpp"
#include "backends/routine.hpp"
#include "ops/attention/attention.hpp"
#include "ops/walk.hpp"
#include "runtime/command.hpp"
#include "support/access.hpp"

namespace ingot::detail {
namespace {

using backend::AttentionProblem;

/// A library compiles a plan for each new length, which only long sequences repay.
constexpr std::int64_t kFewestQueries = 256;
constexpr double kFewestProducts = 0x1p32;

bool has_plain_layout(const Array& array) {
  for (std::size_t axis = 0; axis < array.rank(); ++axis) {
    if (array.shape()[axis] > 1 && array.strides()[axis] <= 0) return false;
  }
  return has_aligned_rows(array);
}

/// An axis of length 1 may have any stride, so it gets one that a library accepts.
AttentionProblem::Tensor tensor_of(const Array& array) {
  AttentionProblem::Tensor tensor{};
  std::int64_t extent = 1;
  for (std::size_t axis = array.rank(); axis-- > 0;) {
    const std::int64_t length = tensor.lengths.at(axis) = array.shape()[axis];
    const std::int64_t stride = tensor.strides.at(axis) =
        length == 1 ? extent : array.strides()[axis];
    extent = std::max(extent, length * stride);
  }
  return tensor;
}

Operand operand_of(const Array& array, Effect effect) {
  return {&state_of(array.buffer()), array.byte_offset(), effect};
}

}  // namespace

bool submit_to_vendor(const Stream& stream, const Attention& a, const Array& result) {
  const double products =
      static_cast<double>(a.q.size() + result.size()) * static_cast<double>(a.k.shape()[2]);
  if (a.mask || a.sinks || a.key_length || a.q.shape()[2] < kFewestQueries ||
      products < kFewestProducts || !backend::vendor_libraries_allowed() ||
      !has_plain_layout(a.q) || !has_plain_layout(a.k) || !has_plain_layout(a.v)) {
    return false;
  }
  const StreamState& state = state_of(stream);
  const auto plan = state.device.backend().plan_attention(
      {result.dtype(), tensor_of(a.q), tensor_of(a.k), tensor_of(a.v), tensor_of(result),
       static_cast<float>(a.scale), a.causal});
  if (!plan) return false;

  const Array workspace =
      empty(stream, {std::max<std::size_t>(plan->workspace_bytes(), 1)}, DType::uint8);
  submit(state, "attention",
         std::array{operand_of(a.q, Effect::read), operand_of(a.k, Effect::read),
                    operand_of(a.v, Effect::read), operand_of(result, Effect::write),
                    operand_of(workspace, Effect::write)},
         [plan](backend::Queue& queue, Addresses addresses) { plan->enqueue(queue, addresses); });
  return true;
}

}  // namespace ingot::detail
