// Reductions and running sums. Floats accumulate in float32, in a tree, and NaN propagates. The
// same view on the same device always gives the same bits. Results are new and contiguous.
#pragma once

#include <concepts>
#include <initializer_list>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/export.hpp"
#include "ingot/stream.hpp"

namespace ingot {

/// The axes to reduce: one, a list without repeats, or `Axes::all()`. Negative ones count from the
/// end. As in NumPy, the empty list reduces none.
class Axes {
 public:
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Axes(T axis) : Axes({std::in_range<int>(+axis) ? static_cast<int>(axis) : kMissing}) {}
  Axes(std::initializer_list<int> axes) : listed_(axes) {}
  Axes(std::vector<int> axes) : listed_(std::move(axes)) {}

  static Axes all() { return Axes(std::nullopt); }

  /// Absent for `all()`.
  [[nodiscard]] const std::optional<std::vector<int>>& listed() const noexcept { return listed_; }

 private:
  static constexpr int kMissing = std::numeric_limits<int>::max();

  explicit Axes(std::nullopt_t /*all*/) {}

  std::optional<std::vector<int>> listed_;
};

// With `keepdims`, the reduced axes stay in the result with length 1.

/// Integers wrap. Those narrower than 32 bits give `int32` or `uint32`, and `bool` gives `int32`.
INGOT_API Array sum(const Stream& stream, const Array& x, const Axes& axes = Axes::all(),
                    bool keepdims = false);
INGOT_API Array prod(const Stream& stream, const Array& x, const Axes& axes = Axes::all(),
                     bool keepdims = false);
/// Gives `float32` if `x` is not a float, and NaN for no elements.
INGOT_API Array mean(const Stream& stream, const Array& x, const Axes& axes = Axes::all(),
                     bool keepdims = false);
/// These give `bool`, and take any nonzero value for true.
INGOT_API Array all(const Stream& stream, const Array& x, const Axes& axes = Axes::all(),
                    bool keepdims = false);
INGOT_API Array any(const Stream& stream, const Array& x, const Axes& axes = Axes::all(),
                    bool keepdims = false);

// These throw `invalid_shape` if a reduced axis is empty.

INGOT_API Array max(const Stream& stream, const Array& x, const Axes& axes = Axes::all(),
                    bool keepdims = false);
INGOT_API Array min(const Stream& stream, const Array& x, const Axes& axes = Axes::all(),
                    bool keepdims = false);
/// `log(sum(exp(x)))` without overflow. Gives `float32` if `x` is not a float.
INGOT_API Array logsumexp(const Stream& stream, const Array& x, const Axes& axes = Axes::all(),
                          bool keepdims = false);
/// The `uint32` index of the first NaN, or else of the first extreme value. The axis may have up to
/// 2^32 elements.
INGOT_API Array argmax(const Stream& stream, const Array& x, int axis, bool keepdims = false);
INGOT_API Array argmin(const Stream& stream, const Array& x, int axis, bool keepdims = false);
/// The same among all elements, counted in row-major order.
INGOT_API Array argmax(const Stream& stream, const Array& x);
INGOT_API Array argmin(const Stream& stream, const Array& x);

struct CumulativeOptions {
  bool reverse = false;   ///< Start from the end of the axis.
  bool inclusive = true;  ///< Count each element in its own sum.
};

/// Keeps the dtype, except that `bool` gives `int32`. Integers wrap.
INGOT_API Array cumulative_sum(const Stream& stream, const Array& x, int axis,
                               CumulativeOptions options = {});

}  // namespace ingot
