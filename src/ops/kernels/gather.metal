// Both kernels move elements as words of bits. In `walk`, the first view is the source without its
// indexed axis, and the second is the indices.
#include "common.h"

struct IndexedAxis {
  long length;
  long stride;

  template <typename Index>
  long position(Index index) const constant {
    if (!is_signed_v<Index>) return min(ulong(index), ulong(length - 1));
    return clamp(long(index) + (index < 0 ? length : 0), 0L, length - 1);
  }
};

/// A thread for each of `count` words.
template <typename Word, typename Index, int Rank, typename Count>
kernel void gather(const device Word* source, const device Index* indices, device Word* result,
                   constant IndexedAxis& axis, constant long* walk, constant ulong& count,
                   uint2 position [[thread_position_in_grid]], uint2 grid [[threads_per_grid]]) {
  const Count place = Count(position.y) * grid.x + position.x;
  if (place >= Count(count)) return;
  const auto offsets = offsets_at<Rank, 2>(walk, place);
  result[place] = source[offsets[0] + axis.position(indices[offsets[1]]) * axis.stride];
}

enum class Row {
  whole,   ///< It has one index, and lies in consecutive words.
  picked,  ///< It has consecutive indices, into consecutive words.
  strided,
};

/// A row of threadgroups for each run of the walk's last axis, which spares a CPU the divisions and
/// lets it use vector accesses.
template <typename Word, typename Index, int Rank, Row Kind>
kernel void gather_rows(const device Word* source, const device Index* indices, device Word* result,
                        constant IndexedAxis& axis, constant long* walk,
                        uint2 position [[thread_position_in_grid]],
                        uint2 group [[threadgroup_position_in_grid]]) {
  constant long* last = walk + 3 * (Rank - 1);
  const uint column = position.x;
  if (column >= uint(last[0])) return;
  const auto row = offsets_at<Rank - 1, 2>(walk, group.y);
  source += row[0];
  indices += row[1];
  result += group.y * last[0];
  if (Kind == Row::whole) {
    result[column] = (source + axis.position(*indices) * axis.stride)[column];
  } else if (Kind == Row::picked) {
    result[column] = source[axis.position(indices[column])];
  } else {
    const long picked = axis.position(indices[column * last[2]]);
    result[column] = source[picked * axis.stride + column * last[1]];
  }
}
