// Whether two lanes of a SIMD-group can touch the same bytes.
#pragma once

#include <llvm/ADT/MapVector.h>

#include <array>

#include "compiler/analysis/lane_analysis.hpp"
#include "protocol/launch.hpp"

namespace ingot::compiler {

enum class Collision : std::uint8_t {
  never,
  /// Only if a size makes it so: the rows of `out[row * stride + column]` overlap if the stride is
  /// less than their length.
  possible,
  /// The addresses show it, or their distance is fixed and their start comes from memory.
  evident,
};

/// An address as a constant for each lane, plus multiples of other values.
class LaneAddress {
 public:
  LaneAddress(const llvm::Value* pointer, const LaneAnalysis& analysis,
              const protocol::LaunchShape& shape);

  /// Of an access here by one lane, and one at `other` by another. If a loop has gone round between
  /// the two, the values that loops compute may have changed.
  [[nodiscard]] Collision collision(std::uint64_t bytes, const LaneAddress& other,
                                    std::uint64_t other_bytes, bool has_looped) const;

 private:
  struct Term {
    std::uint64_t factor = 0;
    unsigned zeros = 0;   ///< The value's low bits that are known to be zero.
    bool varies = false;  ///< Between lanes, in an unknown way.
    bool is_in_loop = false;
    /// Set for a counter whose step is the width of the threadgroup or the grid, to that width.
    const llvm::Value* period = nullptr;
  };

  LaneAddress(const LaneAddress& context, const llvm::Value* counter);

  void add(const llvm::Value* value, std::uint64_t factor);
  bool add_parts(const llvm::Value* value, std::uint64_t factor);
  bool add_induction(const llvm::PHINode& phi, std::uint64_t factor);
  void add_term(const llvm::Value* value, Term term);
  [[nodiscard]] bool steps_by(std::uint64_t bytes) const;
  [[nodiscard]] bool comes_from_memory(const llvm::Value* value, unsigned depth = 0) const;

  const LaneAnalysis* analysis_;
  bool has_long_rows_;                    ///< A SIMD-group lies within one row of its threadgroup.
  const llvm::Value* counter_ = nullptr;  ///< The phi whose step this is, if it is one.
  unsigned steps_ = 0;
  unsigned bits_ = 62;  ///< The sum holds in this many low bits, since an index may wrap.
  std::array<std::uint64_t, protocol::kSimdWidth> lanes_{};
  llvm::SmallMapVector<const llvm::Value*, Term, 4> terms_;
};

}  // namespace ingot::compiler
