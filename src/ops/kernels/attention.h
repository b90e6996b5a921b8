// What the attention kernels share. A *row* is one query of one head. The rows of the heads that
// read the same keys are numbered together, so that a threadgroup reads those keys once for all.
// Logits are in base 2.
#pragma once

#include "batch_integers.h"
#include "common.h"

struct Strides {
  long batch, head, position, feature;
};

struct Problem {
  Strides q, k, v, mask;
  long sink_stride;
  BatchIntegers key_length;
  int groups, group_heads, queries, keys;
  /// How many threadgroups share a row's keys. Above 1, they leave their results in `partials`.
  int splits;
  int is_causal;
  float scale;
};

/// What is absent is null.
template <typename T>
struct Operands {
  const device T* q [[buffer(0)]];
  const device T* k [[buffer(1)]];
  const device T* v [[buffer(2)]];
  const device bool* keep [[buffer(3)]];
  const device T* bias [[buffer(4)]];
  const device T* sinks [[buffer(5)]];
  const device uchar* key_length [[buffer(6)]];
  device T* out [[buffer(7)]];
  /// For each row and split, a `Softmax` and then the weighted sum of the values.
  device float* partials [[buffer(8)]];
  constant Problem* problem [[buffer(9)]];
};

template <typename T>
void clear_absent_operands(thread Operands<T>& x) {
  clear_absent<3>(x.keep, x.bias, x.sinks, x.key_length, x.out, x.partials);
}

constexpr int blocks_of(int count, int block) { return (count + block - 1) / block; }

/// Finite values stay finite, since masks often hold the lowest float.
inline float in_base_two(float logit) {
  const float scaled = logit * M_LOG2E_F;
  return isfinite(logit) ? clamp(scaled, -FLT_MAX, FLT_MAX) : scaled;
}

/// How far a logit may pass `top` before the sums are rescaled. Weights must fit a half.
constant constexpr float kSlack = 6;

/// A running softmax, in which a logit weighs `exp2(logit - top)`. `top` starts finite, so that
/// hidden keys weigh 0 even if there are no others.
struct Softmax {
  float top = -FLT_MAX;
  float total = 0;

  float weight(float logit) const { return fast::exp2(logit - top); }

  /// Returns the factor by which earlier weights shrink.
  float raise(float logit) {
    const float old = top;
    top = max(top, logit);
    total *= weight(old);
    return weight(old);
  }

  /// The factor that turns the weighted sum into the result.
  template <typename T>
  float finish(Operands<T> operands, int head) {
    float factor = 1;
    if (operands.sinks) {
      const float sink = in_base_two(float(operands.sinks[head * operands.problem->sink_stride]));
      factor = raise(sink);
      total += weight(sink);
    }
    return total == 0 ? 0 : fast::divide(factor, total);
  }
};

/// Reads rows of `Size` features, and zeros beyond them. `Packed` rows are aligned chunks, and lie
/// less than 2 GiB apart, so that finding one takes one instruction.
template <typename T, int Size, bool Packed>
struct Features {
  const device T* first;
  long row_stride, feature_stride;

  const device char* address(int row, int feature) const {
    return reinterpret_cast<const device char*>(first + feature) +
           long(row) * int(row_stride * sizeof(T));
  }

  template <int Width, typename Result = Chunk<T, Width>>
  Result load(int row, int feature) const {
    if constexpr (Packed) {
      Result whole = {};
      if (feature < Size) whole = *reinterpret_cast<const device Result*>(address(row, feature));
      return whole;
    } else {
      Chunk<T, Width> chunk = {};
      UNROLL for (int i = 0; i < Width; ++i) {
        if (feature + i >= Size) continue;
        chunk.at[i] = first[row * row_stride + (feature + i) * feature_stride];
      }
      return same_bytes<Result>(chunk);
    }
  }

  float at(int row, int feature) const { return float(load<1>(row, feature).at[0]); }
};

/// A threadgroup's share of the work. The grid counts blocks of rows, splits, and key heads.
template <typename T, int D, int V, bool Packed>
struct Task {
  struct Row {
    bool exists;  ///< If not, it repeats the last row.
    int head, query;
    int end;  ///< It sees no key from here on.
  };

  Operands<T> operands;
  uint batch;
  int group, split, first_row, rows, length;
  int begin, end;
  /// Every row sees the keys before this one, unmasked.
  int plain_end;

  /// Splits start at multiples of `key_block`.
  Task(Operands<T> operands, uint3 place, int row_block, int key_block) : operands(operands) {
    constant Problem& p = *operands.problem;
    batch = place.z / p.groups;
    group = place.z % p.groups;
    split = place.y;
    rows = p.queries * p.group_heads;
    // Later rows see more keys, so they start first.
    first_row = (blocks_of(rows, row_block) - 1 - place.x) * row_block;
    length = p.keys;
    if (operands.key_length) {
      length = clamp(integer_of_batch(operands.key_length, p.key_length, batch), 0L, long(p.keys));
    }
    end = length;
    const int seen = max(row(row_block - 1).end, 0);
    const int share = blocks_of(seen, p.splits * key_block) * key_block;
    begin = split * share;
    end = min(begin + share, seen);
    plain_end = operands.keep || operands.bias ? 0 : row(0).end;
  }

  Row row(int index) const {
    constant Problem& p = *operands.problem;
    const uint number = min(first_row + index, rows - 1);
    const int query = number / p.group_heads;
    return {first_row + index < rows, group * p.group_heads + int(number % p.group_heads), query,
            p.is_causal ? min(end, query + length - p.queries + 1) : end};
  }

  template <int Size>
  Features<T, Size, Packed> features(const device T* data, Strides strides, int head) const {
    return {data + batch * strides.batch + head * strides.head, strides.position, strides.feature};
  }
  auto queries(int head) const { return features<D>(operands.q, operands.problem->q, head); }
  auto keys() const { return features<D>(operands.k, operands.problem->k, group); }
  auto values() const { return features<V>(operands.v, operands.problem->v, group); }

  float scale() const { return operands.problem->scale; }

  long mask_offset(Row row, int key) const {
    const Strides mask = operands.problem->mask;
    return batch * mask.batch + row.head * mask.head + row.query * mask.position +
           key * mask.feature;
  }

  /// Scales and masks a dot product.
  float logit(Row row, int key, float product) const {
    const long at = mask_offset(row, min(key, end - 1));
    float result = product * scale();
    if (operands.bias) result += in_base_two(float(operands.bias[at]));
    if (operands.keep) result = operands.keep[at] ? result : -INFINITY;
    return key < row.end ? result : -INFINITY;
  }

  /// Ends a row that exists, and returns the factor for its weighted sums. One thread leads.
  float finish(Row row, Softmax softmax, bool leads) const {
    if (operands.problem->splits == 1) return softmax.finish(operands, row.head);
    if (leads) {
      partial(row)[0] = softmax.top;
      partial(row)[1] = softmax.total;
    }
    return 1;
  }

  template <int Width>
  void write(Row row, int feature, Chunk<float, Width> sums) const {
    if (operands.problem->splits > 1) {
      UNROLL for (int i = 0; i < Width; ++i) {
        if (feature + i < V) partial(row)[2 + feature + i] = sums.at[i];
      }
      return;
    }
    device T* target = operands.out + index_of(row) * V + feature;
    Chunk<T, Width> chunk;
    UNROLL for (int i = 0; i < Width; ++i) {
      chunk.at[i] = T(sums.at[i]);
      if (V % Width != 0 && feature + i < V) target[i] = chunk.at[i];
    }
    if (V % Width == 0 && feature < V) store_chunk(target, chunk);
  }

  long index_of(Row row) const {
    constant Problem& p = *operands.problem;
    return (long(batch) * p.groups * p.group_heads + row.head) * p.queries + row.query;
  }

  device float* partial(Row row) const {
    return operands.partials + (index_of(row) * operands.problem->splits + split) * (V + 2);
  }
};
