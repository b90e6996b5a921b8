#pragma once

#include <llvm/ADT/SmallVector.h>

#include <cstdint>

namespace llvm {
class Constant;
}

namespace ingot::compiler {

/// How a value differs between the lanes that compute it together. Lanes fall into aligned runs,
/// and each lane holds the value of its run's first lane plus a known offset. One run without
/// offsets is a uniform value; runs of one lane say nothing.
///
/// An inactive lane counts too, with the value that it would have computed.
struct LaneShape {
  static constexpr unsigned kAligned = 64;

  unsigned run = 1;
  llvm::SmallVector<std::int64_t, 0> offsets;  ///< By lane; empty when all are zero.
  unsigned alignment = 0;  ///< Low bits that are zero in the first lane of every run.
  /// Otherwise the pattern is only likely: it fails where an index wraps or is clamped within a
  /// run, so code that relies on it has to check.
  bool exact = true;
  llvm::Constant* lanes = nullptr;  ///< A vector, if every lane's value is known.

  static LaneShape varying() { return {}; }
  static LaneShape uniform(unsigned width, unsigned alignment = 0);
  /// Counts up by one along each run.
  static LaneShape consecutive(unsigned width, unsigned run, unsigned alignment);
  static LaneShape of_constant(llvm::Constant* lanes);

  [[nodiscard]] bool is_varying() const { return run == 1; }
  [[nodiscard]] std::int64_t offset(unsigned lane) const {
    return offsets.empty() ? 0 : offsets[lane];
  }
  /// The lanes with the least and the greatest offset in the run that starts at `first`.
  [[nodiscard]] std::pair<unsigned, unsigned> extremes(unsigned first) const;
  /// The greatest difference between two offsets of one run.
  [[nodiscard]] std::uint64_t span() const;
  /// Whether each offset fits in the zero bits, so that adding it never carries.
  [[nodiscard]] bool is_carry_free() const;

  /// The same facts, stated for runs no longer than `limit`.
  [[nodiscard]] LaneShape with_run(unsigned limit) const;
  /// The same facts, stated for the longest runs in which all lanes are equal.
  [[nodiscard]] LaneShape without_offsets() const;
  /// Wraps the offsets to a type of `bits` bits, and gives equal facts one representation.
  [[nodiscard]] LaneShape normalized(unsigned bits) const;

  friend bool operator==(const LaneShape&, const LaneShape&) = default;
};

/// What holds for a value that is one or the other, in all lanes alike.
LaneShape meet(const LaneShape& left, const LaneShape& right);

}  // namespace ingot::compiler
