#include "ingot/ops/rope.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "ingot/ops/elementwise.hpp"
#include "ops/batch_integers.hpp"
#include "ops/builtin.hpp"
#include "ops/neighbours.hpp"
#include "ops/operation.hpp"
#include "ops/walk.hpp"
#include "support/fail.hpp"

namespace ingot {

auto array_members(detail::MaybeConst<RopeOptions> auto& options) {
  return std::tie(options.offset);
}

namespace {

using detail::fail;

constexpr std::int64_t kLongestAxis = std::int64_t{1} << 30;
/// Below this many elements, a GPU finishes soonest with a thread for each pair.
constexpr std::size_t kFillsGpu = std::size_t{1} << 19;

// These two are as in rotation.h.

struct Precise {
  Precise() = default;
  explicit Precise(double value)
      : high(static_cast<float>(value)), low(static_cast<float>(value - high)) {}

  float high = 0;
  float low = 0;
};

struct Rotation {
  std::int64_t batch_stride, position_stride, feature_stride, frequency_stride;
  std::int64_t offset;
  detail::BatchIntegers offsets;
  std::uint32_t heads, heads_per_thread, head_blocks, positions, features, pairs;
  Precise rate;
  std::array<Precise, 30> ratios;
};

void check_positive(std::string_view operation, std::string_view what, double value) {
  if (!std::isfinite(value) || value <= 0) {
    fail(ErrorKind::invalid_rope, "{}: {} must be finite and positive, not {}", operation, what,
         value);
  }
}

/// Checks the arguments that both operations have.
Rotation describe(std::string_view operation, const Array& x, const RopeOptions& options) {
  detail::check_float(operation, "x", x.dtype());
  if (x.rank() < 3) {
    fail(ErrorKind::invalid_rope, "{}: x must be [B, ..., T, D], with at least 3 axes, not {}",
         operation, to_string(x.shape()));
  }
  const std::size_t last = x.rank() - 1;
  const std::int64_t positions = x.shape()[last - 1];
  const std::int64_t features = x.shape()[last];
  const std::int64_t dimensions = options.dimensions.value_or(features);
  if (dimensions <= 0 || dimensions % 2 != 0 || dimensions > features) {
    fail(ErrorKind::invalid_rope, "{}: dimensions must be positive, even and at most {}, not {}",
         operation, features, dimensions);
  }
  check_positive(operation, "scale", options.scale);
  const std::int64_t sequences = x.empty() ? 0 : std::ssize(x) / positions / features;
  if (std::max({sequences, positions, features}) > kLongestAxis) {
    fail(ErrorKind::limit_exceeded, "{}: expected at most {} sequences, positions and features: {}",
         operation, kLongestAxis, to_string(x.shape()));
  }

  Rotation rotation{};
  if (const auto* offsets = std::get_if<Array>(&options.offset)) {
    rotation.offsets = detail::batch_integers(operation, "offset", ErrorKind::invalid_rope,
                                              *offsets, x.shape()[0]);
  } else {
    rotation.offset = std::get<std::int64_t>(options.offset);
  }
  rotation.batch_stride = x.strides()[0];
  rotation.position_stride = x.strides()[last - 1];
  rotation.feature_stride = x.strides()[last];
  rotation.heads = static_cast<std::uint32_t>(x.empty() ? 0 : sequences / x.shape()[0]);
  rotation.positions = static_cast<std::uint32_t>(positions);
  rotation.features = static_cast<std::uint32_t>(features);
  rotation.pairs = static_cast<std::uint32_t>(dimensions / 2);
  rotation.rate = Precise(options.scale / (2 * std::numbers::pi));
  return rotation;
}

/// How many consecutive features a thread can move at once.
std::uint32_t widest_chunk(const Array& x, const Rotation& rotation) {
  const auto width = static_cast<std::uint32_t>(16 / size_of(x.dtype()));
  const bool fits = rotation.pairs % width == 0 && detail::has_aligned_rows(x);
  return fits ? width : 1;
}

Array rotate(const Stream& stream, const Array& x, const std::optional<Array>& frequencies,
             const RopeOptions& options, Rotation rotation) {
  Array result = empty(stream, x.shape(), x.dtype());
  if (result.empty()) return result;
  const bool few_threads = !detail::strengths_of(stream).many_threads;
  const bool is_large = x.size() >= kFillsGpu;
  const std::uint32_t width = !few_threads && is_large ? widest_chunk(x, rotation) : 1;
  rotation.heads_per_thread = few_threads ? 32 : (is_large ? 4 : 1);
  rotation.head_blocks = (rotation.heads - 1) / rotation.heads_per_thread + 1;

  const std::uint32_t columns = (rotation.features - 1) / (2 * width) + 1;
  const std::uint32_t group_width = width > 1 ? std::min(std::bit_ceil(columns), 32U) : 32;
  const std::uint32_t group_height = few_threads ? 1 : 128 / group_width;
  const std::size_t head_axes = x.rank() - 3;
  const detail::Walk heads(x.shape().lengths().subspan(1, head_axes),
                           {x.strides().subspan(1, head_axes)});
  std::optional<Array> offsets;
  if (const auto* given = std::get_if<Array>(&options.offset)) offsets = *given;
  detail::Builtin(
      stream, "rope.metal", "rope",
      {x.dtype(), heads.rank(), options.traditional, width, rotation.feature_stride == 1})
      .buffer(x)
      .buffer(frequencies)
      .buffer(offsets)
      .buffer(result)
      .value(rotation)
      .bytes(heads.bytes())
      .launch(
          Threadgroups((columns - 1) / group_width + 1, (rotation.positions - 1) / group_height + 1,
                       x.shape()[0] * rotation.head_blocks),
          {group_width, group_height});
  if (x.shape()[0] == 1 && rotation.positions == 1 && 2 * rotation.pairs == rotation.features) {
    detail::explain_last_launch(stream, [&] {
      const auto bytes = std::as_bytes(std::span(&rotation, 1));
      return detail::RowRotation{
          x, frequencies, offsets, options.traditional, {bytes.begin(), bytes.end()}, result};
    });
  }
  return result;
}

}  // namespace

Array rope(const Stream& stream, const Array& x, double base, const RopeOptions& options) {
  INGOT_OPERATION(rope, x, base, options);
  Rotation rotation = describe("rope", x, options);
  check_positive("rope", "base", base);
  double ratio = std::pow(base, -1.0 / rotation.pairs);
  for (std::size_t bit = 0; (rotation.pairs - 1) >> bit != 0; ++bit, ratio *= ratio) {
    rotation.ratios.at(bit) = Precise(ratio);
  }
  return rotate(stream, x, std::nullopt, options, rotation);
}

Array rope_with_frequencies(const Stream& stream, const Array& x, const Array& frequencies,
                            const RopeOptions& options) {
  INGOT_OPERATION(rope_with_frequencies, x, frequencies, options);
  Rotation rotation = describe("rope_with_frequencies", x, options);
  if (frequencies.shape() != Shape(rotation.pairs)) {
    fail(ErrorKind::invalid_rope,
         "rope_with_frequencies: frequencies must have the shape [{}], not {}", rotation.pairs,
         to_string(frequencies.shape()));
  }
  const Array divisors = astype(stream, frequencies, DType::float32);
  rotation.frequency_stride = divisors.strides()[0];
  return rotate(stream, x, divisors, options, rotation);
}

}  // namespace ingot
