// Intel's AMX. Local arrays are interleaved by lane, so 32 words of each lane are a matrix of
// 32 x 32 in memory, which is four of the unit's tiles.
#pragma once

#include <llvm/IR/Instructions.h>

#include <cstdint>

namespace ingot::compiler {

class Lanes;

inline constexpr std::uint64_t kMatrixUnitWordBytes = 4;

/// For a call of `__ingot_matrix_unit`.
void emit_matrix_unit_step(Lanes& lanes, llvm::CallInst& call);

}  // namespace ingot::compiler
