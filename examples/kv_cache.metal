#include <metal_stdlib>
using namespace metal;

// An aliasing dispatch packs its constants, then its strides, into the buffer after its inputs.
struct CacheWrite {
  uint token;
  uint tokens_per_page;
  uint page_stride;
  uint slot_stride;
};

// Copies one token's key and value into the page that the table assigns to it.
kernel void write_cache(device const float* keys [[buffer(0)]],
                        device const float* values [[buffer(1)]],
                        device const uint* page_table [[buffer(2)]],
                        device float* key_cache [[buffer(3)]],
                        device float* value_cache [[buffer(4)]],
                        constant CacheWrite& write [[buffer(5)]],
                        uint feature [[thread_position_in_grid]],
                        uint features [[threads_per_grid]]) {
  uint page = page_table[write.token / write.tokens_per_page];
  uint slot = write.token % write.tokens_per_page;
  uint target = page * write.page_stride + slot * write.slot_stride + feature;
  key_cache[target] = keys[write.token * features + feature];
  value_cache[target] = values[write.token * features + feature];
}

// One threadgroup per row. SIMD-groups reduce their own lanes, then meet in threadgroup memory.
kernel void softmax(device const float* scores [[buffer(0)]],
                    device float* weights [[buffer(1)]],
                    constant uint& columns [[buffer(2)]],
                    uint row [[threadgroup_position_in_grid]],
                    uint first [[thread_position_in_threadgroup]],
                    uint step [[threads_per_threadgroup]],
                    uint lane [[thread_index_in_simdgroup]],
                    uint simdgroup [[simdgroup_index_in_threadgroup]],
                    uint simdgroups [[simdgroups_per_threadgroup]]) {
  threadgroup float maxima[32];
  threadgroup float sums[32];
  scores += row * columns;
  weights += row * columns;

  float top = -INFINITY;
  for (uint c = first; c < columns; c += step) top = max(top, scores[c]);
  top = simd_max(top);
  if (lane == 0) maxima[simdgroup] = top;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  top = simd_max(lane < simdgroups ? maxima[lane] : -INFINITY);

  float sum = 0.0f;
  for (uint c = first; c < columns; c += step) sum += exp(scores[c] - top);
  sum = simd_sum(sum);
  if (lane == 0) sums[simdgroup] = sum;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  sum = simd_sum(lane < simdgroups ? sums[lane] : 0.0f);

  for (uint c = first; c < columns; c += step) weights[c] = exp(scores[c] - top) / sum;
}
