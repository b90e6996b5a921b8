#pragma once

#include "compiler/bounds/range_tests.hpp"
#include "compiler/cpu/vectorize/single_lanes.hpp"

namespace ingot::compiler {

/// The checks of one load or store. Where the lanes' addresses follow a pattern, a few scalar
/// instructions settle them all.
class Guard {
 public:
  /// Nothing if the instruction needs none.
  static std::optional<Guard> of(Lanes& lanes, llvm::Instruction& instruction);

  /// The thread's address.
  [[nodiscard]] llvm::Value* pointer() const { return pointer_; }
  /// The bounds, if they are the same for all lanes.
  [[nodiscard]] std::optional<Bounds> common_bounds() const;
  /// What holds for one lane's address, even where the bounds were a guess.
  [[nodiscard]] Bounds final_bounds(LaneReader& reader) const;

  /// Whether every active lane stays inside. This compares vectors.
  [[nodiscard]] llvm::Value* admits_lanes(Mask mask) const;
  /// The pointer, if its lanes differ only in an index that is worth comparing with a limit.
  [[nodiscard]] std::optional<IndexedAddress> indexed_address() const;
  /// For an address that is the same in all lanes. Returns what a load gives.
  llvm::Value* access_once(LaneReader& reader) const;

 private:
  Guard(Lanes& lanes, llvm::Instruction& access, llvm::Value* pointer, const Bounds& bounds)
      : lanes_(lanes), access_(access), pointer_(pointer), bounds_(bounds) {}

  Lanes& lanes_;
  llvm::Instruction& access_;
  llvm::Value* pointer_;
  Bounds bounds_;
};

}  // namespace ingot::compiler
