// The shape of an instruction's result, given those of its operands.
#pragma once

#include <llvm/IR/Instruction.h>

#include <optional>

#include "compiler/analysis/lane_shape.hpp"

namespace ingot::compiler {

/// A guess that a function of a patterned value keeps the pattern or flattens it. The function is
/// monotonic and never steeper than 1, so the guess holds for a run if the operand does not wrap
/// within it and the two extreme lanes differ by as much as the result's shape says.
struct Speculation {
  const llvm::Value* operand = nullptr;
  bool is_signed = false;
};

struct InferredShape {
  LaneShape shape;
  std::optional<Speculation> speculation;
};

using ShapeLookup = llvm::function_ref<LaneShape(const llvm::Value*)>;

/// For any instruction but a phi.
InferredShape infer_shape(llvm::Instruction& instruction, unsigned width, ShapeLookup shape_of);

}  // namespace ingot::compiler
