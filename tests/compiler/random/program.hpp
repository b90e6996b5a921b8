#pragma once

#include <array>
#include <functional>
#include <map>

#include "compiler/random/definitions.hpp"
#include "compiler/random/random_kernel.hpp"
#include "compiler/random/statement.hpp"

namespace ingot::test::random {

/// What the interpreter knows of a thread before it starts.
struct Place {
  Extent group;
  Extent size;
  Extent local;
  unsigned index;
};

struct BuiltinArgument {
  const char* type;
  const char* name;
  const char* attribute;
};

inline constexpr auto kBuiltinArguments = std::to_array<BuiltinArgument>({
    {"uint3", "position", "thread_position_in_grid"},
    {"uint3", "grid", "threads_per_grid"},
    {"uint3", "local", "thread_position_in_threadgroup"},
    {"uint3", "size", "threads_per_threadgroup"},
    {"uint3", "group", "threadgroup_position_in_grid"},
    {"uint3", "groups", "threadgroups_per_grid"},
    {"uint", "index", "thread_index_in_threadgroup"},
    {"uint", "lane", "thread_index_in_simdgroup"},
    {"uint", "simdgroup", "simdgroup_index_in_threadgroup"},
});

struct Builtin {
  std::size_t slot;
  std::function<Value(const Place&)> value;
};

struct Object {
  std::string name;
  ElementType element;
  Space space;
  unsigned length;
  /// Gives its contents, if not just any will do.
  std::function<Bytes(Dice&)> fill = {};
};

/// A kernel, as MSL and as something that the host can run.
struct Program {
  Geometry geometry;
  std::vector<Builtin> builtins = {};
  std::vector<Object> objects = {};
  std::vector<Argument> arguments = {};
  std::size_t variable_count = 0;
  Statement body = {};

  /// `declarations` has each argument's, by name.
  [[nodiscard]] std::string source(const Definitions& definitions,
                                   const std::map<std::string, std::string>& declarations) const;
  /// Makes up arguments, as `random_elements` does, and interprets the kernel on them.
  [[nodiscard]] Launch launch(Dice& dice, unsigned plateau) const;
};

}  // namespace ingot::test::random
