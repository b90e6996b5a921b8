#include "ingot/ops/convolution.hpp"

#include <algorithm>
#include <limits>

#include "ingot/ops/joining.hpp"
#include "ingot/ops/matmul.hpp"
#include "ingot/ops/views.hpp"
#include "ops/builtin.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/operation.hpp"
#include "ops/walk.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::divide_rounding_up;
using detail::fail;

/// As in conv1d.metal.
struct Convolution {
  std::int64_t length;
  std::int64_t channels;
  std::int64_t positions;
  std::int64_t outputs;
  std::int64_t taps;
  std::int64_t group_channels;
  std::int64_t group_outputs;
  std::int64_t stride;
  std::int64_t padding;
  std::int64_t dilation;
};

void check_at_least(std::string_view option, int value, int least) {
  if (value < least) {
    fail(ErrorKind::invalid_operation, "conv1d: {} must be at least {}, not {}", option, least,
         value);
  }
}

Convolution checked_sizes(const Shape& input, const Shape& weight, const Conv1dOptions& options) {
  check_at_least("stride", options.stride, 1);
  check_at_least("padding", options.padding, 0);
  check_at_least("dilation", options.dilation, 1);
  check_at_least("groups", options.groups, 1);
  if (input.rank() != 3 || weight.rank() != 3) {
    fail(ErrorKind::invalid_shape, "conv1d: the input and weight need rank 3, but are {} and {}",
         to_string(input), to_string(weight));
  }
  const std::int64_t length = input[1], channels = input[2], outputs = weight[0], taps = weight[1];
  if (std::max({channels, outputs, taps}) > std::numeric_limits<std::int32_t>::max()) {
    fail(ErrorKind::integer_overflow, "conv1d: channels and taps must be below 2^31 in {} and {}",
         to_string(input), to_string(weight));
  }
  if (channels % options.groups != 0 || outputs % options.groups != 0) {
    fail(ErrorKind::invalid_shape, "conv1d: {} groups do not divide {} channels and {} outputs",
         options.groups, channels, outputs);
  }
  if (weight[2] != channels / options.groups) {
    fail(ErrorKind::invalid_shape, "conv1d: the weight needs {} channels, but has shape {}",
         channels / options.groups, to_string(weight));
  }
  const std::int64_t padded = length + std::int64_t{2} * options.padding;
  const std::int64_t reach = options.dilation * (taps - 1) + 1;
  if (taps == 0 || reach > padded) {
    fail(ErrorKind::invalid_shape,
         "conv1d: {} taps with dilation {} do not fit an input of padded length {}", taps,
         options.dilation, padded);
  }
  return {.length = length,
          .channels = channels,
          .positions = (padded - reach) / options.stride + 1,
          .outputs = outputs,
          .taps = taps,
          .group_channels = weight[2],
          .group_outputs = outputs / options.groups,
          .stride = options.stride,
          .padding = options.padding,
          .dilation = options.dilation};
}

Array contiguous_as(const Stream& stream, const Array& x, DType dtype) {
  return x.dtype() == dtype ? contiguous(stream, x) : detail::copy_as(stream, x, dtype);
}

Array convolve_directly(const Stream& stream, const Array& input, const Array& weight,
                        const Convolution& sizes, DType dtype) {
  constexpr std::size_t kThreads = 128;
  constexpr std::size_t kChunkBytes = 16;
  constexpr std::size_t kMostPositions = 4;

  const Array rows = contiguous_as(stream, input, dtype);
  // Neighbouring threads have neighbouring outputs, so they want those weights side by side.
  const Array factors = contiguous_as(stream, transpose(stream, weight, {1, 2, 0}), dtype);
  Array result = empty(stream, {input.shape()[0], sizes.positions, sizes.outputs}, dtype);

  const bool depthwise = sizes.group_channels == 1 && sizes.group_outputs == 1;
  const auto outputs = static_cast<std::size_t>(sizes.outputs);
  const bool chunked = depthwise && detail::strengths_of(stream).wide_accesses &&
                       outputs * size_of(dtype) % kChunkBytes == 0 &&
                       detail::is_aligned(rows, kChunkBytes) &&
                       detail::is_aligned(factors, kChunkBytes);
  const std::size_t width = chunked ? kChunkBytes / size_of(dtype) : 1;
  const auto all_positions = static_cast<std::size_t>(sizes.positions);
  const std::size_t positions = all_positions < kMostPositions ? 1 : kMostPositions;
  const std::size_t columns = outputs / width;
  const std::size_t across = columns >= kThreads ? kThreads : columns > 8 ? 32 : 4;
  const std::size_t down = kThreads / across;

  detail::Builtin(stream, "conv1d.metal", "conv1d", {dtype, depthwise, width, positions})
      .buffer(rows)
      .buffer(factors)
      .buffer(result)
      .value(sizes)
      .launch(Threadgroups(divide_rounding_up(columns, across),
                           divide_rounding_up(all_positions, positions * down), input.shape()[0]),
              {across, down});
  return result;
}

Array padded(const Stream& stream, const Array& input, std::int64_t padding) {
  if (padding == 0) return input;
  const Array margin = zeros(stream, {input.shape()[0], padding, input.shape()[2]}, input.dtype());
  return concatenate(stream, {margin, input, margin}, 1);
}

/// Copies what each position sees into a row, and multiplies each group's rows by its weights.
Array convolve_by_matmul(const Stream& stream, const Array& input, const Array& weight,
                         const Convolution& sizes) {
  const std::int64_t batch = input.shape()[0];
  const std::int64_t groups = sizes.outputs / sizes.group_outputs;
  const std::int64_t terms = sizes.taps * sizes.group_channels;
  const Array source = padded(stream, input, sizes.padding);
  const detail::Strides steps = source.strides();
  const Array windows =
      Array::strided(source.buffer(), source.dtype(),
                     {groups, batch, sizes.positions, sizes.taps, sizes.group_channels},
                     {steps[2] * sizes.group_channels, steps[0], steps[1] * sizes.stride,
                      steps[1] * sizes.dilation, steps[2]},
                     source.byte_offset());
  const Array rows =
      reshape(stream, contiguous(stream, windows), {groups, batch * sizes.positions, terms});
  const Array factors = reshape(stream, weight, {groups, sizes.group_outputs, terms});
  const Array products = matmul(stream, rows, swap_axes(stream, factors, 1, 2));
  return reshape(stream, contiguous(stream, swap_axes(stream, products, 0, 1)),
                 {batch, sizes.positions, sizes.outputs});
}

}  // namespace

Array conv1d(const Stream& stream, const Array& input, const Array& weight,
             const Conv1dOptions& options) {
  INGOT_OPERATION(conv1d, input, weight, options);
  const Convolution sizes = checked_sizes(input.shape(), weight.shape(), options);
  const DType dtype = promote(input.dtype(), weight.dtype());
  detail::check_float("conv1d", "the input or the weight", dtype);
  if (input.empty() || weight.empty()) {
    return zeros(stream, {input.shape()[0], sizes.positions, sizes.outputs}, dtype);
  }
  // With fewer outputs or terms, copying the windows takes longer than the arithmetic.
  constexpr std::int64_t kLeastForMatmul = 16;
  if (std::min(sizes.group_outputs, sizes.taps * sizes.group_channels) >= kLeastForMatmul) {
    return convolve_by_matmul(stream, input, weight, sizes);
  }
  return convolve_directly(stream, input, weight, sizes, dtype);
}

}  // namespace ingot
