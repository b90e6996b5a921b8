// Rotary position embeddings of a float array `[B, ..., T, D]`. The result is new and contiguous.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "ingot/array.hpp"
#include "ingot/export.hpp"
#include "ingot/stream.hpp"

namespace ingot {

struct RopeOptions {
  /// How many leading features rotate: an even number up to `D`, which is the default.
  std::optional<std::int64_t> dimensions = {};
  /// Pair `i` is the features `(2i, 2i + 1)`, and not `(i, i + dimensions / 2)`.
  bool traditional = false;
  /// Multiplies positions.
  double scale = 1;
  /// The first position. An array holds one integer, or one for each of the `B` batch entries, and
  /// is read on the device.
  std::variant<std::int64_t, Array> offset = 0;
};

/// Turns pair `i` at index `t` by the angle `(t + offset) * scale / base^(2i / dimensions)`.
INGOT_API Array rope(const Stream& stream, const Array& x, double base,
                     const RopeOptions& options = {});

/// Turns it by `(t + offset) * scale / frequencies[i]`.
INGOT_API Array rope_with_frequencies(const Stream& stream, const Array& x,
                                      const Array& frequencies, const RopeOptions& options = {});

}  // namespace ingot
