#pragma once

#include <cstdint>
#include <optional>

#include "ingot/array.hpp"
#include "ingot/stream.hpp"
#include "ops/batch_integers.hpp"

namespace ingot::detail {

/// Checked arguments. All numbers but `key_length` have the result's dtype.
struct Attention {
  Array q, k, v;
  double scale;
  bool causal;
  std::optional<Array> mask;  ///< `[B, H, L, S]`.
  std::optional<Array> sinks;
  std::optional<Array> key_length;
  BatchIntegers key_length_layout;
};

/// Has a vendor's library fill `result`, or returns false.
bool submit_to_vendor(const Stream& stream, const Attention& attention, const Array& result);

/// Fills `result`, which is not empty, with Ingot's own kernels.
void launch_attention(const Stream& stream, const Attention& attention, const Array& result);

}  // namespace ingot::detail
