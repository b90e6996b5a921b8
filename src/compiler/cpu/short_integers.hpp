#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

/// Bytes and shorts are often cut out of words, worked on and widened again, as packed weights are.
/// This does the work in the words, since packing and unpacking vectors costs more than it saves.
void widen_short_integers(llvm::Function& function);

}  // namespace ingot::compiler
