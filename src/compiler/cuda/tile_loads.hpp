#pragma once

#include <llvm/IR/IRBuilder.h>

#include <array>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "compiler/analysis/lane_analysis.hpp"
#include "compiler/cuda/tile_registers.hpp"
#include "compiler/ir/kernel_module.hpp"

namespace ingot::compiler {

/// Fetches up to four 16-bit tiles from threadgroup memory with one `ldmatrix`, which also
/// transposes for free. It goes by the addresses that the lanes read, since kernels load tiles by
/// hand as often as with `simdgroup_load`. Every warp must be whole, and in the lane order of the
/// tensor cores.
class TileLoader {
 public:
  TileLoader(const KernelModule& kernel, const LaneAnalysis& analysis)
      : kernel_(kernel), analysis_(analysis) {}

  /// A register for each of one, two or four tiles; empty if they do not lie in memory that way.
  llvm::SmallVector<llvm::Value*, 4> load(llvm::ArrayRef<Tile> tiles, bool by_columns);

 private:
  /// Memory holds a tile as eight aligned lines of 16 bytes.
  struct Layout {
    const llvm::BasicBlock* block;
    std::map<const llvm::Value*, std::uint16_t> terms;  ///< Whose multiples add up to a base.
    std::int16_t pitch;
    bool lines_are_columns;

    friend auto operator<=>(const Layout&, const Layout&) = default;
  };

  struct Place {
    Layout layout;
    std::uint16_t corner;                  ///< Bytes from the base.
    std::array<llvm::LoadInst*, 2> loads;  ///< The first reads from the first element on.
  };

  [[nodiscard]] std::optional<Place> find_place(const Tile& tile) const;
  llvm::Value* line_address(llvm::IRBuilderBase& builder, llvm::ArrayRef<Place> places);

  const KernelModule& kernel_;
  const LaneAnalysis& analysis_;
  /// Addresses are constant distances from one tile's, so that they share a register.
  std::map<Layout, Place> anchors_;
  std::map<std::pair<std::vector<Tile>, bool>, llvm::SmallVector<llvm::Value*, 4>> loaded_;
};

}  // namespace ingot::compiler
