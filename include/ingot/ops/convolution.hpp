#pragma once

#include "ingot/array.hpp"
#include "ingot/export.hpp"
#include "ingot/stream.hpp"

namespace ingot {

struct Conv1dOptions {
  int stride = 1;
  int padding = 0;  ///< Zeros before and after the input.
  int dilation = 1;
  int groups = 1;  ///< Divides the input's and the output's channels.
};

/// Slides `weight`, `[outputs, taps, channels / groups]`, over `input`, `[batch, length,
/// channels]`, without flipping it. The result is `[batch, positions, outputs]`, where `positions`
/// is
/// `(length + 2 * padding - dilation * (taps - 1) - 1) / stride + 1`. The promoted dtype must be a
/// float; sums are taken in `float32`.
INGOT_API Array conv1d(const Stream& stream, const Array& input, const Array& weight,
                       const Conv1dOptions& options = {});

}  // namespace ingot
