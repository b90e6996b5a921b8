// The factors of a tile product, as tensor cores take them.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <utility>

namespace ingot::compiler {

/// A lane's two elements of an 8x8 tile.
using Tile = std::pair<llvm::Value*, llvm::Value*>;

/// A product takes those of each of these, in order, as floats.
inline constexpr unsigned kLeft = 0;
inline constexpr unsigned kRight = 2;
inline constexpr unsigned kAddend = 4;

/// The halves or bfloats that a factor was widened from, or could have been; otherwise nulls.
Tile narrow_factor(const llvm::CallInst& product, unsigned side);

/// Two 16-bit elements in one register.
llvm::Value* pack(llvm::IRBuilderBase& builder, const Tile& tile);
/// The whole warp must run it.
llvm::Value* transpose_packed(llvm::IRBuilderBase& builder, llvm::Value* packed);

}  // namespace ingot::compiler
