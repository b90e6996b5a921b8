#include "common.h"

struct Convolution {
  long length;
  long channels;
  long positions;
  long outputs;
  long taps;
  long group_channels;
  long group_outputs;
  long stride;
  long padding;
  long dilation;
};

/// Each thread sums `Width` neighbouring outputs at `Positions` neighbouring positions, so it loads
/// a weight once for all of those. `weight` is [taps, group_channels, outputs]. In a `Depthwise`
/// convolution each output reads the channel of its own number; any other has a `Width` of 1.
template <typename T, bool Depthwise, int Width, int Positions>
kernel void conv1d(const device T* input, const device T* weight, device T* result,
                   constant Convolution& sizes, uint3 place [[thread_position_in_grid]]) {
  const uint output = place.x * Width;
  const long first = long(place.y) * Positions;
  if (output >= uint(sizes.outputs) || first >= sizes.positions) return;
  const uint first_channel =
      Depthwise ? output : output / uint(sizes.group_outputs) * uint(sizes.group_channels);
  const long group_channels = Depthwise ? 1 : sizes.group_channels;
  input += place.z * sizes.length * sizes.channels;

  float sums[Positions][Width] = {};
  for (long tap = 0; tap < sizes.taps; ++tap) {
    for (long channel = 0; channel < group_channels; ++channel) {
      const auto factors = load_chunk<Width>(weight + output);
      weight += sizes.outputs;
      UNROLL for (int i = 0; i < Positions; ++i) {
        const long row = (first + i) * sizes.stride + tap * sizes.dilation - sizes.padding;
        Chunk<T, Width> values = {};
        if (ulong(row) < ulong(sizes.length)) {
          values = load_chunk<Width>(input + (row * sizes.channels + channel) + first_channel);
        }
        UNROLL for (int j = 0; j < Width; ++j) {
          sums[i][j] = fma(float(values.at[j]), float(factors.at[j]), sums[i][j]);
        }
      }
    }
  }

  UNROLL for (int i = 0; i < Positions; ++i) {
    if (first + i >= sizes.positions) break;
    Chunk<T, Width> rounded;
    UNROLL for (int j = 0; j < Width; ++j) rounded.at[j] = T(sums[i][j]);
    store_chunk(result + (place.z * sizes.positions + first + i) * sizes.outputs + output, rounded);
  }
}
