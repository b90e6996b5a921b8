// C = A B for square bfloat matrices whose size is a multiple of 128. Each of a threadgroup's four
// SIMD-groups keeps a 64 x 64 block of C in registers.
#include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>
#include <metal_stdlib>
using namespace metal;

constant constexpr uint kBlock = 128;
constant constexpr uint kDepth = 32;
constant constexpr uint kThreads = 128;
constant constexpr uint kTiles = 8;  // Along each side of a SIMD-group's block.
constant constexpr uint kChunk = 8;  // The elements of a 16-byte copy, and each row's padding.
constant constexpr uint kCopies = kBlock * kDepth / kChunk / kThreads;

// Which chunk of a block a thread copies, if its rows have `Across` chunks and one of padding.
// NVIDIA's hardware serves eight lanes at once, and this gives them banks of their own.
template <uint Across>
uint chunk_of(uint t) {
  t = (t & ~14) | (t >> 2 & 2) | (t << 1 & 12);
  constexpr uint kRows = Across < 8 ? 8 / Across : 1;
  const uint row = t / Across, spread = row % kRows * (8 / kRows) + row % 8 / kRows;
  return (row / 8 * 8 + spread) * Across + t % Across;
}

// Carries a block from device memory to threadgroup memory through registers, so that the next one
// can be on its way while this one is multiplied.
template <uint Columns>
struct Stage {
  static constant constexpr uint kStride = Columns + kChunk;
  static constant constexpr uint kRowsAtOnce = kThreads * kChunk / Columns;
  uint4 chunks[kCopies];

  void fetch(device const bfloat* corner, uint n, uint t) {
    t = chunk_of<Columns / kChunk>(t);
    corner += t * kChunk / Columns * n + t * kChunk % Columns;
#pragma unroll
    for (uint i = 0; i < kCopies; ++i) {
      chunks[i] = *(device const uint4*)(corner + i * kRowsAtOnce * n);
    }
  }

  void publish(threadgroup bfloat* block, uint t) const {
    t = chunk_of<Columns / kChunk>(t);
    block += t * kChunk / Columns * kStride + t * kChunk % Columns;
#pragma unroll
    for (uint i = 0; i < kCopies; ++i) {
      *(threadgroup uint4*)(block + i * kRowsAtOnce * kStride) = chunks[i];
    }
  }
};

kernel void gemm(device const bfloat* a [[buffer(0)]],
                 device const bfloat* b [[buffer(1)]],
                 device bfloat* c [[buffer(2)]],
                 constant uint& n [[buffer(3)]],
                 uint2 group [[threadgroup_position_in_grid]],
                 uint t [[thread_index_in_threadgroup]],
                 uint simdgroup [[simdgroup_index_in_threadgroup]]) {
  Stage<kDepth> next_a;
  Stage<kBlock> next_b;
  threadgroup bfloat a_block[kBlock * next_a.kStride];
  threadgroup bfloat b_block[kDepth * next_b.kStride];
  const uint row = simdgroup / 2 * 8 * kTiles, column = simdgroup % 2 * 8 * kTiles;
  a += group.y * kBlock * n;
  b += group.x * kBlock;

  simdgroup_float8x8 sums[kTiles][kTiles] = {};
  next_a.fetch(a, n, t);
  next_b.fetch(b, n, t);
  for (uint done = kDepth; done <= n; done += kDepth) {
    threadgroup_barrier(mem_flags::mem_threadgroup);
    next_a.publish(a_block, t);
    next_b.publish(b_block, t);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (done < n) {
      next_a.fetch(a + done, n, t);
      next_b.fetch(b + done * n, n, t);
    }
#pragma unroll
    for (uint k = 0; k < kDepth; k += 8) {
      simdgroup_bfloat8x8 left[kTiles], right[kTiles];
#pragma unroll
      for (uint i = 0; i < kTiles; ++i) {
        simdgroup_load(left[i], a_block, next_a.kStride, ulong2(k, row + 8 * i));
        simdgroup_load(right[i], b_block, next_b.kStride, ulong2(column + 8 * i, k));
      }
#pragma unroll
      for (uint i = 0; i < kTiles; ++i) {
#pragma unroll
        for (uint j = 0; j < kTiles; ++j) {
          simdgroup_multiply_accumulate(sums[i][j], left[i], right[j], sums[i][j]);
        }
      }
    }
  }

  c += (group.y * kBlock + row) * n + group.x * kBlock + column;
#pragma unroll
  for (uint i = 0; i < kTiles; ++i) {
#pragma unroll
    for (uint j = 0; j < kTiles; ++j) {
      simdgroup_bfloat8x8 result;
      result.thread_elements() = bfloat2(sums[i][j].thread_elements());
      simdgroup_store(result, c, n, ulong2(8 * j, 8 * i));
    }
  }
}

// The same product as one operation of Metal 4, in blocks of 128 x 256.
kernel void matmul2d_gemm(device bfloat* a, device bfloat* b, device bfloat* c, constant uint& size,
                          uint2 group [[threadgroup_position_in_grid]]) {
  using namespace mpp::tensor_ops;
  const dextents<int, 2> square(size, size);
  auto left = tensor(a, square).slice(0, 128 * group.y);
  auto right = tensor(b, square).slice(256 * group.x, 0);
  auto result = tensor(c, square).slice(256 * group.x, 128 * group.y);
  matmul2d<matmul2d_descriptor(128, 256), execution_simdgroups<8>>().run(left, right, result);
}
