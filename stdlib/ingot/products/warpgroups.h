// Products by a *warpgroup*: four SIMD-groups that Hopper's tensor cores treat as one. It multiplies
// 64 rows by up to 256 columns, sixteen terms at a time, while its threads go on with other work.
// The factors are blocks of the workspace, or on the left, fragments in registers.
//
// `matmul2d` and Ingot's own kernels build on this. Any other device does the same work at once and
// slowly, so that they can be tested without a GPU.
#ifndef __INGOT_PRODUCTS_WARPGROUPS_H
#define __INGOT_PRODUCTS_WARPGROUPS_H

#include "fragments.h"

namespace __ingot::products::warpgroups {

constexpr int groups = 4, threads = groups * lanes::simd_width;
// Each SIMD-group has one row of fragments.
constexpr int rows = groups * side;
// In elements of 16 bits: what a thread copies at once, and what covers all banks once.
constexpr int run = 8, line = 64;
constexpr uint most_bytes = 192 * 1024;

// The thread's number in the order in which the hardware serves lanes.
inline uint copier() { return (__ingot_thread_index() & ~31u) | 4 * tile::row() | tile::column() / 2; }

// Where the thread's first run of a block lies, if `_Threads` share them out.
template <int _Threads>
int own_row() { return copier() % _Threads * run / line; }
inline int own_column() { return copier() * run % line; }

// Starts a copy of one run, of which all but the first `bytes` become zero.
inline void copy_ahead(void* to, const device void* from, uint bytes = 2 * run) {
  if (__ingot_has_warpgroups()) return __ingot_copy_ahead(to, (const void*)from, bytes);
  __INGOT_ROLLED for (uint next = 0; next < run; ++next) ((ushort*)to)[next] = 2 * next < bytes ? ((const device ushort*)from)[next] : 0;
}

// Closes a group of copies.
inline void end_copies() {
  if (__ingot_has_warpgroups()) __ingot_await_copies(8);
}

// Closes one too. Past this barrier, products can read all that any thread has stored or copied,
// but for its latest `_Pending` groups.
template <int _Pending>
void share_copies() {
  if (__ingot_has_warpgroups()) {
    __ingot_await_copies(_Pending);
    __ingot_warpgroup_publish();
  }
  __ingot_threadgroup_barrier(2);
}

enum class form { terms_in_lines, terms_across_lines, held };

// A matrix in the workspace, as panels that are one line wide. In each row the runs are swizzled by
// the row's number, which spreads a column of them over all banks.
template <class _T, int _Rows, int _Columns>
struct block {
  static_assert(sizeof(_T) == 2 && _Rows % side == 0 && _Columns % side == 0, "a block holds whole fragments");

  static constexpr int panels = divide_up(_Columns, line);
  static constexpr uint panel_bytes = _Rows * line * sizeof(_T), bytes = panels * panel_bytes;

  char* workspace;
  uint start;  // A multiple of 1 KiB.

  _T* at(uint row, uint column) const {
    return (_T*)(workspace + start + column / line * panel_bytes) + row * line + (column % line ^ row % 8 * run);
  }

  // Calls `visit(place, down, right)` for each of the thread's runs. Those distances from its first
  // are constants, and share no bit with `own_row` and `own_column`.
  template <int _Threads, bool _IsUnrolled = true, class _Visit>
  void for_each_run(_Visit visit) const {
    constexpr int at_once = _Threads * run / line, turns = divide_up(_Rows, at_once);
    const int top = own_row<_Threads>(), left = own_column();
    _T* const first = at(top, left);
    const auto take = [&](int own) {
      const int down = own / panels * at_once, panel = own % panels;
      if ((_Rows % at_once == 0 || top + down < _Rows) && (_Columns % line == 0 || left + panel * line < _Columns)) {
        visit(first + (panel * _Rows + down) * line, down, panel * line);
      }
    };
    if constexpr (_IsUnrolled) {
      __INGOT_UNROLL for (int own = 0; own < turns * panels; ++own) take(own);
    } else {
      __INGOT_ROLLED for (int own = 0; own < turns * panels; ++own) take(own);
    }
  }
};

// Sixteen terms of a block, for the product's rows or columns from `outer` on. If the terms lie
// across lines, `outer` starts a panel.
template <class _T, int _Rows, int _Columns, bool _TermsAreColumns>
struct factor {
  using value = _T;
  using stored = block<_T, _Rows, _Columns>;
  static constexpr form kind = _TermsAreColumns ? form::terms_in_lines : form::terms_across_lines;

  stored matrix;
  uint outer, term;

  _T at(int along, int next) const {
    return _TermsAreColumns ? *matrix.at(outer + along, term + next) : *matrix.at(term + next, outer + along);
  }

  const uint* words() const { return nullptr; }

  // In units of 16 bytes: the address, the distance between panels, and that between groups of eight
  // rows. The top bits choose the swizzle.
  ulong descriptor() const {
    const uint row = _TermsAreColumns ? outer : term, column = _TermsAreColumns ? term : outer;
    const uint low = (__ingot_warpgroup_address(matrix.workspace) + matrix.start) / 16 + row * (line / run) +
                     column / line * (stored::panel_bytes / 16) + column % line / run + (stored::panel_bytes / 16 << 16);
    return as_type<ulong>(uint2(low, 1u << 30 | 8 * line / run));
  }

  void load_left(_T* fragment) const {
    const int top = __ingot_thread_index() / lanes::simd_width % groups * side;
    __INGOT_UNROLL for (int element = 0; element < per_lane; ++element) {
      fragment[element] = at(top + row_of<order::natural>(element), column_of<order::natural>(element));
    }
  }
};

template <bool _TermsAreColumns, class _T, int _Rows, int _Columns>
factor<_T, _Rows, _Columns, _TermsAreColumns> factor_of(block<_T, _Rows, _Columns> matrix, uint outer, uint term) {
  return {matrix, outer, term};
}

// Two neighbours of a tile, as one word.
template <class _T>
uint pair_of(float first, float second) {
  typedef _T both __attribute__((ext_vector_type(2)));
  return __builtin_bit_cast(uint, __builtin_convertvector((__ingot_pair){first, second}, both));
}

// It rounds once, and is one instruction.
template <class _T>
uint multiply_add_pair(uint pair, _T factor, _T term) {
  typedef _T both __attribute__((ext_vector_type(2)));
  return __builtin_bit_cast(uint, __builtin_elementwise_fma(__builtin_bit_cast(both, pair), both(factor), both(term)));
}

// A left factor in registers: each SIMD-group's fragment, with a word for each tile.
template <class _T>
struct held_factor {
  static constexpr form kind = form::held;

  uint tiles[4];

  const uint* words() const { return tiles; }
  ulong descriptor() const { return 0; }

  void load_left(_T* fragment) const {
    __INGOT_UNROLL for (int tile = 0; tile < 4; ++tile) pair<_T>::split(tiles[tile], fragment + 2 * tile);
  }
};

// Starts `sums = left * right`, plus the old sums if it `adds`. They are a row of fragments.
template <int _Columns, class _Left, class _Right>
void multiply(float* sums, const _Left& left, const _Right& right, bool adds = true) {
  using value = typename _Right::value;
  if (__ingot_has_warpgroups()) {
    return __ingot_warpgroup_product(sums, left.words(), left.descriptor(), right.descriptor(), adds, _Columns,
                                     __is_same(value, bfloat), uint(_Left::kind), uint(_Right::kind));
  }
  value a[per_lane], b[per_lane];
  left.load_left(a);
  __INGOT_ROLLED for (int first = 0; first < _Columns; first += side, sums += per_lane) {
    __INGOT_UNROLL for (int element = 0; element < per_lane; ++element) {
      b[element] = right.at(first + column_of<order::natural>(element), row_of<order::natural>(element));
      if (!adds) sums[element] = 0;
    }
    multiply_fragments<false>(a, b, sums);
  }
}

template <int _Count>
void pin(float (&sums)[_Count]) {
  __INGOT_UNROLL for (float& sum : sums) sum = as_type<float>(__ingot_warpgroup_pin(as_type<uint>(sum)));
}

template <class _T, int _Count>
void pin(held_factor<_T> (&factors)[_Count]) {
  __INGOT_UNROLL for (int word = 0; word < 4 * _Count; ++word) {
    uint& tile = factors[word / 4].tiles[word % 4];
    tile = __ingot_warpgroup_pin(tile);
  }
}

// A batch of products goes between `begin`, which names the registers that have changed for it, and `commit`.
template <class... _Registers>
void begin(_Registers&... registers) {
  if (!__ingot_has_warpgroups()) return;
  (pin(registers), ...);
  __ingot_warpgroup_begin();
}

inline void commit() {
  if (__ingot_has_warpgroups()) __ingot_warpgroup_commit();
}

// Waits for all but the latest `_Pending` batches. Only then may their registers be touched, and those
// that will be read are named here.
template <int _Pending, class... _Registers>
void await(_Registers&... registers) {
  if (!__ingot_has_warpgroups()) return;
  __ingot_warpgroup_await(_Pending);
  (pin(registers), ...);
}

}  // namespace __ingot::products::warpgroups

#endif
