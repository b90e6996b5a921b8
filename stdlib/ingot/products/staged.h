// A product of two matrices in memory, by a whole threadgroup on tensor cores. The threads copy slabs
// of each factor into the library's own threadgroup memory, from where `ldmatrix` fetches them, and
// later slabs are on their way meanwhile.
#ifndef __INGOT_PRODUCTS_STAGED_H
#define __INGOT_PRODUCTS_STAGED_H

#include "operands.h"

namespace __ingot::products {

// One factor's slabs of `_Depth` terms, of which the workspace has room for `_Stages`.
template <class _Matrix, class _Factor, int _Length, int _Depth, int _Stages, bool _TermsAreColumns, int _Threads>
struct slabs {
  // The elements that a thread moves at once.
  static constexpr int run = 16 / sizeof(_Factor);
  static constexpr int rows = _TermsAreColumns ? _Length : _Depth, columns = _TermsAreColumns ? _Depth : _Length;
  // The padding puts the eight lines of a tile in different banks.
  static constexpr int pitch = columns + run;
  static constexpr int runs = rows * columns / run, own_runs = divide_up(runs, _Threads);
  static constexpr uint bytes = _Stages * rows * pitch * sizeof(_Factor);
  static constexpr bool fits = bytes <= 32 * 1024;

  using value = typename _Matrix::value;
  typedef _Factor factors __attribute__((ext_vector_type(run)));
  typedef value values __attribute__((ext_vector_type(run)));

  // Elements that need no conversion do not pass through registers.
  static constexpr bool copies = _Matrix::is_in_device && __is_same(value, _Factor);

  const _Matrix& matrix;
  _Factor* first;
  factors held[own_runs];

  _Factor* slab(uint step) const { return first + step % _Stages * rows * pitch; }

  template <class _Visit>
  void for_each_run(_Visit visit) {
    __INGOT_UNROLL for (int own = 0; own < own_runs; ++own) {
      const uint number = __ingot_thread_index() % _Threads + own * _Threads;
      if (runs % _Threads == 0 || number < runs) visit(held[own], number % (columns / run) * run, number / (columns / run));
    }
  }

  bool is_aligned() const {
    if constexpr (_Matrix::is_dense) return matrix.has_aligned_rows(sizeof(values));
    return true;
  }

  // How many slabs need no check of their edges.
  int whole_steps() const {
    const int length = _TermsAreColumns ? matrix.rows : matrix.columns;
    const int terms = _TermsAreColumns ? matrix.columns : matrix.rows;
    if constexpr (copies) {
      if (!matrix.can_copy_ahead()) return 0;
    }
    return _Matrix::is_plain && is_aligned() && length >= _Length ? terms / _Depth : 0;
  }

  factors load_run(int column, int row) const {
    if constexpr (_Matrix::is_dense) {
      return __builtin_convertvector(*(const values*)matrix.address(column, row), factors);
    } else {
      factors loaded;
      __INGOT_UNROLL for (int next = 0; next < run; ++next) loaded[next] = _Factor(matrix.at(column + next, row));
      return loaded;
    }
  }

  // Addresses grow by the same amount in each step, so that one test before the loop guards them all.
  void fetch_whole(long step) {
    for_each_run([&](factors& elements, int column, int row) {
      if constexpr (_Matrix::is_dense) {
        const long distance = _TermsAreColumns ? _Depth : _Depth * long(matrix.view.strides[1]);
        const value* from = matrix.address(column, row) + step * distance;
        if constexpr (copies) return __ingot_copy_ahead(slab(step) + row * pitch + column, from, sizeof(values));
        elements = __builtin_convertvector(*(const values*)from, factors);
      } else {
        (_TermsAreColumns ? column : row) += step * _Depth;
        elements = load_run(column, row);
      }
    });
  }

  // A load from beyond the edge moves inside and is ignored, so that none has to wait for a branch.
  void fetch_edge(int step) {
    const auto fetch_with = [&](auto fetch) {
      for_each_run([&](factors& elements, int column, int row) {
        (_TermsAreColumns ? column : row) += step * _Depth;
        fetch(elements, column, __ingot::order::min(row, matrix.rows - 1), row < matrix.rows);
      });
    };
    if (matrix.rows <= 0 || matrix.columns <= 0) {
      fetch_with([](factors& elements, int, int, bool) { elements = _Factor(0); });
    } else if (_Matrix::is_dense && is_aligned() && matrix.columns % run == 0) {
      fetch_with([&](factors& elements, int column, int row, bool has_row) {
        const factors loaded = load_run(__ingot::order::min(column, matrix.columns - run), row);
        elements = has_row & (column < matrix.columns) ? loaded : factors(_Factor(0));
      });
    } else {
      fetch_with([&](factors& elements, int column, int row, bool has_row) {
        __INGOT_UNROLL for (int next = 0; next < run; ++next) {
          const _Factor loaded = _Factor(matrix.at(__ingot::order::min(column + next, matrix.columns - 1), row));
          elements[next] = has_row & (column + next < matrix.columns) ? loaded : _Factor(0);
        }
      });
    }
  }

  void commit(int step) {
    for_each_run([&](factors& elements, int column, int row) { *(factors*)(slab(step) + row * pitch + column) = elements; });
  }

  void commit_whole(int step) {
    if (!copies) commit(step);
  }

  template <class _Fragments>
  void load(_Fragments& into, int step, int start, int term) const {
    __INGOT_UNROLL for (uint position = 0; position < sizeof(into.elements) / sizeof(_Factor); ++position) {
      const auto at = _Fragments::template index_of<false>(position, start, term);
      into.elements[position] = slab(step)[at[1] * pitch + at[0]];
    }
  }
};

template <class _Layout, class _Left, class _Right, class _LeftFactor, class _RightFactor, bool _TransposeLeft, bool _TransposeRight, int _Depth, int _Stages>
struct staged_product {
  static constexpr int threads = _Layout::groups * lanes::simd_width;
  using left_slabs = slabs<_Left, _LeftFactor, _Layout::padded_rows, _Depth, _Stages, !_TransposeLeft, threads>;
  using right_slabs = slabs<_Right, _RightFactor, _Layout::padded_columns, _Depth, _Stages, _TransposeRight, threads>;
  static constexpr bool fits = left_slabs::fits && right_slabs::fits;

  left_slabs left;
  right_slabs right;

  staged_product(const _Left& a, const _Right& b) : left{a}, right{b} {
    char* const workspace = (char*)__ingot_workspace(left_slabs::bytes + right_slabs::bytes);
    left.first = (_LeftFactor*)workspace;
    right.first = (_RightFactor*)(workspace + left_slabs::bytes);
  }

  // How many steps lie between fetching a slab and multiplying it.
  static constexpr int lead = _Stages - 1;

  // Past this barrier, the oldest slab has arrived, and all threads are done with the one before it.
  static void await_slab() {
    __ingot_await_copies(lead - 1);
    __ingot_threadgroup_barrier(0);
  }

  template <class _Accumulator>
  void multiply(int step, _Accumulator& sums) const {
    __INGOT_UNROLL for (int term = 0; term < _Depth; term += side) {
      fragments<_LeftFactor, _Layout::height, true, !_TransposeLeft, order::natural, order::natural> a;
      fragments<_RightFactor, _Layout::width, false, _TransposeRight, order::natural, order::natural> b;
      left.load(a, step, _Layout::top(), term);
      right.load(b, step, _Layout::left(), term);
      sums.add(a.elements, b.elements);
    }
  }

  template <class _Accumulator>
  void run(int terms, _Accumulator& sums) {
    const int steps = terms / _Depth + (terms % _Depth != 0);
    const int of_left = left.whole_steps(), of_right = right.whole_steps();
    const int whole = of_left < of_right ? of_left : of_right;
    // The last product may still be reading the workspace.
    __ingot_threadgroup_barrier(0);
    const int filled = whole >= lead ? whole : 0;
    if (filled > 0) {
      __INGOT_UNROLL for (int next = 0; next < lead; ++next) {
        if (next > 0) __ingot_await_copies(lead);
        left.fetch_whole(next);
        right.fetch_whole(next);
        left.commit_whole(next);
        right.commit_whole(next);
      }
      __INGOT_ROLLED for (long next = lead; next < whole; ++next) {
        await_slab();
        left.fetch_whole(next);
        right.fetch_whole(next);
        multiply(next - lead, sums);
        left.commit_whole(next);
        right.commit_whole(next);
      }
    }
    // This also multiplies the last whole slabs. With none, its first turns only fetch.
    __INGOT_ROLLED for (int next = filled; next < steps + lead; ++next) {
      if (next >= lead) await_slab();
      if (next < steps) {
        left.fetch_edge(next);
        right.fetch_edge(next);
      }
      if (next >= lead) multiply(next - lead, sums);
      if (next < steps) {
        left.commit(next);
        right.commit(next);
      }
    }
  }
};

}  // namespace __ingot::products

#endif
