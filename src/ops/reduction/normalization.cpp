#include "ingot/ops/normalization.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ingot/ops/elementwise.hpp"
#include "ingot/ops/views.hpp"
#include "ops/neighbours.hpp"
#include "ops/operation.hpp"
#include "ops/reduction/team.hpp"
#include "ops/walk.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::divide_rounding_up;
using detail::fail;
using detail::kLanes;
using detail::kLargestTeam;

/// As in normalize.metal.
struct Rows {
  std::uint64_t count;
  std::uint64_t length;
  std::uint32_t rank;
  std::uint32_t team;
  float eps;
  std::uint32_t padding = 0;
};

constexpr std::string_view kSoftmax = "Scaling::softmax";
constexpr std::string_view kRms = "Scaling::rms";
constexpr std::string_view kLayer = "Scaling::layer";

struct Scaling {
  std::string_view how;  ///< In row.h.
  DType dtype;
  float eps = 0;
  /// Contiguous, and of that dtype.
  std::optional<Array> weight = {};
  std::optional<Array> bias = {};
};

/// For `Row` in row.h.
struct RowSchedule {
  std::size_t team;
  std::size_t width;
  std::size_t held;
};

/// Reading a row again from the cache is free, but computing its exponentials again is not.
RowSchedule cpu_row_schedule(const Scaling& scaling, std::size_t length) {
  constexpr std::size_t kHeld = 512;
  return {kLanes, 1, scaling.how == kSoftmax && length <= kLanes * kHeld ? kHeld : 0};
}

RowSchedule gpu_schedule(std::size_t rows, std::size_t length, std::size_t width) {
  const std::size_t chunks = length / width;
  std::size_t held = width == 1 ? 16 : 4;
  if (chunks > kLargestTeam * held) return {kLargestTeam, width, 0};
  // Several loads in flight give a full device its bandwidth; an idle one is quickest with one
  // each.
  if (chunks <= kLargestTeam && rows * chunks <= detail::kGpuThreads) held = 1;
  const std::size_t threads = divide_rounding_up(chunks, held);
  if (threads > kLanes) return {detail::round_up(threads, kLanes), width, held};
  // A team's accesses should cover whole sectors of memory.
  return {std::bit_ceil(std::max(threads, std::min<std::size_t>(chunks, 4))), width, held};
}

/// The most elements that every array can move at once, in every row.
std::size_t chunk_width(const Array& x, const detail::Walk& rows, const Scaling& scaling) {
  const std::size_t width = 16 / std::max(size_of(x.dtype()), size_of(scaling.dtype));
  bool aligned = detail::is_aligned(x, 16) && x.shape().lengths().back() % width == 0;
  for (std::size_t axis = 0; axis < rows.rank(); ++axis) {
    aligned = aligned && (rows.length(axis) == 1 || rows.stride(axis, 0) % width == 0);
  }
  for (const auto* parameter : {&scaling.weight, &scaling.bias}) {
    aligned = aligned && (!*parameter || detail::is_aligned(**parameter, 16));
  }
  return aligned ? width : 1;
}

Array scale_rows(const Stream& stream, const Array& input, const Scaling& scaling) {
  Array result = empty(stream, input.shape(), scaling.dtype);
  if (result.empty()) return result;
  const Array x = input.strides().back() == 1 ? input : contiguous(stream, input);
  const auto length = static_cast<std::size_t>(x.shape().lengths().back());
  const std::size_t count = x.size() / length;
  const detail::Walk walk(x.shape().lengths().first(x.rank() - 1), {x.strides()});
  const bool few_threads = !detail::strengths_of(stream).many_threads;
  const auto [team, width, held] = few_threads
                                       ? cpu_row_schedule(scaling, length)
                                       : gpu_schedule(count, length, chunk_width(x, walk, scaling));
  const detail::TeamGrid grid = detail::team_grid(stream, count, team);
  detail::Builtin(stream, "normalize.metal", "normalize_rows",
                  {scaling.how, x.dtype(), scaling.dtype, few_threads, width, held})
      .buffer(x)
      .buffer(result)
      .buffer(scaling.weight)
      .buffer(scaling.bias)
      .value(Rows{count, length, static_cast<std::uint32_t>(walk.rank()),
                  static_cast<std::uint32_t>(team), scaling.eps})
      .bytes(walk.bytes())
      .launch(Threadgroups(grid.groups), grid.threads);
  if ((scaling.how == kRms || scaling.how == kLayer) && count == 1 && held == 1 && width > 1 &&
      x.dtype() == scaling.dtype) {
    detail::explain_last_launch(stream, [&] {
      return detail::RowNorm{scaling.how, x, scaling.weight, scaling.bias, scaling.eps, result};
    });
  }
  return result;
}

Array scale_axis(std::string_view operation, const Stream& stream, const Array& x, int axis,
                 const Scaling& scaling) {
  if (detail::checked_axis(operation, axis, x.rank()) + 1 == x.rank()) {
    return scale_rows(stream, x, scaling);
  }
  const Array swapped = scale_rows(stream, swap_axes(stream, x, axis, -1), scaling);
  return contiguous(stream, swap_axes(stream, swapped, axis, -1));
}

void check_eps(std::string_view operation, float eps, bool may_be_zero = false) {
  if (!std::isfinite(eps) || eps < 0 || (eps == 0 && !may_be_zero)) {
    fail(ErrorKind::invalid_operation, "{}: eps must be finite and {}, not {}", operation,
         may_be_zero ? "at least 0" : "positive", eps);
  }
}

/// Checks the arrays, and brings the parameters to the promoted dtype.
Array norm(std::string_view operation, const Stream& stream, const Array& x, Scaling scaling) {
  const Shape row = {x.shape()[detail::checked_axis(operation, -1, x.rank())]};
  const auto admit = [&](std::string_view name, const std::optional<Array>& parameter) {
    if (!parameter) return;
    if (parameter->shape() != row) {
      fail(ErrorKind::invalid_shape, "{}: the {} must have shape {}, not {}", operation, name,
           to_string(row), to_string(parameter->shape()));
    }
    scaling.dtype = promote(scaling.dtype, parameter->dtype());
  };
  admit("weight", scaling.weight);
  admit("bias", scaling.bias);
  detail::check_float(operation, "the promoted dtype", scaling.dtype);
  for (auto* parameter : {&scaling.weight, &scaling.bias}) {
    if (*parameter) *parameter = contiguous(stream, astype(stream, **parameter, scaling.dtype));
  }
  return scale_rows(stream, x, scaling);
}

}  // namespace

Array softmax(const Stream& stream, const Array& x, int axis, bool /*precise*/) {
  INGOT_OPERATION(softmax, x, axis);
  return scale_axis("softmax", stream, x, axis, {kSoftmax, detail::at_least_float(x.dtype())});
}

Array log_softmax(const Stream& stream, const Array& x, int axis) {
  INGOT_OPERATION(log_softmax, x, axis);
  return scale_axis("log_softmax", stream, x, axis,
                    {"Scaling::log_softmax", detail::at_least_float(x.dtype())});
}

Array rms_norm(const Stream& stream, const Array& x, const std::optional<Array>& weight,
               float eps) {
  INGOT_OPERATION(rms_norm, x, weight, eps);
  check_eps("rms_norm", eps, true);
  return norm("rms_norm", stream, x, {kRms, x.dtype(), eps, weight});
}

Array layer_norm(const Stream& stream, const Array& x, const std::optional<Array>& weight,
                 const std::optional<Array>& bias, float eps) {
  INGOT_OPERATION(layer_norm, x, weight, bias, eps);
  check_eps("layer_norm", eps);
  return norm("layer_norm", stream, x, {kLayer, x.dtype(), eps, weight, bias});
}

Array l2_normalize(const Stream& stream, const Array& x, int axis, float eps) {
  INGOT_OPERATION(l2_normalize, x, axis, eps);
  check_eps("l2_normalize", eps);
  return scale_axis("l2_normalize", stream, x, axis, {"Scaling::l2", DType::float32, eps});
}

}  // namespace ingot
