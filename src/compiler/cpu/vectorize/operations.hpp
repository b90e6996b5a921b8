// The vector forms of single instructions.
#pragma once

#include "compiler/cpu/vectorize/lanes.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {

/// Emits anything but a phi or a terminator, and defines its result.
void emit_instruction(Lanes& lanes, Mask mask, llvm::Instruction& instruction);

/// A plain load or store whose address is not uniform.
Parts emit_access(Lanes& lanes, Mask mask, llvm::Instruction& access);

/// An atomic operation that writes.
Parts emit_atomic(Lanes& lanes, Mask mask, llvm::Instruction& atomic);

/// A call of the sanitizer.
Parts emit_check(Lanes& lanes, Mask mask, llvm::CallInst& call);

/// Returns a scalar if the result is uniform, and otherwise a vector.
llvm::Value* emit_cross_lane(Lanes& lanes, Mask mask, llvm::CallInst& call, Primitive primitive);

llvm::Value* reduce_lanes(Lanes& lanes, Mask mask, Combiner combiner, llvm::Value* vector);

}  // namespace ingot::compiler
