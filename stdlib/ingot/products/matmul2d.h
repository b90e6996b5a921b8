// `mpp::tensor_ops::matmul2d`.
#ifndef __INGOT_PRODUCTS_MATMUL2D_H
#define __INGOT_PRODUCTS_MATMUL2D_H

#include "product.h"

namespace __ingot::__tensors::mpp::tensor_ops {

struct matmul2d_descriptor {
  enum class mode { multiply, multiply_accumulate };

  int m, n, k;
  bool transpose_left, transpose_right, relaxed_precision;
  mode matmul_mode;

  constexpr matmul2d_descriptor(int m, int n, int k = metal::dynamic_length_v<int>, bool transpose_left = false,
                                bool transpose_right = false, bool relaxed_precision = false,
                                mode matmul_mode = mode::multiply)
      : m(m), n(n), k(k), transpose_left(transpose_left), transpose_right(transpose_right),
        relaxed_precision(relaxed_precision), matmul_mode(matmul_mode) {}
};

template <matmul2d_descriptor _Descriptor, class _Scope, class... _Options>
struct matmul2d {
 private:
  static constexpr int __m = _Descriptor.m, __n = _Descriptor.n;
  // The specification writes a dynamic length as 0 too.
  static constexpr int __k = _Descriptor.k > 0 ? _Descriptor.k : 0;
  static constexpr int __groups = products::groups_of<_Scope>;
  static constexpr bool __transpose_left = _Descriptor.transpose_left, __transpose_right = _Descriptor.transpose_right;

  static_assert(__m > 0 && __n > 0, "m and n must be positive constants");
  static_assert(__groups > 0 || __is_same(_Scope, metal::execution_thread), "the scope is a thread or SIMD-groups");

  template <int _Rows, int _Columns>
  using __layout = products::layout_for<_Rows, _Columns, __groups, _Descriptor.relaxed_precision>;
  using __result_layout = __layout<__m, __n>;

  template <class _Element, class _Index, int _Rows, int _Columns>
  using __matrix = metal::cooperative_tensor<unqualified<_Element>, metal::extents<_Index, _Columns, _Rows>, __layout<_Rows, _Columns>>;
  template <class _Element, class _Index>
  using __left = __matrix<_Element, _Index, __transpose_left ? __k : __m, __transpose_left ? __m : __k>;
  template <class _Element, class _Index>
  using __right = __matrix<_Element, _Index, __transpose_right ? __n : __k, __transpose_right ? __k : __n>;
  template <class _Element, class _Index, bool _OfRows>
  using __reduced = metal::cooperative_tensor<unqualified<_Element>, metal::extents<_Index, _OfRows ? __m : __n>,
                                              products::reduction_layout<__result_layout, _OfRows>>;

  template <class _Input, class... _Source>
  static _Input __input(const _Source&... source) {
    static_assert(__groups == 1 && __k > 0, "a cooperative input needs the scope of one SIMD-group, and a static k");
    _Input input;
    (products::convert(source, input), ...);
    return input;
  }

  template <class _Held, class _Operand>
  static auto __operand(const _Operand& operand, bool terms_are_columns, int length) {
    if constexpr (products::is_cooperative<_Operand>) {
      return __input<_Held>(operand);
    } else {
      const int terms = __k > 0 ? __k : __INT_MAX__ - 2 * products::side;
      return products::stored_matrix<typename _Operand::__view_type>(
          operand.__view(), terms_are_columns ? terms : length, terms_are_columns ? length : terms);
    }
  }

 public:
  template <class _Left, class _Right, class _Destination>
  void run(const _Left& left, const _Right& right, _Destination& destination) const {
    auto a = __operand<__left<typename _Left::value_type, int>>(left, !__transpose_left, __m);
    auto b = __operand<__right<typename _Right::value_type, int>>(right, __transpose_right, __n);
    int terms = __k;
    if constexpr (!products::is_cooperative<_Left> && !products::is_cooperative<_Right>) {
      int& of_left = __transpose_left ? a.rows : a.columns;
      int& of_right = __transpose_right ? b.columns : b.rows;
      terms = of_left = of_right = of_left < of_right ? of_left : of_right;
    }
    products::product<__result_layout, __k, __transpose_left, __transpose_right, _Descriptor.relaxed_precision, decltype(a), decltype(b)>{a, b, terms}
        .template run_into<_Descriptor.matmul_mode == matmul2d_descriptor::mode::multiply_accumulate,
                           __result_layout, metal::extents<int, __n, __m>>(destination);
  }

  template <class _Left, class _Right, class _Element, class _Index = int>
  auto get_destination_cooperative_tensor() const { return __matrix<_Element, _Index, __m, __n>(); }

  template <class _Left, class _Right, class _Element, class _Index = int>
  auto get_row_reduction_destination_cooperative_tensor() const { return __reduced<_Element, _Index, true>(); }

  template <class _Left, class _Right, class _Element, class _Index = int>
  auto get_column_reduction_destination_cooperative_tensor() const { return __reduced<_Element, _Index, false>(); }

  // These may take another cooperative tensor to convert.
  template <class _Left, class _Right, class _Element, class _Index = int, class... _Source>
  auto get_left_input_cooperative_tensor(const _Source&... source) const { return __input<__left<_Left, _Index>>(source...); }

  template <class _Left, class _Right, class _Element, class _Index = int, class... _Source>
  auto get_right_input_cooperative_tensor(const _Source&... source) const { return __input<__right<_Right, _Index>>(source...); }

  template <class _Left, class _Right, class _Element, class _Index = int, class _Source>
  bool is_compatible_as_left_input(const _Source&) const { return products::have_one_shape<_Source, __left<_Left, _Index>>; }

  template <class _Left, class _Right, class _Element, class _Index = int, class _Source>
  bool is_compatible_as_right_input(const _Source&) const { return products::have_one_shape<_Source, __right<_Right, _Index>>; }
};

}  // namespace __ingot::__tensors::mpp::tensor_ops

#endif
