#include "attention.h"

/// Joins the splits of each row. The grid counts rows, then blocks of 32 features.
template <typename T, int V>
kernel void attention_combine(Operands<T> operands, uint2 place [[threadgroup_position_in_grid]],
                              uint lane [[thread_index_in_threadgroup]]) {
  clear_absent_operands(operands);
  // The time goes into waiting for memory, so many splits are requested at once.
  constexpr int kBatch = 16;
  constant Problem& p = *operands.problem;
  const int feature = place.y * 32 + lane;
  if (feature >= V) return;
  const device float* partials = operands.partials + ulong(place.x) * p.splits * (V + 2);
  Softmax softmax;
  float sum = 0;
  for (int first = 0; first < p.splits; first += kBatch) {
    float tops[kBatch], totals[kBatch], sums[kBatch];
    float top = -FLT_MAX;
    UNROLL for (int i = 0; i < kBatch; ++i) {
      const device float* partial = partials + min(first + i, p.splits - 1) * (V + 2);
      tops[i] = partial[0];
      totals[i] = partial[1];
      sums[i] = partial[2 + feature];
      top = max(top, tops[i]);
    }
    sum *= softmax.raise(top);
    UNROLL for (int i = 0; i < kBatch; ++i) {
      const float weight = softmax.weight(first + i < p.splits ? tops[i] : -INFINITY);
      softmax.total = fma(weight, totals[i], softmax.total);
      sum = fma(weight, sums[i], sum);
    }
  }
  const int head = place.x / p.queries % (p.groups * p.group_heads);
  operands.out[ulong(place.x) * V + feature] = T(sum * softmax.finish(operands, head));
}
