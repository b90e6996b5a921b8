// Products with a float factor on tensor cores, whose factors have at most 11 bits. The whole warp
// must run them, in their lane order.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace ingot::compiler {

/// For a right factor of floats. Each float is split in two, which together keep 22 bits.
void lower_split_product(llvm::CallInst& product);

/// For floats times halves or bfloats, where each product of the `chain` is only the next one's
/// addend. `rights` has the right factors by columns. Floats keep every bit, except beside halves
/// in fast math.
void lower_mixed_products(llvm::IRBuilderBase& builder, llvm::ArrayRef<llvm::CallInst*> chain,
                          llvm::ArrayRef<llvm::Value*> rights);

}  // namespace ingot::compiler
