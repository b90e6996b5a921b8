#include "compiler/cuda/async_copies.hpp"

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

void start_copy(StoreInst& store) {
  constexpr Align kBytes = Align::Constant<16>();
  auto* load = dyn_cast<LoadInst>(store.getValueOperand());
  if (!may_arrive_later(store) || !load || !load->hasOneUse() ||
      load->getParent() != store.getParent() ||
      std::min(load->getAlign(), store.getAlign()) < kBytes ||
      store.getDataLayout().getTypeStoreSize(load->getType()) != kBytes.value() ||
      load->getPointerAddressSpace() != NVPTXAS::ADDRESS_SPACE_GLOBAL ||
      store.getPointerAddressSpace() != NVPTXAS::ADDRESS_SPACE_SHARED) {
    return;
  }
  IRBuilder<>(&store).CreateIntrinsic(Intrinsic::nvvm_cp_async_cg_shared_global_16,
                                      {store.getPointerOperand(), load->getPointerOperand()});
  store.eraseFromParent();
  load->eraseFromParent();
}

}  // namespace

void use_async_copies(Compilation& compilation) {
  for (Function* function : defined_functions(compilation.module())) {
    for (StoreInst* store : collect<StoreInst>(*function)) start_copy(*store);
    for (const auto& [call, primitive] : primitive_calls(*function)) {
      if (primitive != Primitive::await_copies) continue;
      IRBuilder<> builder(call);
      builder.CreateIntrinsic(Intrinsic::nvvm_cp_async_commit_group, {});
      // Calls with different counts may have been merged, and waiting for all is always right.
      Value* pending = call->getArgOperand(0);
      builder.CreateIntrinsic(Intrinsic::nvvm_cp_async_wait_group,
                              {isa<ConstantInt>(pending) ? pending : builder.getInt32(0)});
      call->eraseFromParent();
    }
  }
}

}  // namespace ingot::compiler
