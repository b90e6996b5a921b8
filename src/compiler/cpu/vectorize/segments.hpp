// Ways to cut memory into stretches that each take one vector access, where the lanes' addresses
// follow a pattern but are not in memory's order.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <optional>

#include "compiler/analysis/lane_shape.hpp"

namespace ingot::compiler {

/// Equally long stretches of memory, between the least and the greatest address of the lanes.
struct Segments {
  llvm::SmallVector<std::int64_t> starts;  ///< In bytes from lane 0's address.
  unsigned length = 0;                     ///< In elements.
  llvm::SmallVector<int> elements;  ///< Where each member of each lane lies in them, end to end.
};

/// The addresses of each member of each lane, in bytes from lane 0's.
class Places {
 public:
  Places(const LaneShape& shape, unsigned members, std::uint64_t element_bytes);

  /// Few segments that hold those elements once each, and nothing else.
  [[nodiscard]] std::optional<Segments> tiled() const;
  /// One block each, with odd gaps between them, as quantized weights have.
  [[nodiscard]] std::optional<Segments> odd_blocks() const;
  /// Few blocks that hold all the elements among others, as where lanes share their scales.
  [[nodiscard]] std::optional<Segments> covered() const;

 private:
  [[nodiscard]] std::optional<Segments> in_lane_order() const;

  llvm::SmallVector<std::int64_t> places_;
  llvm::SmallVector<std::int64_t> ordered_;
  std::uint64_t bytes_;  ///< Of one element.
};

}  // namespace ingot::compiler
