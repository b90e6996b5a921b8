// Attention for CPUs, where a threadgroup is one SIMD-group and its lanes are a vector.
#include "attention.h"

/// For few rows: lanes hold consecutive features, except in the softmax, where they hold keys.
template <typename T, int D, int V, bool Packed, int Rows>
kernel void attention_by_feature(Operands<T> operands, uint3 place [[threadgroup_position_in_grid]],
                                 uint lane [[thread_index_in_threadgroup]]) {
  clear_absent_operands(operands);
  constexpr int kKeyParts = blocks_of(D, 32), kValueParts = blocks_of(V, 32);
  const Task<T, D, V, Packed> task(operands, place, Rows, 32);
  const int own = lane % 32;
  threadgroup float weights[Rows][32];
  float q[kKeyParts][Rows], sums[kValueParts][Rows];
  Softmax softmax[Rows];
  UNROLL for (int r = 0; r < Rows; ++r) {
    const auto row = task.row(r);
    for (int i = 0; i < kKeyParts; ++i) q[i][r] = task.queries(row.head).at(row.query, 32 * i + own);
    for (int i = 0; i < kValueParts; ++i) sums[i][r] = 0;
  }

  for (int first = task.begin; first < task.end; first += 32) {
    const int count = min(task.end - first, 32);
    float scores[Rows] = {};
    for (int key = 0; key < count; ++key) {
      float products[Rows] = {};
      for (int i = 0; i < kKeyParts; ++i) {
        const float k = task.keys().at(first + key, 32 * i + own);
        UNROLL for (int r = 0; r < Rows; ++r) products[r] = fma(q[i][r], k, products[r]);
      }
      UNROLL for (int r = 0; r < Rows; ++r) {
        const float score = simd_sum(products[r]);
        scores[r] = own == key ? score : scores[r];
      }
    }

    float shrink[Rows];
    UNROLL for (int r = 0; r < Rows; ++r) {
      const float logit = first + 32 <= task.plain_end
                              ? scores[r] * task.scale()
                              : task.logit(task.row(r), first + own, scores[r]);
      shrink[r] = softmax[r].raise(simd_max(logit));
      weights[r][own] = softmax[r].weight(logit);
      softmax[r].total += weights[r][own];
    }
    simdgroup_barrier(mem_flags::mem_threadgroup);

    for (int i = 0; i < kValueParts; ++i) {
      float part[Rows];
      UNROLL for (int r = 0; r < Rows; ++r) part[r] = sums[i][r] * shrink[r];
      for (int key = 0; key < count; ++key) {
        const float v = task.values().at(first + key, 32 * i + own);
        UNROLL for (int r = 0; r < Rows; ++r) part[r] = fma(weights[r][key], v, part[r]);
      }
      UNROLL for (int r = 0; r < Rows; ++r) sums[i][r] = part[r];
    }
    simdgroup_barrier(mem_flags::mem_threadgroup);
  }

  UNROLL for (int r = 0; r < Rows; ++r) {
    const auto row = task.row(r);
    if (!row.exists) return;
    const float factor = task.finish(row, {softmax[r].top, simd_sum(softmax[r].total)}, own == 0);
    for (int i = 0; i < kValueParts; ++i) {
      task.write(row, 32 * i + own, Chunk<float, 1>{sums[i][r] * factor});
    }
  }
}

/// Two sums of 32 floats, and a factor, are what AVX2's registers hold.
constant constexpr int kSums = 2;
/// The terms that a turn of an inner loop adds to each sum. Keys and features are padded to it.
constant constexpr int kTerms = 4;

/// Widens `count` rows into threadgroup memory, and pads them with zeros.
template <typename T, int Size, bool Packed, int Stride>
void stage(Features<T, Size, Packed> source, int first, int count,
           threadgroup float (*block)[Stride], int lane) {
  simdgroup_barrier(mem_flags::mem_threadgroup);
  for (int row = 0; row < count; ++row) {
    for (int i = 0; i < Size; i += 32) block[row][i + lane] = source.at(first + row, i + lane);
  }
  for (int row = count; row % kTerms != 0; ++row) {
    for (int i = 0; i < Size; i += 32) block[row][i + lane] = 0;
  }
  simdgroup_barrier(mem_flags::mem_threadgroup);
}

/// Adds `vectors[t] * scalars[s * SumStride + t * TermStride]` to `sums[s]`, for `count` terms.
template <int SumStride, int TermStride>
void add_products(thread float (&sums)[kSums], const thread float* vectors,
                  const threadgroup float* scalars, int count) {
  for (long first = 0; first < count; first += kTerms) {
    UNROLL for (int i = 0; i < kTerms; ++i) {
      UNROLL for (int s = 0; s < kSums; ++s) {
        const long t = first + i;
        sums[s] = fma(vectors[t], scalars[s * SumStride + t * TermStride], sums[s]);
      }
    }
  }
}

/// For many rows: each lane holds one, so both products multiply a vector by a scalar, as in a
/// matrix product's inner loop, and the softmax needs no shuffle.
template <typename T, int D, int V, bool Packed>
kernel void attention_by_row(Operands<T> operands, uint3 place [[threadgroup_position_in_grid]],
                             uint lane [[thread_index_in_threadgroup]]) {
  clear_absent_operands(operands);
  constexpr int kStride = blocks_of(D > V ? D : V, 32) * 32 + 8;
  constexpr int kFitting = 8192 / kStride / kTerms * kTerms, kKeys = kFitting < 64 ? kFitting : 64;
  constexpr int kFeatures = blocks_of(D, kTerms) * kTerms, kValues = blocks_of(V, kSums) * kSums;
  const Task<T, D, V, Packed> task(operands, place, 32, kKeys);
  const int own = lane % 32;
  const auto row = task.row(own);
  threadgroup float block[kKeys][kStride];
  float q[kFeatures], sums[kValues], weights[kKeys];
  Softmax softmax;
  for (int i = 0; i < kFeatures; ++i) q[i] = task.queries(row.head).at(row.query, i);
  for (int i = 0; i < kValues; ++i) sums[i] = 0;

  for (int first = task.begin; first < task.end; first += kKeys) {
    const int count = min(task.end - first, kKeys);
    stage(task.keys(), first, count, block, own);
    for (int key = 0; key < count; key += kSums) {
      float products[kSums] = {};
      add_products<kStride, 1>(products, q, block[key], kFeatures);
      UNROLL for (int s = 0; s < kSums; ++s) weights[key + s] = products[s];
    }

    float top = -FLT_MAX;
    for (int key = 0; key < count; ++key) {
      const float logit = first + key < task.plain_end ? weights[key] * task.scale()
                                                       : task.logit(row, first + key, weights[key]);
      weights[key] = logit;
      top = logit > top ? logit : top;
    }
    const float shrink = softmax.raise(top);
    for (int key = 0; key < count; ++key) {
      weights[key] = softmax.weight(weights[key]);
      softmax.total += weights[key];
    }
    for (int key = count; key % kTerms != 0; ++key) weights[key] = 0;

    stage(task.values(), first, count, block, own);
    for (int i = 0; i < kValues; i += kSums) {
      float part[kSums];
      UNROLL for (int s = 0; s < kSums; ++s) part[s] = sums[i + s] * shrink;
      add_products<1, kStride>(part, weights, block[0] + i, count);
      UNROLL for (int s = 0; s < kSums; ++s) sums[i + s] = part[s];
    }
  }

  if (!row.exists) return;
  const float factor = task.finish(row, softmax, true);
  for (int i = 0; i < V; ++i) task.write(row, i, Chunk<float, 1>{sums[i] * factor});
}
