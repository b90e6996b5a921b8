#include "compiler/cuda/tile_addresses.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;

void sink_tile_offsets(Function& function) {
  const DataLayout& layout = function.getDataLayout();
  for (IntrinsicInst* load : collect<IntrinsicInst>(function)) {
    if (!load->getCalledFunction()->getName().starts_with("llvm.nvvm.ldmatrix.")) continue;
    Value* address = load->getArgOperand(0);
    APInt offset(layout.getIndexTypeSizeInBits(address->getType()), 0);
    Value* base =
        address->stripAndAccumulateConstantOffsets(layout, offset, /*AllowNonInbounds=*/true);
    if (base->getType() != address->getType()) continue;
    IRBuilder<> builder(load);
    load->setArgOperand(0, byte_offset(builder, base, offset.getSExtValue()));
    // The code generator would go back to the old sum, even if nothing else used it.
    RecursivelyDeleteTriviallyDeadInstructions(address);
  }
}

}  // namespace ingot::compiler
