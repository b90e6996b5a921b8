#pragma once

namespace aarch64 {

/// Where the runner puts its input, so that the test can work out every address beforehand.
inline constexpr long kBase = 1L << 32;
inline constexpr long kMostBytes = 1L << 28;

struct Request {
  long entry;
  long arguments;
  long threadgroups;
  long scratch;
};

}  // namespace aarch64
