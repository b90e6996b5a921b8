// Functions that vectorized code calls in place of long sequences. Each is defined on first use.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "compiler/bounds/bounds.hpp"
#include "compiler/cpu/lane_layout.hpp"

namespace ingot::compiler {

/// `void(a0, a1, b0, b1, c0, c1)` adds a * b to c. Each argument points to one of a tile's two
/// elements, as a float for each lane.
llvm::Function& tile_product_routine(llvm::Module& module, const VectorUnit& unit);
/// Where a lane's element lies among the 32 at one of those addresses: bits 3 and 4 trade places.
llvm::Value* place_in_tile_slot(llvm::IRBuilderBase& builder, llvm::Value* lane);
bool is_tile_product_call(const llvm::Instruction& instruction);

enum class Transfer : std::uint8_t { gather, scatter };

/// Copies what one lane accesses, as far as it lies inside the bounds, if there are any.
void copy_row(llvm::IRBuilderBase& builder, Transfer transfer, llvm::Value* memory,
              llvm::Value* row, std::uint64_t bytes, const std::optional<Bounds>& bounds);

/// `void(i64 base, ptr offsets, i32 mask, ptr rows)` copies `bytes` for each active lane, between
/// `base + offsets[lane]` and the lane's row. A guarded one also takes the two bounds.
llvm::Function& transfer_routine(llvm::Module& module, Transfer transfer, unsigned width,
                                 std::uint64_t bytes, bool is_guarded, bool is_rare);

}  // namespace ingot::compiler
