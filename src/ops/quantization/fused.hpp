// Products that decode the weights in registers.
#pragma once

#include <optional>

#include "ops/quantization/packed.hpp"

namespace ingot::detail {

/// Operands that are known to fit together. None is empty.
struct QuantizedProduct {
  Array x;  ///< `[..., M, K]`, with a batch that broadcasts to the result's.
  Packed w;
  /// Pick from the batch of `w`. Without them, that broadcasts too.
  std::optional<Array> indices;
  bool transpose;
  Array result;  ///< Contiguous, `[..., M, N]`.
};

/// Its time grows with M, since the weights are decoded again for every few rows.
void multiply_fused(const Stream& stream, QuantizedProduct product);

/// The M beyond which it is faster to decode the weights once, for a dense product.
std::int64_t most_fused_rows(const Stream& stream, const QuantizedProduct& product);

}  // namespace ingot::detail
