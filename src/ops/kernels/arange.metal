#include "common.h"

/// `Step` is `long`, whose sums are exact, or `float`.
template <typename T, typename Step>
kernel void arange(device T* values, constant ulong& count, constant Step& start,
                   constant Step& step, uint2 position [[thread_position_in_grid]],
                   uint2 grid [[threads_per_grid]]) {
  const ulong index = ulong(position.y) * grid.x + position.x;
  if (index < count) values[index] = convert<T>(start + Step(index) * step);
}
