#pragma once

#include <functional>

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

struct Builtin {
  std::size_t slot;
  std::function<Value(const Place&)> value;
};

struct Object {
  View view;
  Space space;
  /// Gives an argument's contents, if not just any will do.
  std::function<Bytes(Dice&)> fill = {};
};

/// A kernel, as MSL and as something that the host can run.
struct Program {
  Geometry geometry;
  std::vector<Builtin> builtins = {};
  std::vector<Object> objects = {};
  std::size_t variable_count = 0;
  Statement body = {};

  [[nodiscard]] std::string source() const;
  /// Makes up arguments, as `random_elements` does, and interprets the kernel on them.
  [[nodiscard]] std::vector<Argument> launch(Dice& dice, unsigned plateau) const;
};

}  // namespace ingot::test::random
