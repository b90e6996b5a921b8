#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ops/elementwise/expression.hpp"

namespace ingot::detail {

/// How an array lies along the innermost axis.
enum class Run : std::uint8_t {
  consecutive,  ///< And aligned to a thread's whole chunk, unless that is upright.
  repeated,
  strided,
  transposed,  ///< Strided, but consecutive along an upright chunk.
};

/// All that the text of an element-wise kernel depends on.
struct KernelForm {
  std::vector<Node> nodes;
  std::vector<std::uint16_t> outputs;
  std::vector<Run> runs;  ///< Of the inputs, then of the outputs.
  std::size_t rank = 1;
  std::size_t width = 1;  ///< Elements for each thread.
  bool upright = false;   ///< They come from consecutive rows, and not from one.

  friend bool operator==(const KernelForm&, const KernelForm&) = default;
};

/// Defines `v0`, `v1` and so on as the nodes' values, from `constants` and the inputs' MSL.
std::string node_statements(std::span<const Node> nodes, std::span<const std::string> inputs);

inline constexpr std::string_view kElementwiseKernel = "elementwise";

/// The kernel takes the inputs, the outputs, a 32-bit `Walk` over them, and the constants. The
/// grid's x counts chunks of the innermost axis, and its y counts rows.
std::string elementwise_source(const KernelForm& form);

}  // namespace ingot::detail
