// Decoding is a chain of small kernels around products of one row, and on a GPU each link costs
// microseconds. So these launches tell a trace what they do, and it merges those that are adjacent.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "ops/builtin.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/operation.hpp"

namespace ingot::detail {

/// A norm of one row, by a thread for each 16 bytes. Its arrays have one dtype, and are aligned.
struct RowNorm {
  std::string_view how;  ///< A `Scaling` of row.h.
  Array x;
  std::optional<Array> weight, bias;
  float eps;
  Array result;
};

/// RoPE of all the features of consecutive heads, at one position.
struct RowRotation {
  Array x;
  std::optional<Array> frequencies, offsets;
  bool traditional;
  std::vector<std::byte> parameters;  ///< A `Rotation` of rotation.h.
  Array result;
};

class Neighbours;

/// A product of one row. Both arrays are vectors of consecutive elements.
struct RowProduct {
  Array x;
  Array result;
  /// Launches it again, merged. Besides the neighbours' memory, it uses only what it used before.
  std::function<void(const Stream&, const Neighbours&)> launch_with;
  bool gains_from_norm = true;  ///< Each threadgroup would repeat it.
};

struct Meaning : std::variant<RowNorm, RowRotation, RowProduct> {
  using variant::variant;
};

/// If a trace is being made, tells it that the launch just before does what `describe` returns.
void explain_last_launch(const Stream& stream, const auto& describe) {
  if (Tracer* tracer = tracer_of(stream)) tracer->explain_last_step(Meaning(describe()));
}

/// The consecutive elements that start where `array` does.
Array as_vector(const Array& array, std::int64_t length);

/// A kind of weights in streamed_products.metal.
struct StreamedWeights {
  std::size_t tile;  ///< The columns that a team takes at once.
  /// A product is short if a processor has at most this many SIMD-groups' shares of tiles.
  std::size_t short_shares;
};

inline constexpr StreamedWeights kDenseWeights = {2, 0};
inline constexpr StreamedWeights kFourBitWeights = {4, 32};

/// The sizes of a kernel in streamed_products.metal.
struct Streaming {
  /// Absent if the device or the product does not suit those kernels. `pitches` are the weights',
  /// in bytes.
  static std::optional<Streaming> of(const Stream& stream, DType dtype, std::int64_t depth,
                                     std::int64_t columns, const StreamedWeights& weights,
                                     std::initializer_list<std::int64_t> pitches);

  std::uint32_t team, teams;
  bool is_whole;
  std::size_t threadgroups;
};

/// What is merged with one product. It refers to the steps, which must outlive it.
class Neighbours {
 public:
  explicit Neighbours(const RowProduct& product) : product_(product) {}

  // These return whether the step reads or writes the product's vectors in a way that can be
  // merged. Whether it shares any other memory with the product is for the caller to check.
  bool precede_by(const RowNorm& norm);
  bool follow_by(const RowRotation& rotation);
  bool follow_by(const Expression& expression);

  /// What the kernel reads in place of the product's row.
  [[nodiscard]] const Array& x() const { return norm_ != nullptr ? norm_->x : product_.x; }
  /// Of merged_products.metal. The templates after the follower's are the caller's.
  [[nodiscard]] Builtin kernel(const Stream& stream, std::string_view name,
                               std::initializer_list<TemplateArgument> templates) const;
  /// The caller has bound the product's arguments. A processor runs `resident` threadgroups at
  /// once.
  void launch(const Stream& stream, Builtin& kernel, std::size_t tiles, std::size_t resident) const;

  /// The same two for streamed_products.metal.
  [[nodiscard]] Builtin kernel(const Stream& stream, std::string_view name,
                               const Streaming& streaming,
                               std::initializer_list<TemplateArgument> templates) const;
  void launch(Builtin& kernel, const Streaming& streaming) const;

 private:
  void bind(Builtin& kernel) const;
  /// Where a view starts in the result, if it is a run of its elements.
  [[nodiscard]] std::optional<std::size_t> start_in_result(const Array& view) const;
  [[nodiscard]] bool is_result(const Array& view) const {
    return view.buffer() == product_.result.buffer();
  }
  [[nodiscard]] std::string row_source(std::size_t simdgroups) const;
  [[nodiscard]] std::string follower_source() const;
  void bind_expression(Builtin& kernel) const;

  const RowProduct& product_;
  const RowNorm* norm_ = nullptr;
  const RowRotation* rotation_ = nullptr;
  const Expression* expression_ = nullptr;
  std::uint32_t distance_ = 1;
  std::uint32_t first_turned_ = 0;
};

/// Launches it with no neighbours, and lets a trace add some.
void launch_alone(const Stream& stream, const RowProduct& product);

}  // namespace ingot::detail
