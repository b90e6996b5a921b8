// Loads from a table so short that it fits in a register or two, such as the values of a 4-bit
// code.
#pragma once

#include "compiler/bounds/range_tests.hpp"
#include "compiler/cpu/vectorize/lanes.hpp"

namespace ingot::compiler {

struct ShortTable {
  IndexedAddress address;
  unsigned entries;  ///< No index reaches this power of two.

  /// Nothing unless all lanes index one such table, and the CPU can pick from it.
  static std::optional<ShortTable> of(const Lanes& lanes, llvm::Value* pointer, llvm::Type* entry);

  /// Whether it is a constant array that has all those entries.
  [[nodiscard]] bool is_whole_constant() const;
  /// Gives each lane its entry of a vector that holds them all.
  llvm::Value* pick(Lanes& lanes, llvm::Value* all) const;
};

}  // namespace ingot::compiler
