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

/// A CPU is spared packing a bfloat and testing for NaN. Its NaNs keep their operands' payloads, so
/// those that come from bfloats have no low bits that could carry.
template <typename T, bool Cpu>
float rounded_as(float value) {
  if (!Cpu || !is_same_v<T, bfloat>) return float(T(value));
  const uint bits = as_type<uint>(value);
  return as_type<float>((bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000);
}

/// Stores `result(slot, offset)` for each of the row's chunks.
template <int Width, typename Row, typename Out, typename Result>
void store_row(const thread Row& row, device Out* y, Result result) {
  row.for_each_chunk([&](long slot, long offset) {
    const array<float, Width> values = result(slot, offset);
    Chunk<Out, Width> chunk;
    UNROLL for (int i = 0; i < Width; ++i) chunk.at[i] = Out(values[i]);
    store_chunk(y + offset, chunk);
  });
}

/// A thread has at most `Held` chunks, unless that is 0. A GPU holds them in registers; a CPU reads
/// them again from its cache, and holds only their exponentials.
template <Scaling How, typename In, typename Out, bool Cpu, int Width, int Held>
kernel void normalize_rows(const device In* x, device Out* y, const device Out* weight,
                           const device Out* bias, constant Rows& rows, constant long* walk,
                           uint group [[threadgroup_position_in_grid]],
                           uint group_size [[threads_per_threadgroup]],
                           uint thread_in_group [[thread_index_in_threadgroup]]) {
  clear_absent<2>(weight, bias);
  threadgroup float scratch[2][32];
  const Team<Cpu> team(rows.team, group, thread_in_group, group_size);
  const bool exists = Cpu || team.index < ulong(rows.count);
  const long length = exists ? rows.length : 0;
  x += offsets_in<1>(walk, rows.rank, exists ? team.index : 0)[0];
  y += team.index * length + team.member * Width;
  if (How != Scaling::rms && How != Scaling::layer) weight = nullptr;
  if (How != Scaling::layer) bias = nullptr;
  // With one chunk each, latency is what counts, so the parameters load together with the row.
  const Row<Out, Cpu, Width, Held == 1> weights(weight, length, team), biases(bias, length, team);
  const Row<In, Cpu, Width, Cpu ? 0 : Held> row(x, length, team);
  const auto same = [](float value, long) { return value; };

  if constexpr (How == Scaling::softmax || How == Scaling::log_softmax) {
    constexpr bool kKeeps = How == Scaling::softmax && Held > 0;
    float kept[kKeeps ? Held * Width : 1];
    const float top = row.template fold<LargerFloat<Cpu>>(scratch[0], same);
    const float total = row.template fold<AddFloats>(scratch[1], [&](float value, long index) {
      const float power = fast::exp(value - top);
      if (kKeeps) kept[index] = power;
      return power;
    });
    const float factor = 1 / total, logarithm = precise::log(total);
    store_row<Width>(row, y, [&](long slot, long offset) {
      auto values = row.values(slot, offset);
      UNROLL for (int i = 0; i < Width; ++i) {
        const float power = kKeeps ? kept[slot * Width + i] : fast::exp(values[i] - top);
        values[i] = How == Scaling::softmax ? power * factor : values[i] - top - logarithm;
      }
      return values;
    });
  } else {
    float mean = 0;
    if (How == Scaling::layer) mean = row.template fold<AddFloats>(scratch[0], same) / rows.length;
    const float squares = row.template fold<AddFloats>(
        scratch[1], [&](float value, long) { return (value - mean) * (value - mean); });
    const float norm =
        precise::sqrt(How == Scaling::l2 ? squares : squares / rows.length + rows.eps);
    const float scale = 1 / (How == Scaling::l2 && norm < rows.eps ? rows.eps : norm);
    store_row<Width>(row, y, [&](long slot, long offset) {
      auto values = row.values(slot, offset);
      UNROLL for (int i = 0; i < Width; ++i) {
        values[i] = rounded_as<Out, Cpu>((values[i] - mean) * scale);
      }
      if (weight) {
        const auto factors = weights.values(slot, offset);
        UNROLL for (int i = 0; i < Width; ++i) values[i] *= factors[i];
      }
      if (bias) {
        const auto terms = biases.values(slot, offset);
        UNROLL for (int i = 0; i < Width; ++i) values[i] += terms[i];
      }
      return values;
    });
  }
}
