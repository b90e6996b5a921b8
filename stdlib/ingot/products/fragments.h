// Fragments in registers: reordering, transposing and multiplying them. See layouts.h.
#ifndef __INGOT_PRODUCTS_FRAGMENTS_H
#define __INGOT_PRODUCTS_FRAGMENTS_H

#include "layouts.h"

namespace __ingot::products {

// Both of a lane's elements of one tile, in a form that a shuffle moves at once if it can.
template <class _T>
struct pair {
  using bits = choose<sizeof(_T) == 2, uint, uint2>;

  static bits join(const _T* elements) {
    if constexpr (sizeof(_T) == 2) {
      return as_type<ushort>(elements[0]) | uint(as_type<ushort>(elements[1])) << 16;
    } else {
      return {as_type<uint>(elements[0]), as_type<uint>(elements[1])};
    }
  }

  static void split(bits both, _T* elements) {
    if constexpr (sizeof(_T) == 2) {
      elements[0] = as_type<_T>(ushort(both));
      elements[1] = as_type<_T>(ushort(both >> 16));
    } else {
      elements[0] = as_type<_T>(both.x);
      elements[1] = as_type<_T>(both.y);
    }
  }

  static bits transposed(bits both) {
    if constexpr (sizeof(_T) == 2) {
      return __ingot_tile_transpose(both);
    } else {
      const uint low = __ingot_tile_transpose((both.x & 0xffff) | both.y << 16);
      const uint high = __ingot_tile_transpose(both.x >> 16 | (both.y & 0xffff0000));
      return {(low & 0xffff) | high << 16, low >> 16 | (high & 0xffff0000)};
    }
  }
};

// Changing an axis's order rotates three bits of an index: which tile, and two bits of the lane
// number. In natural order they run (tile, high, low), and in interleaved order (high, low, tile). Each
// lane has to send both its pairs, so it takes two shuffles.
template <order _To, int _High, int _Low, class _T>
void reorder_tiles(_T* first, _T* second) {
  const uint lane = lanes::index(), high = lane >> _High & 1, low = lane >> _Low & 1;
  const uint others = lane & ~(1u << _High | 1u << _Low);
  const bool to_natural = _To == order::natural;
  // The bit of a sender that names the tile at the receiver, and the converse.
  const bool sent = to_natural ? high : low, taken = to_natural ? low : high;
  const auto exchange = [&](auto own, uint turn) {
    const uint sender = to_natural ? (taken ^ turn) << _High | high << _Low : low << _High | (taken ^ turn) << _Low;
    return lanes::move<__ingot_simd_shuffle>(own, others | sender);
  };
  const auto one = pair<_T>::join(first), other = pair<_T>::join(second);
  const auto early = exchange(sent ? other : one, 0), late = exchange(sent ? one : other, 1);
  pair<_T>::split(taken ? late : early, first);
  pair<_T>::split(taken ? early : late, second);
}

template <order _From, order _To, class _T>
void reorder_columns(_T* fragment) {
  if constexpr (_From != _To) {
    reorder_tiles<_To, 3, 0>(fragment, fragment + 2);
    reorder_tiles<_To, 3, 0>(fragment + 4, fragment + 6);
  }
}

template <order _From, order _To, class _T>
void reorder_rows(_T* fragment) {
  if constexpr (_From != _To) {
    reorder_tiles<_To, 4, 2>(fragment, fragment + 4);
    reorder_tiles<_To, 4, 2>(fragment + 2, fragment + 6);
  }
}

template <class _T>
void transpose(_T* fragment) {
  const auto moved = [&](int element) { return pair<_T>::transposed(pair<_T>::join(fragment + element)); };
  const auto upper_left = moved(0), upper_right = moved(2), lower_left = moved(4), lower_right = moved(6);
  pair<_T>::split(upper_left, fragment);
  pair<_T>::split(lower_left, fragment + 2);
  pair<_T>::split(upper_right, fragment + 4);
  pair<_T>::split(lower_right, fragment + 6);
}

// Stores a whole block of 16-bit elements whose rows are aligned to 8 bytes. Lanes first trade pairs,
// since a GPU's memory is slow to take half of a sector.
template <class _Layout, class _Element, class _Stored>
void store_fours(const _Element* elements, _Stored* corner, long pitch) {
  corner += (_Layout::top() + row_of<order::natural>(0)) * pitch + _Layout::left() + column_of<order::interleaved>(0);
  __INGOT_UNROLL for (int fragment = 0; fragment < _Layout::height * _Layout::width; ++fragment) {
    unqualified<_Stored> own[per_lane];
    __INGOT_UNROLL for (int element = 0; element < per_lane; ++element) {
      own[element] = unqualified<_Stored>(elements[fragment * per_lane + element]);
    }
    reorder_columns<order::natural, order::interleaved>(own);
    __INGOT_UNROLL for (int lower = 0; lower < 2; ++lower) {
      using both = pair<unqualified<_Stored>>;
      *(uint2*)(corner + (fragment / _Layout::width * side + 8 * lower) * pitch + fragment % _Layout::width * side) =
          uint2(both::join(own + 4 * lower), both::join(own + 4 * lower + 2));
    }
  }
}

// `cooperative_tensor::store` tries this first.
template <int _Rows, int _Columns, int _Groups, class _Element, class _View, when<sizeof(typename _View::element) == 2> = 0>
bool store_at_once(target_layout<_Rows, _Columns, _Groups>*, const _Element* elements, const _View& view) {
  using layout = warpgroup_layout<_Rows, _Columns, _Groups>;
  if (!__ingot_has_warpgroups()) return false;
  if (!layout::lies_within(view) || ((ulong)view.data | 2 * view.strides[1]) % 8 != 0) return false;
  store_fours<layout>(elements, view.data, view.strides[1]);
  return true;
}

// Tensor cores take floats only where the math is fast.
template <bool _IsRelaxed>
__ingot_pair multiply_tiles(float a0, float a1, float b0, float b1, float c0, float c1) {
  if constexpr (_IsRelaxed) {
#pragma METAL fp math_mode(fast)
    return __ingot_tile_product(a0, a1, b0, b1, c0, c1);
  } else {
    return __ingot_tile_product(a0, a1, b0, b1, c0, c1);
  }
}

// Four products that share two right tiles follow each other, and so become one `mma.sync`.
template <bool _IsRelaxed, class _Left, class _Right>
void multiply_fragments(const _Left* left, const _Right* right, float* sums) {
  __INGOT_UNROLL for (int step = 0; step < 8; ++step) {
    const int across = step / 4, along = step / 2 % 2, down = step % 2;
    const _Left* a = left + 4 * down + 2 * along;
    const _Right* b = right + 4 * along + 2 * across;
    float* c = sums + 4 * down + 2 * across;
    const __ingot_pair sum = multiply_tiles<_IsRelaxed>(a[0], a[1], b[0], b[1], c[0], c[1]);
    c[0] = sum.x;
    c[1] = sum.y;
  }
}

// What a thread adds up. Floats hold the sums of a few integers' products exactly, so those move
// into integers after each fragment.
template <class _Layout, bool _IsWhole, bool _IsRelaxed>
struct accumulator {
  using layout = _Layout;
  using number = choose<_IsWhole, int, float>;

  number totals[_Layout::capacity];

  template <class _Left, class _Right>
  void add(const _Left* left, const _Right* right) {
    __INGOT_UNROLL for (int fragment = 0; fragment < _Layout::height * _Layout::width; ++fragment) {
      const _Left* a = left + fragment / _Layout::width * per_lane;
      const _Right* b = right + fragment % _Layout::width * per_lane;
      number* own = totals + fragment * per_lane;
      if constexpr (_IsWhole) {
        float sums[per_lane] = {};
        multiply_fragments<false>(a, b, sums);
        __INGOT_UNROLL for (int element = 0; element < per_lane; ++element) {
          own[element] = int(uint(own[element]) + uint(int(sums[element])));
        }
      } else {
        multiply_fragments<_IsRelaxed>(a, b, own);
      }
    }
  }
};

}  // namespace __ingot::products

#endif
