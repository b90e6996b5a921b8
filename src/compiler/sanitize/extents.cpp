#include "compiler/ir/editing.hpp"
#include "compiler/sanitize/passes.hpp"

namespace ingot::compiler {

using namespace llvm;

void report_bad_indices(Function& function, Variables& variables, Sites& sites) {
  enum Operand : std::uint8_t { kMemory, kWrites, kDimension, kIndex, kExtent };
  for (CallInst* marker : collect<CallInst>(function)) {
    if (marker->getCalledOperand()->getName() != "__ingot_checked_access_outside") continue;
    IRBuilder<> builder(marker);
    Value* dimension = builder.CreateZExt(marker->getArgOperand(kDimension), builder.getInt64Ty());
    Value* extent = builder.CreateAnd(marker->getArgOperand(kExtent),
                                      maskTrailingOnes<std::uint64_t>(protocol::kDimensionShift));
    const bool writes = cast<ConstantInt>(marker->getArgOperand(kWrites))->isOne();
    Value* memory = marker->getArgOperand(kMemory);
    const std::int32_t variable = variables.number_of(variables.origin_of(memory));
    if (variable != protocol::kAnyVariable) memory = Constant::getNullValue(memory->getType());
    Value* facts = builder.CreateInsertElement(
        builder.CreateVectorSplat(2, marker->getArgOperand(kIndex)),
        builder.CreateOr(extent, builder.CreateShl(dimension, protocol::kDimensionShift)), 1);
    const Extent value{.size = 2 * sizeof(std::uint64_t),
                       .kind = writes ? AccessKind::store : AccessKind::load};
    sites.call_access(builder, Sites::describe(protocol::SiteRole::outside, value, variable),
                      /*per_thread=*/false, memory, builder.getVoidTy(), facts);
    marker->eraseFromParent();
  }
}

}  // namespace ingot::compiler
