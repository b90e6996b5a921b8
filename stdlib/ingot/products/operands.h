// The factors of a product, and how a SIMD-group gets fragments of them.
//
// A matrix in memory has `columns` and `rows` as it is stored, cut to the product's sizes, and `at`
// for an element inside those. Outside them it counts as zero.
#ifndef __INGOT_PRODUCTS_OPERANDS_H
#define __INGOT_PRODUCTS_OPERANDS_H

#include "fragments.h"

namespace __ingot::products {

template <class _T>
constexpr bool is_device_pointer = false;
template <class _T>
constexpr bool is_device_pointer<device _T*> = true;

template <class _View>
struct stored_matrix {
  static_assert(_View::rank == 2, "a product takes tensors of rank 2");

  using value = typename _View::value;
  // An element costs only a load, so that code for a whole block of them is worth having.
  static constexpr bool is_plain = true;
  // A row's elements are neighbours, so several can be loaded at once.
  static constexpr bool is_dense = !tensors::is_packed<typename _View::element>;
  static constexpr bool is_in_device = is_dense && is_device_pointer<decltype(_View::data)>;

  _View view;
  int columns, rows;

  stored_matrix(const _View& whole, long most_columns, long most_rows)
      : view(whole),
        columns(long(whole.lengths[0]) < most_columns ? whole.lengths[0] : most_columns),
        rows(long(whole.lengths[1]) < most_rows ? whole.lengths[1] : most_rows) {}

  value at(int column, int row) const { return view.load({column, row}); }
  const value* address(int column, int row) const {
    return (const value*)&view.template element_at<false>({column, row});
  }

  // For a place that may lie outside, and is not read then.
  const value* unchecked_address(int column, int row) const { return (const value*)view.data + view.offset_of({column, row}); }

  bool can_copy_ahead() const {
    const long last = view.offset_of({columns, rows - 1});
    return rows > 0 && columns > 0 && ulong(view.strides[1]) >> 31 == 0 && __ingot_can_copy_ahead((const void*)view.data, last * sizeof(value));
  }

  bool has_aligned_rows(int bytes) const {
    return ((ulong)view.data | ulong(view.strides[1]) * sizeof(value)) % bytes == 0;
  }
};

template <class _T>
constexpr bool is_cooperative = false;
template <class _Element, class _Extents, class _Layout>
constexpr bool is_cooperative<metal::cooperative_tensor<_Element, _Extents, _Layout>> = true;

template <class _One, class _Other>
constexpr bool have_one_shape = _One::layout::groups == 1 && _Other::layout::groups == 1 &&
                                _One::layout::rows == _Other::layout::rows && _One::layout::columns == _Other::layout::columns;

// Between two cooperative tensors, which may come from operations of different precision.
template <class _From, class _To>
void convert(const _From& from, _To& to) {
  static_assert(have_one_shape<_From, _To>, "the cooperative tensor has another shape or scope");
  constexpr order before = _From::layout::column_order, after = _To::layout::column_order;
  using value = typename _To::value_type;
  __INGOT_UNROLL for (int first = 0; first < _To::get_capacity(); first += per_lane) {
    choose<before == after || sizeof(value) >= 2, value, half> fragment[per_lane];
    __INGOT_UNROLL for (int element = 0; element < per_lane; ++element) fragment[element] = value(from[first + element]);
    reorder_columns<before, after>(fragment);
    __INGOT_UNROLL for (int element = 0; element < per_lane; ++element) to[first + element] = value(fragment[element]);
  }
}

// The type in which a factor is multiplied. Either kind of 16-bit float holds every 8-bit integer.
template <class _Own, class _Other>
using factor_type = choose<is_real<_Own>, _Own, choose<__is_same(_Other, bfloat), bfloat, half>>;

// `_Count` fragments of one factor, side by side along the product's rows or columns, from `start` on,
// for the sixteen terms from `term` on. `_Outer` is the order along that axis, and `_Inner` along the
// terms. `_TermsAreColumns` says how the factor is stored.
template <class _Factor, int _Count, bool _IsLeft, bool _TermsAreColumns, order _Outer, order _Inner>
struct fragments {
  static constexpr bool is_transposed = _IsLeft != _TermsAreColumns;
  static constexpr order row_order = _TermsAreColumns ? _Outer : _Inner;
  static constexpr order column_order = _TermsAreColumns ? _Inner : _Outer;

  _Factor elements[_Count * per_lane];

  // With `_AsStored`, the fragments have yet to be transposed.
  template <bool _AsStored>
  static metal::array<int, 2> index_of(int position, int start, int term) {
    const int element = uint(position) % per_lane, outer = start + int(uint(position) / per_lane) * side;
    const bool swaps = is_transposed && !_AsStored;
    return {(_TermsAreColumns ? term : outer) + (swaps ? row_of<column_order>(element) : column_of<column_order>(element)),
            (_TermsAreColumns ? outer : term) + (swaps ? column_of<row_order>(element) : row_of<row_order>(element))};
  }

  void transpose_if_stored_so() {
    if constexpr (is_transposed) {
      __INGOT_UNROLL for (int fragment = 0; fragment < _Count; ++fragment) transpose(elements + fragment * per_lane);
    }
  }

  template <bool _AsStored, class _Matrix>
  void load_from(const _Matrix& matrix, int start, int term) {
    const int outer_end = start + _Count * side, inner_end = term + side;
    const bool is_whole = _Matrix::is_plain && (_TermsAreColumns ? inner_end : outer_end) <= matrix.columns &&
                          (_TermsAreColumns ? outer_end : inner_end) <= matrix.rows;
    __INGOT_UNROLL for (int position = 0; position < _Count * per_lane; ++position) elements[position] = _Factor(0);
    const auto whole = [&](_Factor& element, int position) {
      const auto at = index_of<_AsStored>(position, start, term);
      element = _Factor(matrix.at(at[0], at[1]));
    };
    tensors::for_each_element(elements, is_whole, whole, [&](_Factor& element, int position) {
      const auto at = index_of<_AsStored>(position, start, term);
      if (at[0] < matrix.columns && at[1] < matrix.rows) whole(element, position);
    });
    if (_AsStored) transpose_if_stored_so();
  }

  template <class _Matrix>
  void load(const _Matrix& matrix, int start, int term) {
    // A GPU's lanes should read neighbours, and its tensor cores want the right factor transposed.
    if (is_transposed && __ingot_on_gpu()) return load_from<true>(matrix, start, term);
    load_from<false>(matrix, start, term);
  }

  template <class _Element, class _Extents, class _Layout>
  void load(const metal::cooperative_tensor<_Element, _Extents, _Layout>& held, int /*start*/, int term) {
    __INGOT_UNROLL for (int fragment = 0; fragment < _Count; ++fragment) {
      const int first = per_lane * (_TermsAreColumns ? fragment * _Layout::width + term / side
                                                     : term / side * _Layout::width + fragment);
      _Factor* own = elements + fragment * per_lane;
      __INGOT_UNROLL for (int element = 0; element < per_lane; ++element) {
        own[element] = _Layout::is_valid(first + element) ? _Factor(held[first + element]) : _Factor(0);
      }
      reorder_columns<_Layout::column_order, column_order>(own);
      reorder_rows<order::natural, row_order>(own);
    }
    transpose_if_stored_so();
  }
};

}  // namespace __ingot::products

#endif
