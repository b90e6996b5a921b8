#pragma once

#include <array>
#include <compare>
#include <cstdint>

#include "ingot/dtype.hpp"

namespace ingot::backend {

/// Attention with no mask but a causal one, which is aligned at the bottom right. Its routine takes
/// the addresses of q, k, v, the result and the workspace, all aligned to 16 bytes.
struct AttentionProblem {
  /// The axes are batch, head, position and feature.
  struct Tensor {
    std::array<std::int64_t, 4> lengths;
    std::array<std::int64_t, 4> strides;

    friend auto operator<=>(const Tensor&, const Tensor&) = default;
  };

  DType dtype;
  Tensor q, k, v, result;
  float scale;
  bool causal;

  friend auto operator<=>(const AttentionProblem&, const AttentionProblem&) = default;
};

}  // namespace ingot::backend
