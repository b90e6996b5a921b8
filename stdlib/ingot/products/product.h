// A whole matrix product as one operation, for which each target picks its own code.
#ifndef __INGOT_PRODUCTS_PRODUCT_H
#define __INGOT_PRODUCTS_PRODUCT_H

#include "pipelined.h"
#include "staged.h"

namespace __ingot::products {

// 0 for a single thread.
template <class _Scope>
constexpr int groups_of = 0;
template <size_t _Count>
constexpr int groups_of<metal::execution_simdgroups<_Count>> = _Count;

// No kernel is known to rely on the layout of several SIMD-groups, so that is the one that loads best.
template <int _Rows, int _Columns, int _Groups, bool _IsRelaxed>
using layout_for = choose<_Groups == 0, thread_layout<_Rows, _Columns>,
                          choose<(warpgroups_down(_Groups, _Rows, _Columns) > 0), target_layout<_Rows, _Columns, _Groups>,
                                 fragment_layout<_Rows, _Columns, _Groups == 0 ? 1 : _Groups,
                                                 _Groups == 1 && _IsRelaxed ? order::interleaved : order::natural>>>;

template <class _Operand, bool = is_cooperative<_Operand>>
struct operand_traits {
  using value = typename _Operand::value;
};
template <class _Operand>
struct operand_traits<_Operand, true> {
  using value = typename _Operand::value_type;
};

// `_Terms` is 0 if only the operands know it.
template <class _Layout, int _Terms, bool _TransposeLeft, bool _TransposeRight, bool _IsRelaxed, class _Left, class _Right>
struct product {
  using left_value = typename operand_traits<_Left>::value;
  using right_value = typename operand_traits<_Right>::value;
  using left_factor = factor_type<left_value, right_value>;
  using right_factor = factor_type<right_value, left_value>;
  static constexpr bool is_whole = !is_real<left_value> && !is_real<right_value>;
  static constexpr bool has_cooperative = is_cooperative<_Left> || is_cooperative<_Right>;
  static constexpr bool is_for_warpgroups = __is_same(_Layout, warpgroup_layout<_Layout::rows, _Layout::columns, _Layout::groups>);
  using sums = accumulator<_Layout, is_whole, _IsRelaxed>;
  using number = typename sums::number;

  static_assert((is_real<left_value> || sizeof(left_value) == 1) && (is_real<right_value> || sizeof(right_value) == 1),
                "a product takes floats, and integers of 8 or 4 bits");

  const _Left& left;
  const _Right& right;
  int terms;

  void by_one_thread(sums& result) const {
    __INGOT_ROLLED for (int term = 0; term < terms; ++term) {
      const auto element = [&](const auto& matrix, bool terms_are_columns, int outer) {
        const int column = terms_are_columns ? term : outer, row = terms_are_columns ? outer : term;
        return column < matrix.columns && row < matrix.rows ? number(matrix.at(column, row)) : number(0);
      };
      number across[_Layout::columns];
      for (int column = 0; column < _Layout::columns; ++column) across[column] = element(right, _TransposeRight, column);
      for (int row = 0; row < _Layout::rows; ++row) {
        const number factor = element(left, !_TransposeLeft, row);
        for (int column = 0; column < _Layout::columns; ++column) {
          result.totals[row * _Layout::columns + column] += factor * across[column];
        }
      }
    }
  }

  // Each SIMD-group fetches its own fragments.
  void by_fragments(sums& result) const {
    // Terms may come in any order on which both factors agree, so the left one keeps its own where
    // they are its columns. Reordering the right one's rows is free if they were just loaded.
    constexpr bool keeps_order = is_cooperative<_Left> ? !_TransposeLeft : has_cooperative && _TransposeRight;
    constexpr order inner = keeps_order ? _Layout::column_order : order::natural;
    const auto step = [&](int term) {
      fragments<left_factor, _Layout::height, true, !_TransposeLeft, order::natural, inner> a;
      fragments<right_factor, _Layout::width, false, _TransposeRight, _Layout::column_order, inner> b;
      a.load(left, _Layout::top(), term);
      b.load(right, _Layout::left(), term);
      result.add(a.elements, b.elements);
    };
    if constexpr (has_cooperative) {
      __INGOT_UNROLL for (int term = 0; term < _Terms; term += side) step(term);
    } else {
      __INGOT_ROLLED for (int term = 0; term < terms; term += side) step(term);
    }
  }

  template <int _Depth, int _Stages>
  using staged = staged_product<_Layout, _Left, _Right, left_factor, right_factor, _TransposeLeft, _TransposeRight, _Depth, _Stages>;

  void by_threadgroup(sums& result) const {
    const long threads = __ingot_group_size(0) * __ingot_group_size(1) * __ingot_group_size(2);
    if (__ingot_is_checked() && threads != _Layout::groups * lanes::simd_width) {
      __ingot_checked_access_outside(nullptr, false, abi::of_threads, threads, _Layout::groups * lanes::simd_width);
    }
    if constexpr (is_for_warpgroups && !is_whole && sizeof(left_factor) == 2 && __is_same(left_factor, right_factor)) {
      // A warpgroup that lacks threads would wait for them.
      if (threads < _Layout::groups * lanes::simd_width) return;
      pipelined_product<_Layout, _Terms, _Left, _Right, left_factor, _TransposeLeft, _TransposeRight>::run(left, right, terms, result.totals);
    } else {
      by_simdgroups(result);
    }
  }

  void by_simdgroups(sums& result) const {
    using slabbed = choose<staged<2 * side, 3>::fits, staged<2 * side, 3>,
                           choose<staged<2 * side, 2>::fits, staged<2 * side, 2>, staged<side, 2>>>;
    if constexpr (slabbed::fits) {
      if (__ingot_has_tensor_cores()) return slabbed(left, right).run(terms, result);
    }
    by_fragments(result);
  }

  template <bool _Accumulates, class _Element, class _Extents, class _Held>
  void run(metal::cooperative_tensor<_Element, _Extents, _Held>& destination) const {
    static_assert(__is_base_of(_Layout, _Held), "the destination is a cooperative tensor of another operation");
    static_assert(is_whole || is_real<_Element>, "a product of floats needs a destination of floats");
    if constexpr (__is_same(_Layout, target_layout<_Layout::rows, _Layout::columns, _Layout::groups>)) {
      if (__ingot_has_warpgroups()) return in_layout<typename _Layout::for_warpgroups>().template fill<_Accumulates>(destination.__elements);
      in_layout<typename _Layout::usual>().template fill<_Accumulates>(destination.__elements);
    } else {
      fill<_Accumulates>(destination.__elements);
    }
  }

  template <class _Other>
  product<_Other, _Terms, _TransposeLeft, _TransposeRight, _IsRelaxed, _Left, _Right> in_layout() const {
    return {left, right, terms};
  }

  template <bool _Accumulates, class _Element>
  void fill(_Element (&destination)[_Layout::capacity]) const {
    // Integers that go on from a sum of floats are added to it at the end.
    constexpr bool starts_there = _Accumulates && is_whole != is_real<_Element>;
    sums result;
    __INGOT_UNROLL for (int position = 0; position < _Layout::capacity; ++position) {
      result.totals[position] = starts_there ? number(destination[position]) : number(0);
    }
    if constexpr (_Layout::groups == 0) {
      by_one_thread(result);
    } else if constexpr (_Layout::groups == 1) {
      by_fragments(result);
    } else {
      by_threadgroup(result);
    }
    __INGOT_UNROLL for (int position = 0; position < _Layout::capacity; ++position) {
      const number total = result.totals[position];
      destination[position] = _Accumulates && !starts_there ? _Element(float(destination[position]) + float(total)) : _Element(total);
    }
  }

  // `_Held` is the layout for a tensor of the destination's rank.
  template <bool _Accumulates, class _Held, class _Extents, class _Destination>
  void run_into(_Destination& destination) const {
    if constexpr (is_cooperative<unqualified<_Destination>>) {
      run<_Accumulates>(destination);
    } else {
      metal::cooperative_tensor<typename _Destination::value_type, _Extents, _Held> held;
      if (_Accumulates) held.template __load<false>(destination.__view());
      run<_Accumulates>(held);
      held.store(destination);
    }
  }
};

}  // namespace __ingot::products

#endif
