#pragma once

#include <optional>

#include "ingot/array.hpp"
#include "ingot/export.hpp"
#include "ingot/stream.hpp"

namespace ingot {

struct AttentionOptions {
  /// Multiplies the scores. The default is `1 / sqrt(D)`.
  std::optional<double> scale = {};
  /// The last query lines up with the last key: query `i` sees key `j` if `j <= i + S - L`.
  bool causal = false;
  /// Broadcasts to `[B, H, L, S]`. True keeps a key; numbers are added to the scaled scores.
  std::optional<Array> mask = {};
  /// `[H]`: one more logit for each head, which is not scaled and has no value.
  std::optional<Array> sinks = {};
  /// How many keys exist: one integer, or one for each batch entry. It is read on the device,
  /// clamped to `[0, S]`, and takes the place of `S`. Later keys and values are never read.
  std::optional<Array> key_length = {};
};

/// `softmax(scale * q k^T + mask) v`, without storing the scores. `q` is `[B, H, L, D]`, `k` is
/// `[B, G, S, D]` and `v` is `[B, G, S, V]`, where `G` divides `H` and head `h` reads group
/// `h / (H / G)`. `D` and `V` are at most 768. The result is a contiguous `[B, H, L, V]` in the
/// promoted dtype, and is 0 for a query that sees no key.
INGOT_API Array scaled_dot_product_attention(const Stream& stream, const Array& q, const Array& k,
                                             const Array& v, const AttentionOptions& options = {});

}  // namespace ingot
