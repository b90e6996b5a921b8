// How the threads of a tensor operation share out a matrix.
//
// SIMD-groups hold it as fragments of 16 x 16, with eight elements in each lane. A fragment is four
// tiles in the layout of `simdgroup_matrix`, and elements 4h + 2j and the next belong to tile (h, j).
// Along an axis in natural order, tile j has indices 8j to 8j + 7. In interleaved order the two tiles
// take pairs in turn, so that a lane has four neighbours. An M5 has its columns that way when
// precision is relaxed, and shipped kernels rely on it.
#ifndef __INGOT_PRODUCTS_LAYOUTS_H
#define __INGOT_PRODUCTS_LAYOUTS_H

#include "../../metal_cooperative_tensor"
#include "../../metal_simdgroup_matrix"

namespace __ingot::products {

constexpr int side = 16;
constexpr int per_lane = 8;

constexpr int divide_up(int count, int size) { return (count + size - 1) / size; }

enum class order { natural, interleaved };

// Of the element that tile `which` has at index `within`.
template <order _Order>
int along_fragment(int which, int within) {
  return _Order == order::natural ? 8 * which + within : 2 * (within & 6) + 2 * which + (within & 1);
}

template <order _Order>
int row_of(int element) {
  return along_fragment<_Order>(element / 4, tile::row());
}

template <order _Order>
int column_of(int element) {
  const int first = tile::column();
  return _Order == order::natural ? 8 * (element / 2 % 2) + first + element % 2 : 2 * first + element % 4;
}

// The SIMD-groups along the rows of fragments, for the least work and then the fewest loads.
constexpr int groups_down(int groups, int rows, int columns) {
  int best = 1, least = -1;
  for (int down = 1; down <= groups; ++down) {
    if (groups % down != 0) continue;
    const int height = divide_up(rows, down), width = divide_up(columns, groups / down);
    const int cost = 1024 * height * width + height + width;
    if (least < 0 || cost < least) best = down, least = cost;
  }
  return best;
}

// Each SIMD-group has one block of fragments, row by row.
template <int _Rows, int _Columns, int _Groups, order _Order,
          int _Down = groups_down(_Groups, divide_up(_Rows, side), divide_up(_Columns, side))>
struct fragment_layout {
  static constexpr int rows = _Rows, columns = _Columns, groups = _Groups;
  static constexpr order column_order = _Order;
  static constexpr int down = _Down, across = _Groups / _Down;
  // In fragments.
  static constexpr int height = divide_up(divide_up(_Rows, side), down);
  static constexpr int width = divide_up(divide_up(_Columns, side), across);
  static constexpr int capacity = height * width * per_lane;
  static constexpr int padded_rows = down * height * side, padded_columns = across * width * side;
  static constexpr bool is_padded = padded_rows != _Rows || padded_columns != _Columns;

  static int group() { return __ingot_thread_index() / lanes::simd_width % _Groups; }
  static int top() { return group() % down * height * side; }
  static int left() { return group() / down * width * side; }

  static metal::array<int, 2> index_of(int position) {
    const uint fragment = uint(position) / per_lane, element = uint(position) % per_lane;
    return {left() + int(fragment % width) * side + column_of<_Order>(element),
            top() + int(fragment / width) * side + row_of<order::natural>(element)};
  }

  static bool is_valid(int position) {
    return !is_padded || (index_of(position)[0] < _Columns && index_of(position)[1] < _Rows);
  }

  static bool is_owner(int) { return true; }

  template <class _View>
  static bool lies_within(const _View& view) {
    const int right = left() + width * side, bottom = top() + height * side;
    bool is_inside = !is_padded || (right <= _Columns && bottom <= _Rows);
    if constexpr (_View::rank > 0) is_inside &= long(view.lengths[0]) >= right;
    if constexpr (_View::rank > 1) is_inside &= long(view.lengths[1]) >= bottom;
    return is_inside;
  }
};

// The SIMD-groups along the rows where fours of them multiply together, as in warpgroups.h, or 0 if the
// matrix does not suit that.
constexpr int warpgroups_down(int groups, int rows, int columns) {
  if ((groups != 4 && groups != 8) || (rows != 64 && rows != 128 && rows != 256) || rows * columns > 4096 * groups) return 0;
  if (rows % (groups * side) == 0) return columns % side == 0 ? groups : 0;
  return columns % 128 == 0 && columns <= 256 ? 4 : 0;
}

template <int _Rows, int _Columns, int _Groups>
struct warpgroup_layout : fragment_layout<_Rows, _Columns, _Groups, order::natural, warpgroups_down(_Groups, _Rows, _Columns)> {};

// That layout where there are warpgroups, and the usual one elsewhere.
template <int _Rows, int _Columns, int _Groups>
struct target_layout {
  using usual = fragment_layout<_Rows, _Columns, _Groups, order::natural>;
  using for_warpgroups = warpgroup_layout<_Rows, _Columns, _Groups>;
  static constexpr int rows = _Rows, columns = _Columns, groups = _Groups, capacity = usual::capacity;
  static_assert(capacity == for_warpgroups::capacity && !usual::is_padded, "a thread has as many elements in both");

  static metal::array<int, 2> index_of(int position) {
    if (__ingot_has_warpgroups()) return for_warpgroups::index_of(position);
    return usual::index_of(position);
  }

  static bool is_valid(int) { return true; }
  static bool is_owner(int) { return true; }

  template <class _View>
  static bool lies_within(const _View& view) {
    if (__ingot_has_warpgroups()) return for_warpgroups::lies_within(view);
    return usual::lies_within(view);
  }
};

// One thread has all of it.
template <int _Rows, int _Columns>
struct thread_layout {
  static constexpr int rows = _Rows, columns = _Columns, groups = 0;
  static constexpr int capacity = _Rows * _Columns;

  static metal::array<int, 2> index_of(int position) { return {position % _Columns, position / _Columns}; }
  static bool is_valid(int) { return true; }
  static bool is_owner(int) { return true; }

  template <class _View>
  static bool lies_within(const _View& view) {
    bool is_inside = true;
    if constexpr (_View::rank > 0) is_inside &= long(view.lengths[0]) >= _Columns;
    if constexpr (_View::rank > 1) is_inside &= long(view.lengths[1]) >= _Rows;
    return is_inside;
  }
};

// A value for each row, or each column, of a SIMD-group's matrix. Every lane has those of the rows or
// columns that it has elements of.
template <class _Matrix, bool _OfRows>
struct reduction_layout {
  static_assert(_Matrix::groups == 1, "a reduction needs the scope of one SIMD-group");

  using matrix = _Matrix;
  static constexpr int length = _OfRows ? _Matrix::rows : _Matrix::columns;
  static constexpr int capacity = _OfRows ? 2 * _Matrix::height : 4 * _Matrix::width;
  // The bits of the lane number in which lanes with the same rows, or the same columns, differ.
  static constexpr uint sharers = _OfRows ? 0b01001 : 0b10110;

  static int position_for(_Matrix, int position) {
    const int fragment = position / per_lane, element = position % per_lane;
    return _OfRows ? 2 * (fragment / _Matrix::width) + element / 4 : 4 * (fragment % _Matrix::width) + element % 4;
  }

  static metal::array<int, 1> index_of(int position) {
    return {_OfRows ? position / 2 * side + row_of<order::natural>(position % 2 * 4)
                    : position / 4 * side + column_of<_Matrix::column_order>(position % 4)};
  }

  static bool is_valid(int position) { return length % side == 0 || index_of(position)[0] < length; }
  static bool is_owner(int) { return (lanes::index() & sharers) == 0; }

  template <class _View>
  static bool lies_within(const _View&) { return false; }
};

}  // namespace __ingot::products

#endif
