// A team for each row. Rows are consecutive in `x`, where the walk finds them, and packed in `y`.
#include "row.h"

/// As in reduction/normalization.cpp.
struct Rows {
  long count;
  long length;
  uint rank;
  uint team;
  float eps;
};

enum class Scaling { softmax, log_softmax, rms, layer, l2 };

/// What makes the row's values, less `mean`, normalized.
template <Scaling How>
float scale_of(float squares, constant Rows& rows) {
  if (How != Scaling::l2) return precise::rsqrt(squares / float(rows.length) + rows.eps);
  const float norm = precise::sqrt(squares);
  return 1 / (norm < rows.eps ? rows.eps : norm);
}

template <Scaling How, typename In, typename Out, bool Cpu, int Width, int Held>
kernel void normalize_rows(const device In* x, device Out* y, const device Out* weight,
                           const device Out* bias, constant Rows& rows, constant long* walk,
                           uint group [[threadgroup_position_in_grid]],
                           uint group_size [[threads_per_threadgroup]],
                           uint thread_in_group [[thread_index_in_threadgroup]]) {
  constexpr bool kExponential = How == Scaling::softmax || How == Scaling::log_softmax;
  threadgroup float scratch[2][32];
  const Team<Cpu> team(rows.team, group, thread_in_group, group_size);
  const long length = Cpu || team.index < ulong(rows.count) ? rows.length : 0;
  Row<In, Cpu, Width, Held> row(x + offsets_in<1>(walk, rows.rank, team.index)[0], length, team);
  y += team.index * length + team.member * Width;
  const auto same = [](float value) { return value; };

  if constexpr (kExponential) {
    const float top = row.template fold<LargerFloat>(scratch[0], same);
    const auto exponential = [&](float value) { return fast::exp(value - top); };
    const float total =
        row.template fold<AddFloats, How == Scaling::softmax>(scratch[1], exponential);
    const float factor = 1 / total, logarithm = precise::log(total);
    row.for_each_chunk([&](long slot, long offset) {
      const auto values = row.chunk(slot, offset);
      Chunk<Out, Width> results;
      UNROLL for (int i = 0; i < Width; ++i) {
        results.at[i] = Out(How == Scaling::log_softmax ? values[i] - top - logarithm
                            : Held > 0                  ? values[i] * factor
                                                        : exponential(values[i]) * factor);
      }
      store_chunk(y + offset, results);
    });
  } else {
    const bool weighted = How != Scaling::l2 && weight, biased = How == Scaling::layer && bias;
    // With one chunk each, latency is what counts, so these load while the row is still on its way.
    using Parameters = Row<Out, Cpu, Width, Held == 1>;
    const Parameters weights(weight, weighted ? length : 0, team);
    const Parameters biases(bias, biased ? length : 0, team);

    float mean = 0;
    if (How == Scaling::layer) mean = row.template fold<AddFloats>(scratch[0], same) / rows.length;
    const auto square = [&](float value) { return (value - mean) * (value - mean); };
    const float scale = scale_of<How>(row.template fold<AddFloats>(scratch[1], square), rows);
    row.for_each_chunk([&](long slot, long offset) {
      auto values = row.chunk(slot, offset);
      UNROLL for (int i = 0; i < Width; ++i) values[i] = float(Out((values[i] - mean) * scale));
      if (weighted) {
        const auto factors = weights.chunk(slot, offset);
        UNROLL for (int i = 0; i < Width; ++i) values[i] *= factors[i];
      }
      if (biased) {
        const auto terms = biases.chunk(slot, offset);
        UNROLL for (int i = 0; i < Width; ++i) values[i] += terms[i];
      }
      Chunk<Out, Width> results;
      UNROLL for (int i = 0; i < Width; ++i) results.at[i] = Out(values[i]);
      store_chunk(y + offset, results);
    });
  }
}
