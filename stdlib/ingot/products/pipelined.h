// A product of two matrices in memory, by warpgroups. Slabs of the factors go round a ring in the
// workspace, so that some are multiplied while later ones arrive.
#ifndef __INGOT_PRODUCTS_PIPELINED_H
#define __INGOT_PRODUCTS_PIPELINED_H

#include "../../metal_integer"
#include "operands.h"
#include "warpgroups.h"

namespace __ingot::products {

// One factor's slabs, of `_Depth` terms. A SIMD-group's `_Height` fragments are neighbours in the
// result, but a product takes one from each SIMD-group, so a left factor's are dealt out that way.
template <class _Matrix, class _Factor, int _Length, int _Depth, bool _TermsAreColumns, int _Threads, int _Height>
struct swizzled_slabs {
  static constexpr int run = warpgroups::run;
  using block = warpgroups::block<_Factor, _TermsAreColumns ? _Length : _Depth, _TermsAreColumns ? _Depth : _Length>;
  using value = typename _Matrix::value;
  typedef _Factor factors __attribute__((ext_vector_type(run)));
  typedef value values __attribute__((ext_vector_type(run)));

  static constexpr bool may_copy = _Matrix::is_in_device && __is_same(value, _Factor);

  const _Matrix& matrix;
  bool copies = false;
  // How many slabs need no check of their edges.
  int whole_steps = 0;

  explicit swizzled_slabs(const _Matrix& whole) : matrix(whole) {
    if constexpr (may_copy) {
      copies = matrix.has_aligned_rows(sizeof(values));
      if (__ingot_has_warpgroups()) copies &= matrix.can_copy_ahead();
    } else if constexpr (_Matrix::is_dense) {
      copies = matrix.has_aligned_rows(sizeof(values));
    }
    if (copies && (_TermsAreColumns ? matrix.rows : matrix.columns) >= _Length) {
      whole_steps = (_TermsAreColumns ? matrix.columns : matrix.rows) / _Depth;
    }
  }

  // The position in the matrix that has this one in a slab. It only moves bits.
  static int2 source_of(uint column, uint row) {
    constexpr uint rows = warpgroups::rows, all = rows * _Height;
    uint& outer = _TermsAreColumns ? row : column;
    if (_Height > 1) outer = outer / all * all + outer % rows / side * (side * _Height) + outer % all / rows * side + outer % side;
    return int2(column, row);
  }

  template <bool _IsUnrolled, class _Visit>
  static void for_each_run(block slab, _Visit visit) {
    slab.template for_each_run<_Threads, _IsUnrolled>([&](_Factor* place, int down, int right) {
      visit((factors*)place, source_of(right, down));
    });
  }

  void fetch(block slab, int step) const {
    const int2 own = source_of(warpgroups::own_column(), warpgroups::own_row<_Threads>());
    const int2 first = own + (_TermsAreColumns ? int2(step * _Depth, 0) : int2(0, step * _Depth));
    if constexpr (_Matrix::is_dense) {
      const long pitch = matrix.view.strides[1];
      const value* const start = matrix.unchecked_address(own.x, own.y) + step * (_TermsAreColumns ? _Depth : _Depth * pitch);
      if (step < whole_steps) {
        return for_each_run<true>(slab, [&](factors* place, int2 distance) {
          const value* from = start + distance.y * pitch + distance.x;
          if constexpr (may_copy) return warpgroups::copy_ahead(place, (const device void*)from);
          *place = __builtin_convertvector(*(const values*)from, factors);
        });
      }
      if (may_copy && copies) {
        const int2 rest = int2(matrix.columns, matrix.rows) - first;
        return for_each_run<true>(slab, [&](factors* place, int2 distance) {
          const int count = distance.y < rest.y ? metal::clamp(rest.x - distance.x, 0, run) : 0;
          warpgroups::copy_ahead(place, (const device void*)(start + distance.y * pitch + distance.x), count * sizeof(value));
        });
      }
    }
    const bool is_empty = matrix.rows <= 0 || matrix.columns <= 0;
    for_each_run<false>(slab, [&](factors* place, int2 distance) {
      factors elements = _Factor(0);
      // A load from beyond the edge moves inside and is ignored, so that none has to wait for a branch.
      if (!is_empty) {
        __INGOT_UNROLL for (int next = 0; next < run; ++next) {
          const int x = first.x + distance.x + next, y = first.y + distance.y;
          const _Factor loaded = _Factor(matrix.at(metal::min(x, matrix.columns - 1), metal::min(y, matrix.rows - 1)));
          elements[next] = (x < matrix.columns) & (y < matrix.rows) ? loaded : _Factor(0);
        }
      }
      *place = elements;
    });
  }
};

// `_Terms` is 0 if only the operands know it.
template <class _Layout, int _Terms, class _Left, class _Right, class _Factor, bool _TransposeLeft, bool _TransposeRight>
struct pipelined_product {
  static constexpr int threads = _Layout::groups * lanes::simd_width;
  static constexpr int depth = _Terms > 0 && _Terms < warpgroups::line ? divide_up(_Terms, side) * side : warpgroups::line;
  using left_slabs = swizzled_slabs<_Left, _Factor, _Layout::rows, depth, !_TransposeLeft, threads, _Layout::height>;
  using right_slabs = swizzled_slabs<_Right, _Factor, _Layout::columns, depth, _TransposeRight, threads, 1>;
  static constexpr uint stage_bytes = left_slabs::block::bytes + right_slabs::block::bytes;

  // Small products leave room for a second threadgroup on their multiprocessor.
  static constexpr int fitting = (stage_bytes > warpgroups::most_bytes / 6 ? 2 : 1) * warpgroups::most_bytes / 2 / stage_bytes;
  static constexpr int most_stages = fitting < 4 ? fitting : 4, known_steps = divide_up(_Terms, depth);
  static constexpr int stages = _Terms > 0 && known_steps < most_stages ? known_steps : most_stages;
  // With enough stages, one batch of products runs on while the next is started.
  static constexpr int running = stages >= 4;
  // How many steps lie between fetching a slab and multiplying it.
  static constexpr int lead = stages > 1 ? stages - 1 - running : 1;

  static void run(const _Left& a, const _Right& b, int terms, float (&sums)[_Layout::capacity]) {
    char* const workspace = (char*)__ingot_workspace(stages * stage_bytes);
    const auto left_in = [&](uint stage) { return typename left_slabs::block{workspace, stage * stage_bytes}; };
    const auto right_in = [&](uint stage) {
      return typename right_slabs::block{workspace, stage * stage_bytes + left_slabs::block::bytes};
    };
    const left_slabs left(a);
    const right_slabs right(b);
    const int steps = terms / depth + (terms % depth != 0);
    const auto fetch = [&](int step) {
      if (step >= steps) return;
      left.fetch(left_in(uint(step) % stages), step);
      right.fetch(right_in(uint(step) % stages), step);
    };

    // The last product may still be reading the workspace.
    __ingot_threadgroup_barrier(2);
    __INGOT_ROLLED for (int step = 0; step < lead; ++step) {
      if (step > 0) warpgroups::end_copies();
      fetch(step);
    }
    const uint top = uint(_Layout::top()) / (warpgroups::rows * _Layout::height) * (warpgroups::rows * _Layout::height);
    warpgroups::begin(sums);
    __INGOT_ROLLED for (int step = 0; step < steps; ++step) {
      warpgroups::share_copies<lead - 1>();
      if (stages > 1) fetch(step + lead);
      warpgroups::begin();
      __INGOT_UNROLL for (int next = 0; next < depth / side * _Layout::height; ++next) {
        const int term = next / _Layout::height * side, down = next % _Layout::height;
        warpgroups::multiply<_Layout::width * side>(
            sums + down * _Layout::width * per_lane,
            warpgroups::factor_of<!_TransposeLeft>(left_in(uint(step) % stages), top + down * warpgroups::rows, term),
            warpgroups::factor_of<_TransposeRight>(right_in(uint(step) % stages), _Layout::left(), term));
      }
      warpgroups::commit();
      warpgroups::await<running>();
    }
    warpgroups::await<0>(sums);
  }
};

}  // namespace __ingot::products

#endif
