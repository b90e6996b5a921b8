// `mpp::tensor_ops::convolution2d`, as a product. Its rows are the output's pixels, its terms are the
// window's positions with their input channels, and its columns are the output channels.
#ifndef __INGOT_PRODUCTS_CONVOLUTION2D_H
#define __INGOT_PRODUCTS_CONVOLUTION2D_H

#include "product.h"

namespace __ingot::products {

// A matrix whose elements a function finds.
template <class _Value, class _Find>
struct computed_matrix {
  using value = _Value;
  static constexpr bool is_plain = false, is_dense = false, is_in_device = false;

  _Find find;
  int columns, rows;

  value at(int column, int row) const { return find(column, row); }
};

// The row of a pixel holds its channels.
template <class _Matrix, int _Width, int _Height>
struct pixel_layout : _Matrix {
  static metal::array<int, 4> index_of(int position) {
    const auto at = _Matrix::index_of(position);
    return {at[0], at[1] % _Width, at[1] / _Width % _Height, at[1] / (_Width * _Height)};
  }

  template <class _View>
  static bool lies_within(const _View&) { return false; }
};

}  // namespace __ingot::products

namespace __ingot::__tensors::mpp::tensor_ops {

enum class convolution2d_activation_layout { nhwc };
enum class convolution2d_weights_layout { hwio };

struct convolution2d_descriptor {
  enum class mode { multiply, multiply_accumulate };

  // Channels, width, height and batch.
  int4 destination_dimensions, source_dimensions;
  int2 kernel_dimensions;
  convolution2d_activation_layout activation_layout;
  convolution2d_weights_layout weights_layout;
  int2 strides, dilations;
  int groups;
  bool relaxed_precision;
  mode conv2d_mode;

  constexpr convolution2d_descriptor(
      int4 destination_dimensions, int4 source_dimensions, int2 kernel_dimensions,
      convolution2d_activation_layout activation_layout = convolution2d_activation_layout::nhwc,
      convolution2d_weights_layout weights_layout = convolution2d_weights_layout::hwio,
      int2 strides = int2(1, 1), int2 dilations = int2(1, 1), int groups = 1,
      bool relaxed_precision = false, mode conv2d_mode = mode::multiply)
      : destination_dimensions(destination_dimensions), source_dimensions(source_dimensions),
        kernel_dimensions(kernel_dimensions), activation_layout(activation_layout),
        weights_layout(weights_layout), strides(strides), dilations(dilations), groups(groups),
        relaxed_precision(relaxed_precision), conv2d_mode(conv2d_mode) {}
};

template <convolution2d_descriptor _Descriptor, class _Scope, class... _Options>
struct convolution2d {
 private:
  static constexpr int __outputs = _Descriptor.destination_dimensions.x, __width = _Descriptor.destination_dimensions.y,
                       __height = _Descriptor.destination_dimensions.z, __batch = _Descriptor.destination_dimensions.w;
  static constexpr int __inputs = _Descriptor.source_dimensions.x;
  static constexpr int __window_width = _Descriptor.kernel_dimensions.x, __window_height = _Descriptor.kernel_dimensions.y;
  static constexpr int __pixels = __width * __height * __batch, __terms = __window_width * __window_height * __inputs;

  static_assert(_Descriptor.groups == 1, "a convolution has one group");
  static_assert(products::groups_of<_Scope> > 0, "the scope of a convolution is a whole threadgroup");
  static_assert(__outputs > 0 && __width > 0 && __height > 0 && __batch > 0 && __terms > 0,
                "a convolution's dimensions must be positive constants");

  using __matrix_layout = products::layout_for<__pixels, __outputs, products::groups_of<_Scope>, false>;
  using __layout = products::pixel_layout<__matrix_layout, __width, __height>;
  template <class _Index>
  using __extents = metal::extents<_Index, __outputs, __width, __height, __batch>;

  // Outside its tensor, an operand is zero.
  template <class _Tensor, class _Place>
  static auto __matrix(const _Tensor& tensor, int columns, int rows, _Place place) {
    static_assert(_Tensor::get_rank() == 4, "a convolution takes tensors of rank 4");
    using value = typename _Tensor::__view_type::value;
    const auto find = [view = tensor.__view(), place](int column, int row) {
      const tensors::index<4> at = place(column, row);
      return view.contains(at) ? view.load(at) : value(0);
    };
    return products::computed_matrix<value, decltype(find)>{find, columns, rows};
  }

  int2 __offsets = 0;

 public:
  // Where the first output's window has its middle.
  void set_offsets(int2 offsets) { __offsets = offsets; }

  template <class _Activation, class _Weights, class _Element, class _Index = int>
  auto get_destination_cooperative_tensor() const {
    return metal::cooperative_tensor<unqualified<_Element>, __extents<_Index>, __layout>();
  }

  template <class _Activation, class _Weights, class _Destination>
  void run(const _Activation& activation, const _Weights& weights, _Destination& destination) const {
    constexpr int stride_x = _Descriptor.strides.x, stride_y = _Descriptor.strides.y;
    constexpr int dilation_x = _Descriptor.dilations.x, dilation_y = _Descriptor.dilations.y;
    const int left = __offsets.x - (__window_width - 1) * dilation_x / 2;
    const int top = __offsets.y - (__window_height - 1) * dilation_y / 2;
    auto windows = __matrix(activation, __terms, __pixels, [=](uint term, uint pixel) {
      const uint tap = term / __inputs;
      return tensors::index<4>(term % __inputs,
                               left + int(pixel % __width * stride_x + tap % __window_width * dilation_x),
                               top + int(pixel / __width % __height * stride_y + tap / __window_width * dilation_y),
                               pixel / (__width * __height));
    });
    auto filters = __matrix(weights, __outputs, __terms, [](uint output, uint term) {
      const uint tap = term / __inputs;
      return tensors::index<4>(output, term % __inputs, tap % __window_width, tap / __window_width);
    });
    products::product<__matrix_layout, __terms, false, false, _Descriptor.relaxed_precision,
                      decltype(windows), decltype(filters)>{windows, filters, __terms}
        .template run_into<_Descriptor.conv2d_mode == convolution2d_descriptor::mode::multiply_accumulate,
                           __layout, __extents<int>>(destination);
  }
};

}  // namespace __ingot::__tensors::mpp::tensor_ops

#endif
