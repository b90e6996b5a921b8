// A race-free kernel for each seed, with the results that an independent interpreter gives it.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "compiler/random/features.hpp"
#include "compiler/random/geometry.hpp"
#include "compiler/random/machine.hpp"

namespace ingot::test::random {

struct FunctionConstant {
  Type type;
  Value value;
};

/// A buffer or threadgroup argument. Several may view one object.
struct Argument {
  std::string name;
  Space space;
  std::size_t object;  ///< An index into a `Launch`.
  unsigned offset;     ///< In bytes.
};

/// All that it takes to compile a kernel, whose name is `test`.
struct KernelSource {
  std::string source;
  Geometry geometry;
  bool safe_math;
  std::vector<FunctionConstant> constants;  ///< In the order of their indices.
  std::vector<Argument> arguments;          ///< The buffers are in the order of their indices.
  Features features;
  std::size_t statement_count;

  /// The source, after comments that say how to launch it.
  [[nodiscard]] std::string describe() const;
};

/// The contents of a buffer or an array in one launch.
struct Contents {
  std::string name;
  ElementType element;
  Bytes before;
  Bytes after;  ///< What the interpreter leaves.

  /// Says where `actual` differs from `after`, unless MSL allows every difference.
  [[nodiscard]] std::optional<std::string> mismatch(const Bytes& actual) const;
};

using Launch = std::vector<Contents>;

struct RandomKernel : KernelSource {
  std::vector<Launch> launches;  ///< Each has other data.
};

struct GeneratorOptions {
  FeatureSwitches switches = FeatureSwitches::from_environment();
  /// Leaving out statements, by number, gives a kernel that is otherwise the same and as valid.
  std::set<std::size_t> omitted = {};
};

/// Only writes the kernel, which is much quicker than to interpret it.
KernelSource generate_source(std::uint64_t seed, const GeneratorOptions& options = {});
RandomKernel generate_kernel(std::uint64_t seed, const GeneratorOptions& options = {});

}  // namespace ingot::test::random
