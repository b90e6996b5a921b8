// One description of all packed formats, which is all that the kernels need.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>

#include "ingot/ops/quantization.hpp"
#include "ops/operation.hpp"

namespace ingot {

auto array_members(detail::MaybeConst<QuantizedArray> auto& w) {
  return std::tie(w.weights, w.scales, w.biases);
}

auto array_members(detail::MaybeConst<Mxfp8Array> auto& w) { return std::tie(w.weights, w.scales); }

auto array_members(detail::MaybeConst<Mxfp4Array> auto& w) { return std::tie(w.weights, w.scales); }

}  // namespace ingot

namespace ingot::detail {

inline constexpr int kWordBits = 32;
inline constexpr int kMicroscaledGroup = 32;
/// This many codes fill whole words at any width.
inline constexpr int kBlockCodes = 32;

/// Parts that are known to fit together.
struct Packed {
  Array weights;
  Array scales;
  std::optional<Array> biases;  ///< Absent in MXFP8 and MXFP4.
  int group_size;
  int bits;

  /// Of the values.
  [[nodiscard]] Shape shape() const;
  /// That of the scales and biases, promoted.
  [[nodiscard]] DType scale_dtype() const;
  /// How many values of a row a thread of `decode_run` takes.
  [[nodiscard]] int run_width() const { return group_size % 8 == 0 ? 8 : 1; }
};

/// These throw `invalid_quantization` or `unsupported_dtype`.
Packed checked_parts(std::string_view operation, const QuantizedArray& w);
Packed checked_parts(std::string_view operation, const Mxfp8Array& w);
Packed checked_parts(std::string_view operation, const Mxfp4Array& w);

Shape with_last_axis(const Shape& shape, std::int64_t length);

/// `x` in that dtype, with each row consecutive and starting at a multiple of `alignment` bytes. It
/// is copied only if need be. The rows' size must be such a multiple.
Array with_plain_rows(const Stream& stream, const Array& x, DType dtype, std::size_t alignment);
/// The same, and contiguous.
Array packed_tightly(const Stream& stream, const Array& x, DType dtype, std::size_t alignment);

Array decode(const Stream& stream, const Packed& w, DType dtype);

}  // namespace ingot::detail
