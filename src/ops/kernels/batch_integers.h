#pragma once

#include "common.h"

/// Describes an array of any integer dtype that has a value for each batch entry.
struct BatchIntegers {
  long stride;
  int bytes;
  int is_signed;
};

inline long integer_of_batch(const device uchar* data, BatchIntegers layout, uint batch) {
  data += batch * layout.stride * layout.bytes;
  const ulong bits = layout.bytes == 4   ? *reinterpret_cast<const device uint*>(data)
                     : layout.bytes == 8 ? *reinterpret_cast<const device ulong*>(data)
                     : layout.bytes == 2 ? *reinterpret_cast<const device ushort*>(data)
                                         : *data;
  const int spare = 64 - 8 * layout.bytes;
  return layout.is_signed ? long(bits << spare) >> spare
                          : long(min(bits, ulong(numeric_limits<long>::max())));
}
