// Reductions over the rows or the columns of a cooperative tensor.
#ifndef __INGOT_PRODUCTS_REDUCTIONS_H
#define __INGOT_PRODUCTS_REDUCTIONS_H

#include "../../metal_limits"
#include "../../metal_math"
#include "layouts.h"

namespace __ingot::__tensors::mpp::tensor_ops {

enum class reduction_operation { sum, max, min };

template <class _Element>
struct reduction_operation_identity {
  static constexpr _Element sum_identity = _Element(0);
  static constexpr _Element max_identity = metal::numeric_limits<_Element>::lowest();
  static constexpr _Element min_identity = metal::numeric_limits<_Element>::max();
};

// The identity takes part once, so a maximum from the default of zero is never negative.
template <class _Source, class _Destination, class _Element>
void __reduce(const _Source& source, _Destination& destination, reduction_operation operation, _Element identity) {
  using matrix = typename _Source::layout;
  using layout = typename _Destination::layout;
  using number = choose<is_real<_Element>, float, _Element>;
  const auto combine = [=](number one, number other) -> number {
    if (operation == reduction_operation::sum) return one + other;
    return operation == reduction_operation::max ? order::max(one, other) : order::min(one, other);
  };
  number parts[layout::capacity];
  __INGOT_UNROLL for (int position = 0; position < layout::capacity; ++position) {
    parts[position] = operation != reduction_operation::sum || layout::is_owner(position) ? number(identity) : number(0);
  }
  __INGOT_UNROLL for (int position = 0; position < matrix::capacity; ++position) {
    number& part = parts[layout::position_for(matrix(), position)];
    part = matrix::is_valid(position) ? combine(part, number(source[position])) : part;
  }
  __INGOT_UNROLL for (int position = 0; position < layout::capacity; ++position) {
    __INGOT_UNROLL for (uint bit = 1; bit < lanes::simd_width; bit *= 2) {
      if ((layout::sharers & bit) == 0) continue;
      parts[position] = combine(parts[position], lanes::move<__ingot_simd_shuffle_xor>(parts[position], bit));
    }
    destination[position] = _Element(parts[position]);
  }
}

#define __INGOT_REDUCTION(name, of_rows)                                                                 \
  template <class _Element, class _SourceExtents, class _Extents, class _Layout>                         \
  void name(const metal::cooperative_tensor<_Element, _SourceExtents, _Layout>& source,                  \
            metal::cooperative_tensor<_Element, _Extents, products::reduction_layout<_Layout, of_rows>>& destination, \
            reduction_operation operation = reduction_operation::sum,                                    \
            when<true, _Element> identity = _Element(0)) {                                               \
    tensor_ops::__reduce(source, destination, operation, identity);                                      \
  }
__INGOT_REDUCTION(reduce_rows, true)
__INGOT_REDUCTION(reduce_columns, false)
#undef __INGOT_REDUCTION

// Whether `destination.map_iterator` takes the iterators of `source`.
template <class _Source, class _Destination>
bool is_iterator_compatible(const _Source&, const _Destination&) {
  using from = typename _Source::layout;
  using to = typename _Destination::layout;
  return __is_same(from, to) || __is_same(to, products::reduction_layout<from, true>) ||
         __is_same(to, products::reduction_layout<from, false>);
}

}  // namespace __ingot::__tensors::mpp::tensor_ops

#endif
