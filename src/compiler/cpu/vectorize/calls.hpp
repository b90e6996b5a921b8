// Calls between step functions. A vector of threads makes one call, with the mask of the lanes that
// are there. A parameter whose lanes follow a pattern is a scalar, and any other is a vector for
// each of its members. The result comes back through memory, since a step function returns its
// state: one that stops at a barrier makes its caller stop too, and call it again afterwards.
#pragma once

#include "compiler/analysis/kernel_lanes.hpp"
#include "compiler/cpu/vectorize/lanes.hpp"
#include "compiler/ir/calls.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {

/// Declares the vector form of each of a kernel's functions.
class StepFunctions {
 public:
  StepFunctions(llvm::Module& module, const KernelLanes& shapes, unsigned width);

  [[nodiscard]] llvm::Function& of(const llvm::Function& thread) const {
    return *steps_.at(&thread);
  }

  /// Defines a thread function's parameters from those of its step function.
  void receive(Lanes& lanes, llvm::Function& thread) const;
  Parts emit_call(Lanes& lanes, Mask mask, llvm::CallInst& call) const;
  static void emit_return(Lanes& lanes, llvm::ReturnInst& end);

 private:
  [[nodiscard]] bool is_scalar(const llvm::Argument& parameter) const;

  const KernelLanes& shapes_;
  llvm::DenseMap<const llvm::Function*, llvm::Function*> steps_;
  FunctionSet waiting_;  ///< They may stop at a barrier.
  FunctionSet yielding_;
};

/// Stops the vector for a barrier or a `yield`.
void emit_stop(Lanes& lanes, Primitive primitive);

}  // namespace ingot::compiler
