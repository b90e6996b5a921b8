#pragma once

#include <llvm/IR/Instructions.h>

namespace ingot::compiler {

/// Runs a product with a float factor on tensor cores, whose factors have only 11 bits. Each float
/// is split in two, which together keep 22. The whole warp must run it, in their lane order.
void lower_split_product(llvm::CallInst& product);

}  // namespace ingot::compiler
