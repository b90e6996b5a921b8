#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "compiler/random/geometry.hpp"
#include "compiler/random/machine.hpp"

namespace ingot::test::random {

enum class Space : std::uint8_t {
  bytes,                 ///< An argument that is passed by value.
  input,                 //
  output,                //
  threadgroup_argument,  //
  threadgroup,           ///< This and the rest are no arguments.
  thread,
};

struct Argument {
  std::string name;
  Space space;
  Bytes before;
  Bytes after;  ///< What the interpreter leaves in an output.
};

/// A kernel named `test`, and launches of it with different data.
struct RandomKernel {
  std::string source;
  Geometry geometry;
  bool safe_math;
  std::vector<std::vector<Argument>> launches;  ///< The buffers are in the order of their indices.
  std::size_t statement_count;
};

/// Leaving out statements, by number, gives a kernel that is otherwise the same and as valid.
RandomKernel generate_kernel(std::uint64_t seed, const std::set<std::size_t>& omitted = {});

}  // namespace ingot::test::random
