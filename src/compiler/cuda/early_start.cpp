#include "compiler/cuda/early_start.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/cuda/cuda.hpp"
#include "compiler/cuda/instructions.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// The bit of the buffer that an early load reads. It is 0 for any other instruction, or if that
/// buffer is not plain to see.
std::uint32_t early_buffer(const Instruction& instruction, const protocol::Program& program) {
  if (called_primitive(&instruction) != Primitive::load_early) return 0;
  SmallVector<const Value*> objects;
  getUnderlyingObjects(instruction.getOperand(0), objects, nullptr, 0);
  const auto* field = objects.size() == 1 ? dyn_cast<LoadInst>(objects.front()) : nullptr;
  if (!field) return 0;
  std::int64_t offset = 0;
  if (!isa<Argument>(GetPointerBaseWithConstantOffset(field->getPointerOperand(), offset,
                                                      field->getDataLayout())))
    return 0;
  const auto binding = find_if(program.bindings, [&](const protocol::Binding& each) {
    return each.used && !each.written && std::cmp_equal(each.offset, offset);
  });
  return binding == program.bindings.end() ? 0 : binding->overlap_bit();
}

/// The function's one argument is the block of the kernel's arguments.
bool must_wait(Instruction& instruction, const protocol::Program& program) {
  if (early_buffer(instruction, program) != 0 || is_prefetch(instruction)) return false;
  if (const Use* address = address_of(instruction)) {
    return !isa<Argument, AllocaInst, GlobalVariable>(getUnderlyingObject(*address, 0));
  }
  return isa<CallInst>(instruction) &&
         (instruction.mayHaveSideEffects() || instruction.mayReadFromMemory()) &&
         !isa<AssumeInst, NoAliasScopeDeclInst>(instruction) && !instruction.isLifetimeStartOrEnd();
}

/// As late as one place can be, so that the arithmetic before it overlaps with the last kernel too.
Instruction* find_place(Function& entry, const protocol::Program& program) {
  const DominatorTree dominators(entry);
  const LoopInfo loops(dominators);
  Instruction* place = nullptr;
  for (Instruction& instruction : instructions(entry)) {
    if (!must_wait(instruction, program) ||
        !dominators.isReachableFromEntry(instruction.getParent()))
      continue;
    place = place ? dominators.findNearestCommonDominator(place, &instruction) : &instruction;
  }
  if (!place) return &*entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  while (loops.getLoopFor(place->getParent())) {
    place = dominators[place->getParent()]->getIDom()->getBlock()->getTerminator();
  }
  return place;
}

/// The next kernel may start with a burst of loads, and this one's would queue behind them. So that
/// start is put off until just before the first loop, if every thread from the wait on gets there.
/// Null stands for the wait itself.
Instruction* find_place_to_release(Instruction& wait) {
  Function& entry = *wait.getFunction();
  const DominatorTree dominators(entry);
  const PostDominatorTree post_dominators(entry);
  const LoopInfo loops(dominators);
  for (const BasicBlock* block : ReversePostOrderTraversal(&entry)) {
    if (!loops.isLoopHeader(block) || !dominators.dominates(&wait, block)) continue;
    BasicBlock* before = dominators[block]->getIDom()->getBlock();
    while (!post_dominators.dominates(before, wait.getParent()))
      before = dominators[before]->getIDom()->getBlock();
    return before->getTerminator();
  }
  return nullptr;
}

bool ends_thread(Instruction& instruction) {
  return isa<ReturnInst>(instruction) ||
         PatternMatch::match(&instruction, PatternMatch::m_Intrinsic<Intrinsic::nvvm_exit>());
}

}  // namespace

void await_earlier_kernel(Compilation& compilation) {
  if (!compilation.target.shape.cuda.brief || !has_dependent_launch(compilation.target)) return;
  compilation.program.cuda.starts_early = true;
  Function& entry = *compilation.kernel.function;
  protocol::Program& program = compilation.program;
  for (const Instruction& instruction : instructions(entry))
    program.cuda.early_buffers |= early_buffer(instruction, program);
  // With at most half of the registers, it can start beside a kernel like itself.
  if (program.cuda.early_buffers != 0) entry.addFnAttr("nvvm.minctasm", "2");
  Instruction* place = find_place(entry, program);
  IRBuilder<> builder(entry.getContext());
  // The next kernel counts on this one's end to come after those of all earlier ones.
  for (Instruction* end : collect(entry)) {
    if (!ends_thread(*end)) continue;
    builder.SetInsertPoint(end);
    builder.CreateCall(InlineAsm::get(FunctionType::get(builder.getVoidTy(), false),
                                      "griddepcontrol.wait;", "", /*hasSideEffects=*/true));
  }
  const std::string release = "griddepcontrol.launch_dependents; ";
  Instruction* later = find_place_to_release(*place);
  if (later == place) later = nullptr;
  if (later) {
    builder.SetInsertPoint(later);
    builder.CreateCall(InlineAsm::get(FunctionType::get(builder.getVoidTy(), false), release, "",
                                      /*hasSideEffects=*/true));
  }
  builder.SetInsertPoint(place);
  Value* waits = builder.CreateIsNull(
      load_invariant(builder, builder.getInt32Ty(), entry.getArg(0), protocol::kBesideLastOffset));
  // LLVM and ptxas both move loads of memory that the kernel never writes above the wait. Neither
  // moves one above a return, so a return follows that depends on the clock, and is never taken.
  // A kernel that does not wait has a fence, which drops what older kernels left in its cache.
  Value* clock = builder.CreateCall(
      InlineAsm::get(FunctionType::get(builder.getInt64Ty(), {builder.getInt1Ty()}, false),
                     "@$1 griddepcontrol.wait; @!$1 fence.acq_rel.gpu; " + (later ? "" : release) +
                         "mov.u64 $0, %clock64;",
                     "=l,b,~{memory}", /*hasSideEffects=*/true),
      {waits});
  ReplaceInstWithInst(
      SplitBlockAndInsertIfThen(builder.CreateIsNeg(clock), builder.GetInsertPoint(), true),
      ReturnInst::Create(entry.getContext()));
  compilation.optimizer.run(compilation.module(), "function(instsimplify,dce)");
}

}  // namespace ingot::compiler
