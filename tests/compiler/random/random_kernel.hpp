#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "compiler/random/machine.hpp"

namespace ingot::test::random {

using Extent = std::array<unsigned, 3>;

/// A kernel named `test`, a launch of it, and what the host interpreter makes of both.
struct RandomKernel {
  std::string source;
  Extent grid;
  Extent threadgroup;
  Bytes input;                              ///< Buffer 0.
  std::array<std::uint32_t, 3> parameters;  ///< Buffer 1.
  Bytes expected;                           ///< Buffer 2, which starts as zeros.
};

RandomKernel generate_kernel(std::uint64_t seed);

}  // namespace ingot::test::random
