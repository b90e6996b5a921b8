// The lengths of a tensor's dimensions, of which the first is the fastest.
#ifndef __INGOT_EXTENTS_H
#define __INGOT_EXTENTS_H

#include "../metal_array"

// A name of the user's own hides one from this namespace, and Metal 3.2 cannot use it.
namespace metal {
inline namespace __tensors {

constexpr size_t dynamic_extent = ~0ul;

template <class _Index>
constexpr _Index dynamic_length_v = _Index(dynamic_extent);

template <class _Index, size_t... _Lengths>
struct extents {
  using index_type = _Index;
  using size_type = __make_unsigned(_Index);
  using rank_type = size_t;

  static constexpr size_t rank() { return sizeof...(_Lengths); }
  static constexpr size_t rank_dynamic() { return (0 + ... + (_Lengths == dynamic_extent)); }

  static constexpr size_t static_extent(size_t dimension) {
    size_t found = 0, next = 0;
    ((found = next++ == dimension ? _Lengths : found), ...);
    return found;
  }

  constexpr _Index extent(size_t dimension) const {
    return static_extent(dimension) == dynamic_extent ? __lengths[dimension] : static_extent(dimension);
  }

  constexpr extents() = default;

  // Every length, or only the dynamic ones.
  template <class _Other, size_t _Count, __ingot::when<_Count == rank() || _Count == rank_dynamic()> = 0>
  constexpr extents(const array<_Other, _Count>& lengths) {
    size_t dimension = 0, given = 0;
    ((__lengths[dimension++] = _Count == rank() || _Lengths == dynamic_extent ? _Index(lengths[given++]) : 0), ...);
  }

  template <class... _Others,
            __ingot::when<(__is_convertible(_Others, _Index) && ...) &&
                          (sizeof...(_Others) == rank() || sizeof...(_Others) == rank_dynamic())> = 0>
  constexpr extents(_Others... lengths) : extents(array<_Index, sizeof...(_Others)>{_Index(lengths)...}) {}

  template <class _Other, size_t... _Others, __ingot::when<sizeof...(_Others) == rank()> = 0>
  constexpr extents(const extents<_Other, _Others...>& other) {
    size_t dimension = 0;
    ((void(_Lengths), __lengths[dimension] = _Index(other.extent(dimension)), ++dimension), ...);
  }

  _Index __lengths[rank() > 0 ? rank() : 1] = {};
};

template <class _Index, class _Dimensions>
struct __dynamic_extents;
template <class _Index, int... _Dimensions>
struct __dynamic_extents<_Index, __ingot::index_list<int, _Dimensions...>> {
  using type = extents<_Index, (void(_Dimensions), dynamic_extent)...>;
};

template <class _Index, size_t _Rank>
using dextents = typename __dynamic_extents<_Index, __ingot::indices<_Rank>>::type;

}  // namespace __tensors
}  // namespace metal

#endif
