#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/ir/editing.hpp"
#include "compiler/ir/evolution.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// A second version of a larger kernel would take too long to compile.
constexpr unsigned kMostInstructions = 1000;

/// Whether a value is zero whenever `factor` is.
bool is_multiple(const SCEV* value, const Value& factor) {
  const auto is_one = [&](const SCEV* operand) { return is_multiple(operand, factor); };
  if (const auto* unknown = dyn_cast<SCEVUnknown>(value)) {
    const auto* load = dyn_cast<LoadInst>(unknown->getValue());
    return load && load->getPointerOperand() == &factor;
  }
  if (isa<SCEVMulExpr>(value)) return any_of(value->operands(), is_one);
  return isa<SCEVAddExpr, SCEVAddRecExpr, SCEVCastExpr>(value) ? all_of(value->operands(), is_one)
                                                               : value->isZero();
}

/// The load of a scalar argument that scales every index into some buffer.
LoadInst* find_stride(const KernelModule& kernel) {
  Function& function = *kernel.function;
  MapVector<const Value*, SmallVector<Value*>> addresses;
  SmallVector<LoadInst*> scalars;
  for (Instruction* access : collect(function)) {
    const Use* address = address_of(*access);
    const auto* buffer = address ? dyn_cast<Argument>(getUnderlyingObject(*address, 0)) : nullptr;
    if (!buffer) continue;
    const protocol::Argument& declared = kernel.bindings[buffer->getArgNo()].argument;
    if (!declared.reference) {
      addresses[buffer].push_back(*address);
    } else if (access->hasMetadata(LLVMContext::MD_invariant_load) && *address == buffer &&
               access->getType()->isIntegerTy()) {
      scalars.push_back(cast<LoadInst>(access));
    }
  }
  Evolution evolution(function);
  for (const auto& [buffer, all] : addresses) {
    for (LoadInst* scalar : scalars) {
      const bool scales = all_of(all, [&](Value* address) {
        ScalarEvolution& values = evolution.scalars;
        return is_multiple(values.removePointerBase(values.getSCEV(address)),
                           *scalar->getPointerOperand());
      });
      if (scales && any_of(all, [&](const Value* address) { return address != buffer; }))
        return scalar;
    }
  }
  return nullptr;
}

}  // namespace

void version_unit_strides(Compilation& compilation) {
  KernelModule& kernel = compilation.kernel;
  Function& function = *kernel.function;
  LoadInst* stride =
      function.getInstructionCount() <= kMostInstructions ? find_stride(kernel) : nullptr;
  if (!stride) return;
  Value* argument = stride->getPointerOperand();
  Constant* one = ConstantInt::get(stride->getType(), 1);
  ValueToValueMapTy copies;
  Function* version = CloneFunction(&function, copies);
  for (LoadInst* load : collect<LoadInst>(*version)) {
    if (load->getPointerOperand() == copies[argument] && load->getType() == one->getType()) {
      replace(*load, one);
    }
  }

  // A kernel may be launched without an argument that it does not come to read.
  IRBuilder<> builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(builder.CreateIsNotNull(argument),
                                                   builder.GetInsertPoint(), false));
  Value* is_unit = builder.CreateICmpEQ(builder.Insert(stride->clone()), one);
  Instruction* end = SplitBlockAndInsertIfThen(is_unit, builder.GetInsertPoint(), true);
  builder.SetInsertPoint(end);
  CallInst* call =
      builder.CreateCall(version, SmallVector<Value*>(make_pointer_range(function.args())));
  ReplaceInstWithInst(end, ReturnInst::Create(function.getContext()));
  InlineFunctionInfo info;
  InlineFunction(*call, info, /*MergeAttributes=*/false, nullptr, /*InsertLifetime=*/false);
  version->eraseFromParent();
  describe_memory(compilation);
  compilation.optimizer.run(*kernel.module,
                            "function(instcombine<no-verify-fixpoint>,simplifycfg,early-cse)");
}

}  // namespace ingot::compiler
