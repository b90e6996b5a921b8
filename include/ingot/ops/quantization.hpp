// Weights in few bits, laid out as MLX stores them, and products that read them as they are.
#pragma once

#include <cstddef>

#include "ingot/array.hpp"
#include "ingot/export.hpp"
#include "ingot/ops/gather_indices.hpp"
#include "ingot/stream.hpp"

namespace ingot {

/// Each `group_size` neighbours share a scale and a bias, and are `code * scale + bias`.
class INGOT_API Quantization {
 public:
  /// Throws `invalid_quantization` unless the group size is positive and `bits` is 2, 3, 4, 5, 6
  /// or 8.
  Quantization(int group_size, int bits);

  [[nodiscard]] int group_size() const noexcept { return group_size_; }
  [[nodiscard]] int bits() const noexcept { return bits_; }

  friend bool operator==(const Quantization&, const Quantization&) = default;

 private:
  int group_size_;
  int bits_;
};

/// How codes without a bias fill 32-bit words, for kernels of your own.
class INGOT_API SymmetricQuantization {
 public:
  /// Throws `invalid_quantization` unless `bits` is 4 or 8.
  explicit SymmetricQuantization(int bits);

  [[nodiscard]] int bits() const noexcept { return bits_; }
  [[nodiscard]] std::size_t elements_per_word() const noexcept;
  /// Rounds up.
  [[nodiscard]] std::size_t packed_words(std::size_t elements) const noexcept;

  friend bool operator==(const SymmetricQuantization&, const SymmetricQuantization&) = default;

 private:
  int bits_;
};

/// An array of shape `[..., K]`, packed along its last axis. The parts may be any views. An
/// operation throws `invalid_quantization` if they do not fit together.
struct QuantizedArray {
  Array weights;  ///< `uint32 [..., K * bits / 32]`. A row is one little-endian stream of codes.
  Array scales;   ///< Floats, `[..., K / group_size]`.
  Array biases;   ///< Floats, in the shape of the scales.
  Quantization quantization;
};

/// The same in MXFP8, where each 32 neighbours are E4M3 values times one power of two.
struct Mxfp8Array {
  Array weights;  ///< `uint32 [..., K / 4]`, with the first value in the lowest byte.
  Array scales;   ///< `uint8 [..., K / 32]`: the exponent plus 127.
};

/// The same in MXFP4, where the values are E2M1.
struct Mxfp4Array {
  Array weights;  ///< `uint32 [..., K / 8]`, with the first value in the lowest four bits.
  Array scales;   ///< `uint8 [..., K / 32]`: the exponent plus 127.
};

/// `x` holds floats and has at least two axes. The group size must be 32, 64 or 128, and divide
/// the last. Scales and biases get the dtype of `x`.
INGOT_API QuantizedArray quantize(const Stream& stream, const Array& x, Quantization quantization);
/// The result has the promoted dtype of the scales and biases.
INGOT_API Array dequantize(const Stream& stream, const QuantizedArray& w);

/// `matmul` of `x` and the values of `w`, which is `[..., N, K]` if `transpose` and otherwise
/// `[..., K, N]`. The result has the promoted dtype of `x`, the scales and the biases.
INGOT_API Array quantized_matmul(const Stream& stream, const Array& x, const QuantizedArray& w,
                                 bool transpose);

struct GatherQmmOptions {
  bool transpose = false;
  /// A hint that never changes the result.
  bool sorted_indices = false;
};

/// Multiplies each matrix of `x`, `[..., M, K]`, by the one that an index picks from the flattened
/// batch of `w`. The batch of `x` broadcasts against `indices`. As in `take`, a negative index
/// counts from the end, and one that is still out of range picks the nearest end.
INGOT_API Array gather_qmm(const Stream& stream, const Array& x, const QuantizedArray& w,
                           const Array& indices, GatherQmmOptions options = {});

/// The same with indices for either factor, or for both.
INGOT_API Array gather_qmm(const Stream& stream, const Array& x, const QuantizedArray& w,
                           const GatherIndices& indices, GatherQmmOptions options = {});

/// Rounds floats to E4M3 bytes, with ties to even. Overflow, infinity and NaN become 448 or -448.
INGOT_API Array to_fp8(const Stream& stream, const Array& x);
/// Decodes `uint8` to a float dtype. No code is NaN: 0x7F is 480.
INGOT_API Array from_fp8(const Stream& stream, const Array& x, DType dtype);

/// `x` holds floats and has at least two axes, of which the last is a multiple of 32.
INGOT_API Mxfp8Array quantize_mxfp8(const Stream& stream, const Array& x);
INGOT_API Array dequantize_mxfp8(const Stream& stream, const Mxfp8Array& w,
                                 DType dtype = DType::bfloat16);
/// As `quantized_matmul`. `x` holds floats, and the result has its dtype.
INGOT_API Array mxfp8_matmul(const Stream& stream, const Array& x, const Mxfp8Array& w,
                             bool transpose);

/// These three are as for MXFP8.
INGOT_API Mxfp4Array quantize_mxfp4(const Stream& stream, const Array& x);
INGOT_API Array dequantize_mxfp4(const Stream& stream, const Mxfp4Array& w,
                                 DType dtype = DType::bfloat16);
INGOT_API Array mxfp4_matmul(const Stream& stream, const Array& x, const Mxfp4Array& w,
                             bool transpose);
/// As `gather_qmm`. `x` holds floats, and the result has its dtype.
INGOT_API Array gather_mxfp4(const Stream& stream, const Array& x, const Mxfp4Array& w,
                             const GatherIndices& indices, GatherQmmOptions options = {});

}  // namespace ingot
