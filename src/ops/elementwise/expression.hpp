// Element-wise work as data. One operation is a small expression, and a compiled function merges
// them; either way, one generated kernel computes it.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <variant>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/scalar.hpp"
#include "ingot/stream.hpp"

namespace ingot::detail {

/// Each node is rounded to its own dtype, so that merging expressions changes no result.
struct Node {
  enum class Kind : std::uint8_t { input, constant, cast, call };

  Kind kind;
  DType dtype;
  /// Earlier nodes, or for the first two kinds an index into `inputs` or `constants`.
  std::array<std::uint16_t, 3> operands = {};
  std::uint8_t arity = 0;       ///< How many operands are nodes.
  std::string_view function{};  ///< Of `Elementwise` in elementwise.h; in static storage.

  friend bool operator==(const Node&, const Node&) = default;
};

struct Expression {
  struct Output {
    Array array;
    std::uint16_t node;
  };

  /// All arrays have one shape. An output overlaps no other array.
  std::vector<Array> inputs;
  std::vector<Output> outputs;
  /// Launch arguments, so that their values never cause a compile.
  std::vector<std::uint64_t> constants;
  std::vector<Node> nodes;

  [[nodiscard]] const Shape& shape() const { return outputs.front().array.shape(); }

  // Each of these returns the node that has the value.
  std::uint16_t add(const Node& node);
  std::uint16_t add_input(const Array& array);
  std::uint16_t add_constant(std::uint64_t bits, DType dtype);
  std::uint16_t add_cast(std::uint16_t node, DType dtype);
};

/// Whether two arrays name the same elements in the same order.
bool is_same_view(const Array& a, const Array& b);

/// An operand, and the dtype that it is cast to.
struct Term {
  std::variant<Array, Scalar> value;
  DType dtype;
};

/// A new array that holds `function` of the broadcast terms.
Array evaluate(const Stream& stream, std::string_view function, DType result,
               std::initializer_list<Term> terms);

/// Casts and broadcasts `source` into `destination`, which it must not overlap.
void store(const Stream& stream, std::string_view operation, const Array& destination,
           const std::variant<Array, Scalar>& source);

/// A contiguous copy in new memory.
Array copy_as(const Stream& stream, const Array& x, DType dtype);

}  // namespace ingot::detail
