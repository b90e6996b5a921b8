// Scores each row of a table against weights. docs/profiling.md finds out why that is slow.
#include <metal_stdlib>
using namespace metal;

kernel void score(device float* scores, device const float* table, device const float* weights,
                  constant uint& rows, constant uint& columns,
                  uint row [[thread_position_in_grid]]) {
  float total = 0;
  for (uint column = 0; column < columns; ++column) {
#ifndef BY_COLUMNS
    float value = table[row * columns + column];
#else
    float value = table[column * rows + row];
#endif
    total += weights[column] * max(value, 0.0f);
  }
  scores[row] = total;
}

kernel void squash(device float* scores, uint row [[thread_position_in_grid]]) {
  scores[row] = 1 / (1 + exp(-scores[row]));
}
