#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/calls/calls.hpp"
#include "compiler/calls/tidy_blocks.hpp"
#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "protocol/limits.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::kMaxRecursionDepth;
namespace {

/// Folds each branch whose outcome follows from one on the way to it.
void fold_implied_branches(Function& function) {
  const DominatorTree dominators(function);
  SmallVector<BranchInst*> branches = collect<BranchInst>(function);
  erase_if(branches, [](const BranchInst* branch) { return branch->isUnconditional(); });
  for (BranchInst* later : branches) {
    for (const BranchInst* earlier : branches) {
      for (const unsigned side : {0, 1}) {
        const BasicBlockEdge edge(earlier->getParent(), earlier->getSuccessor(side));
        if (!edge.isSingleEdge() || !dominators.dominates(edge, later->getParent())) continue;
        if (const auto outcome = isImpliedCondition(earlier->getCondition(), later->getCondition(),
                                                    function.getDataLayout(), side == 0)) {
          later->setCondition(ConstantInt::getBool(function.getContext(), *outcome));
        }
      }
    }
  }
  tidy_blocks(function);
}

void try_peeling(Function& function, const Optimizer& optimizer) {
  constexpr std::size_t kMostCalls = 2;
  constexpr std::size_t kMostBlocks = 200;
  const auto calls_back = [&](Function& caller) {
    SmallVector<CallInst*> calls = calls_in(caller);
    erase_if(calls, [&](const CallInst* call) { return callee_of(call) != &function; });
    return calls;
  };
  if (calls_back(function).size() > kMostCalls || function.size() > kMostBlocks) return;
  ValueToValueMapTy copies;
  Function& peeled = *CloneFunction(&function, copies);
  for (CallInst* call : calls_back(peeled)) {
    InlineFunctionInfo info;
    InlineFunction(*call, info, /*MergeAttributes=*/false, nullptr, /*InsertLifetime=*/false);
  }
  optimizer.run_keeping_access_order(peeled, "instcombine<no-verify-fixpoint>");
  fold_implied_branches(peeled);
  if (!calls_back(peeled).empty()) return peeled.eraseFromParent();
  peeled.takeName(&function);
  function.replaceAllUsesWith(&peeled);
  function.eraseFromParent();
}

Value* zero_result(const CallInst& call) {
  return call.getType()->isVoidTy() ? nullptr : Constant::getNullValue(call.getType());
}

/// The last parameter of each function counts the calls that are under way.
void count_depth(CallInst& call) {
  IRBuilder<> builder(&call);
  Value* depth = std::prev(call.getFunction()->arg_end());
  call.setArgOperand(call.arg_size() - 1, builder.CreateAdd(depth, builder.getInt32(1)));
  Instruction* allowed = nullptr;
  Instruction* refused = nullptr;
  SplitBlockAndInsertIfThenElse(builder.CreateICmpULT(depth, builder.getInt32(kMaxRecursionDepth)),
                                call.getIterator(), &allowed, &refused);
  if (Value* zero = zero_result(call)) {
    PHINode* result = PHINode::Create(call.getType(), 2, "", call.getIterator());
    call.replaceAllUsesWith(result);
    result->addIncoming(&call, allowed->getParent());
    result->addIncoming(zero, refused->getParent());
  }
  call.moveBefore(allowed->getIterator());
  builder.SetInsertPoint(refused);
  create_primitive_call(builder, Primitive::call_too_deep, builder.getVoidTy(), {});
}

void unroll(ArrayRef<Function*> group) {
  // Each level is a copy of the original functions, which are the first level.
  SmallVector<SmallVector<Function*>> levels = {to_vector(group)};
  while (levels.size() < kMaxRecursionDepth) {
    levels.emplace_back();
    for (Function* function : group) {
      ValueToValueMapTy copies;
      levels.back().push_back(CloneFunction(function, copies));
    }
  }
  for (const auto [depth, level] : enumerate(levels)) {
    for (Function* function : level) {
      for (CallInst* call : calls_in(*function)) {
        const std::size_t member = find(group, callee_of(call)) - group.begin();
        if (member == group.size()) continue;
        if (depth + 1 < levels.size()) {
          call->setCalledFunction(levels[depth + 1][member]);
          continue;
        }
        // The count of the depth keeps any thread from coming here.
        if (Value* zero = zero_result(*call)) call->replaceAllUsesWith(zero);
        call->eraseFromParent();
      }
    }
  }
}

}  // namespace

void peel_recursion(Compilation& compilation) {
  for (const auto& [functions, is_recursive] : call_groups(compilation.module())) {
    if (is_recursive && functions.size() == 1) try_peeling(*functions[0], compilation.optimizer);
  }
}

void limit_recursion(Compilation& compilation) {
  Type* counter = Type::getInt32Ty(compilation.module().getContext());
  for (auto& [functions, is_recursive] : call_groups(compilation.module())) {
    if (!is_recursive) continue;
    for (Function*& function : functions) function = &append_parameters(*function, {counter});
    for (Function* function : functions) {
      for (CallInst* call : calls_of(*function)) {
        call->setArgOperand(call->arg_size() - 1, ConstantInt::get(counter, 1));
        if (is_contained(functions, call->getFunction())) count_depth(*call);
      }
    }
  }
}

void unroll_recursion(Compilation& compilation) {
  // Callees come first, so every level of an outer recursion shares the levels of an inner one.
  for (const auto& [functions, is_recursive] : call_groups(compilation.module())) {
    if (is_recursive) unroll(functions);
  }
  compilation.optimizer.run(compilation.module(), "globaldce");
}

}  // namespace ingot::compiler
