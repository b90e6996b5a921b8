// Arrays in the manner of Apple's MPSNDArray, over the same storage as `Array`. Dimension 0 varies
// fastest, and every list of lengths starts with it. Dimensions beyond the rank have length 1.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/buffer.hpp"
#include "ingot/device.hpp"
#include "ingot/dtype.hpp"
#include "ingot/export.hpp"
#include "ingot/list.hpp"
#include "ingot/stream.hpp"

namespace ingot {

/// Stored lengths, and the slices and transposes through which they are seen. A change that is
/// refused leaves it as it was.
class INGOT_API NDArrayDescriptor {
 public:
  /// More than 16 dimensions, or 2^31 elements or more, throw `limit_exceeded`.
  NDArrayDescriptor(DType dtype, List<std::int64_t> lengths);

  [[nodiscard]] DType dtype() const noexcept { return dtype_; }
  void set_dtype(DType dtype) noexcept { dtype_ = dtype; }

  [[nodiscard]] std::size_t rank() const noexcept { return order_.size(); }
  /// Adds slow dimensions of length 1, or reshapes to the first `rank` lengths.
  void set_rank(std::size_t rank);

  /// After slices and transposes.
  [[nodiscard]] std::int64_t length(std::size_t dimension) const noexcept;
  [[nodiscard]] std::vector<std::int64_t> lengths() const;

  /// Otherwise each stored row is padded to a multiple of 16 bytes.
  [[nodiscard]] bool prefers_packed_rows() const noexcept { return packed_rows_; }
  void set_prefers_packed_rows(bool packed) noexcept { packed_rows_ = packed; }
  /// The bytes that the stored rows take, padding included.
  [[nodiscard]] std::size_t buffer_size() const;

  /// Replaces the stored lengths with any others, and forgets slices and transposes.
  void reshape(List<std::int64_t> lengths);
  void transpose(std::size_t dimension, std::size_t other);
  /// Slices apply before transposes, so this names a stored dimension, and replaces its slice.
  void slice(std::size_t dimension, std::int64_t start, std::int64_t length);

 private:
  friend class NDArray;

  [[nodiscard]] std::size_t row_bytes() const;
  /// The stored elements, from that byte on.
  [[nodiscard]] Array stored_in(Buffer buffer, std::size_t offset) const;
  /// What the slices and transposes show of them.
  [[nodiscard]] Array view_of(const Array& stored) const;

  DType dtype_;
  bool packed_rows_ = false;
  std::vector<std::int64_t> stored_, starts_, sliced_;
  std::vector<std::size_t> order_;  ///< The stored dimension behind each reported one.
};

/// Copies share the elements, and any thread may use them.
class INGOT_API NDArray {
 public:
  /// The contents start undefined.
  NDArray(const Device& device, const NDArrayDescriptor& descriptor);
  /// Aliases `descriptor.buffer_size()` bytes from `offset`, a multiple of the element size.
  NDArray(Buffer buffer, std::size_t offset, const NDArrayDescriptor& descriptor);
  /// Shares the elements. The array's last axis becomes dimension 0.
  explicit NDArray(Array array);
  /// A `float32` array with one dimension of length 1.
  static NDArray scalar(const Stream& stream, double value);

  /// The same elements, with dimension 0 as the last axis.
  [[nodiscard]] const Array& array() const noexcept { return array_; }

  [[nodiscard]] DType dtype() const noexcept { return array_.dtype(); }
  [[nodiscard]] std::size_t rank() const noexcept { return array_.rank(); }
  [[nodiscard]] std::int64_t length(std::size_t dimension) const noexcept;
  [[nodiscard]] std::vector<std::int64_t> lengths() const;
  /// A new descriptor of this dtype and these lengths, without slices or transposes.
  [[nodiscard]] NDArrayDescriptor descriptor() const;
  /// The size of the whole buffer behind it.
  [[nodiscard]] std::size_t resource_size() const noexcept { return array_.buffer().size(); }

  /// Reshapes to the descriptor's stored lengths, as `NDArrayIdentity::reshape` does, and applies
  /// its slices and transposes. The dtype must be the same.
  [[nodiscard]] std::optional<NDArray> view(const NDArrayDescriptor& descriptor) const;

 private:
  Array array_;
  bool packed_rows_;
};

/// Gives as many elements other lengths. Their order stays, with dimension 0 fastest.
class INGOT_API NDArrayIdentity {
 public:
  /// A view, or nothing if padding, slices or transposes prevent one. It never copies.
  static std::optional<NDArray> reshape(const NDArray& source, List<std::int64_t> lengths);
  /// Copies into `destination`, which has those lengths and the same dtype. The two may overlap.
  static void reshape_into(const Stream& stream, const NDArray& source, List<std::int64_t> lengths,
                           const NDArray& destination);
};

/// `alpha * A * B + beta * C`, where A has lengths `[K, M]`, B `[N, K]` and the result `[N, M]`.
/// Slower dimensions of length 1 broadcast, as does any such dimension of C.
class INGOT_API NDArrayMatrixMultiplication {
 public:
  /// The sources are A and B, or A, B and C.
  explicit NDArrayMatrixMultiplication(std::size_t source_count);

  [[nodiscard]] std::size_t source_count() const noexcept { return source_count_; }
  [[nodiscard]] double alpha() const noexcept { return alpha_; }
  void set_alpha(double alpha) noexcept { alpha_ = alpha; }
  [[nodiscard]] double beta() const noexcept { return beta_; }
  void set_beta(double beta) noexcept { beta_ = beta; }

  /// The result has padded rows, and the sources' promoted dtype, which must be a float.
  [[nodiscard]] NDArray encode(const Stream& stream, List<NDArray> sources) const;
  /// Casts the result into `destination`, which has its lengths and may be one of the sources.
  void encode(const Stream& stream, List<NDArray> sources, const NDArray& destination) const;

 private:
  std::size_t source_count_;
  double alpha_ = 1;
  double beta_ = 1;
};

}  // namespace ingot
