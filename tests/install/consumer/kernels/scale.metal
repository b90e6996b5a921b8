#include <factor.h>

kernel void scale(device int* x, uint i [[thread_position_in_grid]]) { x[i] = x[i] * FACTOR + OFFSET; }
