#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/calls/calls.hpp"
#include "compiler/calls/tidy_blocks.hpp"
#include "compiler/failure.hpp"
#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/evolution.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/sanitize/sanitize.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

// Sizes are in instructions, after unrolling.
constexpr double kSmallFunction = 150;
/// Up to this size, a kernel compiles quickly enough as one function.
constexpr double kWholeKernel = 6000;
/// A call that takes a pointer keeps the caller's arrays out of registers, so it has to wait
/// longer.
constexpr double kWholeKernelWithPointers = 24000;
/// A call can cost a kernel much of its speed, so it has to save at least this much.
constexpr double kLeastSaving = 3000;

struct Weight {
  double instructions = 0;
  SmallMapVector<Function*, double, 4> calls;  ///< How often each function is called.
};

/// How many copies of a loop's body the optimizer is likely to make.
double copies_of(const Loop& loop, ScalarEvolution& evolution) {
  constexpr unsigned kUnrolledUnasked = 300;
  constexpr unsigned kLongestUnrolled = 1024;
  const unsigned trips = evolution.getSmallConstantMaxTripCount(&loop);
  if (trips == 0 || trips > kLongestUnrolled) return 1;
  std::size_t size = 0;
  for (const BasicBlock* block : loop.blocks()) size += block->size();
  const bool is_asked = hasUnrollTransformation(&loop) == TM_ForcedByUser;
  return is_asked || size * trips <= kUnrolledUnasked ? trips : 1;
}

Weight measure(Function& function) {
  DenseMap<const BasicBlock*, double> repeats;
  SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
  FindFunctionBackedges(function, back_edges);
  if (!back_edges.empty()) {
    Evolution evolution(function);
    for (const Loop* loop : evolution.loops.getLoopsInPreorder()) {
      const double copies =
          repeats.lookup_or(loop->getHeader(), 1) * copies_of(*loop, evolution.scalars);
      for (const BasicBlock* block : loop->blocks()) repeats[block] = copies;
    }
  }
  Weight weight;
  for (const Instruction& instruction : instructions(function)) {
    const double copies = repeats.lookup_or(instruction.getParent(), 1);
    weight.instructions += copies;
    if (Function* callee = callee_of(&instruction)) weight.calls[callee] += copies;
  }
  return weight;
}

bool calls_itself(Function& function) {
  FunctionSet reached;
  const auto visit = [&](Function& caller) {
    for (const CallInst* call : calls_in(caller)) reached.insert(callee_of(call));
  };
  visit(function);
  // NOLINTNEXTLINE(modernize-loop-convert): the set grows meanwhile.
  for (std::size_t next = 0; next < reached.size(); ++next) visit(*reached[next]);
  return reached.contains(&function);
}

bool may_write_shared_memory(Instruction& instruction) {
  const Use* address = address_of(instruction);
  return instruction.mayWriteToMemory() &&
         (!address || !isa<AllocaInst>(getUnderlyingObject(*address)));
}

/// An operator such as `*=` returns the object that it was given. Its callers have that already.
void forward_returned_pointer(Function& function) {
  const SmallVector<ReturnInst*> exits = collect<ReturnInst>(function);
  if (!function.getReturnType()->isPointerTy() || exits.size() != 1) return;
  const auto* parameter = dyn_cast<Argument>(exits.front()->getReturnValue());
  if (!parameter || parameter->hasByValAttr()) return;
  for (CallInst* call : calls_of(function)) {
    call->replaceAllUsesWith(call->getArgOperand(parameter->getArgNo()));
  }
}

bool gives_pointers(Function& function) {
  return function.getReturnType()->isPointerTy() &&
         any_of(calls_of(function), [](const CallInst* call) { return !call->use_empty(); });
}

/// Runs `before`, the cleanup and `after` on each function, callees first.
void visit_bottom_up(Compilation& compilation, StringRef before,
                     function_ref<void(Function&)> after) {
  const bool is_checked = compilation.target.checked;
  const auto pin = [&](Function& function, FunctionAnalysisManager& /*analyses*/) {
    pin_locals(function);
  };
  const auto tidy = [&](Function& function, FunctionAnalysisManager& analyses) {
    if (is_checked || any_of(instructions(function), may_write_shared_memory)) {
      return tidy_blocks(function);
    }
    SimplifyCFGPass().run(function, analyses);
  };
  const auto finish = [&](Function& function, FunctionAnalysisManager& /*analyses*/) {
    // The mark says that a callee touches no local, which passing it more pointers would belie.
    for (CallInst* call : collect<CallInst>(function)) call->setTailCall(false);
    after(function);
  };
  const StringRef promotion = is_checked ? "pin,sroa,pin,sroa" : "sroa";
  compilation.optimizer.run(compilation.module(),
                            ("globaldce,cgscc(devirt<8>(" + before + "function(" + promotion +
                             ",early-cse,tidy,tailcallelim,finish))),globaldce")
                                .str(),
                            {{"pin", pin}, {"tidy", tidy}, {"finish", finish}});
}

void inline_marked(Compilation& compilation, function_ref<void(Function&)> mark) {
  visit_bottom_up(compilation, "inline<only-mandatory>,", mark);
}

/// Chooses the functions that stay, one at a time.
class Budget {
 public:
  explicit Budget(Module& module)
      : multiplying_(functions_reaching(module,
                                        [](Instruction& instruction) {
                                          const auto primitive = called_primitive(&instruction);
                                          return primitive == Primitive::tile_product ||
                                                 primitive == Primitive::warpgroup;
                                        })),
        sampling_(functions_reaching(module, [](Instruction& instruction) {
          const Function* callee = callee_of(&instruction);
          return callee && awaits_specialization(*callee);
        })) {
    for (const auto& [functions, is_recursive] : call_groups(module)) {
      for (Function* function : functions) {
        own_[function] = measure(*function);
        if (is_recursive || is_kernel(*function) || function->hasFnAttribute(Attribute::NoInline)) {
          kept_.insert(function);
        }
      }
    }
    // In a kernel that multiplies tiles, those arrays are the tiles.
    may_pass_pointers_ =
        multiplying_.empty() && total_of(inlined_sizes()) > kWholeKernelWithPointers;
    while (Function* costliest = find_costliest()) kept_.insert(costliest);
  }

  [[nodiscard]] bool keeps(Function& function) const { return kept_.contains(&function); }

 private:
  using Sizes = DenseMap<Function*, double>;

  [[nodiscard]] Sizes inlined_sizes() const {
    Sizes sizes;
    for (const auto& [function, weight] : own_) {
      double size = weight.instructions;
      for (const auto [callee, count] : weight.calls) {
        if (!keeps(*callee)) size += count * sizes.at(callee);
      }
      sizes[function] = size;
    }
    return sizes;
  }

  [[nodiscard]] double total_of(const Sizes& sizes) const {
    double total = 0;
    for (Function* function : kept_) total += sizes.at(function);
    return total;
  }

  /// Tiles have to stay in registers, a texture's format has to reach its uses, and a pointer that
  /// is returned loses its origin.
  [[nodiscard]] bool may_stay(Function& function) const {
    const auto is_pointer = [](const Argument& parameter) {
      return parameter.getType()->isPointerTy();
    };
    return !multiplying_.contains(&function) && !sampling_.contains(&function) &&
           !gives_pointers(function) &&
           (may_pass_pointers_ || none_of(function.args(), is_pointer));
  }

  /// Null once the kernel is small enough, or no call would be worth it.
  [[nodiscard]] Function* find_costliest() const {
    const Sizes sizes = inlined_sizes();
    if (total_of(sizes) <= kWholeKernel) return nullptr;
    DenseMap<const Function*, double> copies;
    Function* costliest = nullptr;
    double most = kLeastSaving;
    for (const auto& [function, weight] : reverse(own_)) {
      const double own = keeps(*function) ? 1 : copies.lookup(function);
      for (const auto [callee, count] : weight.calls) copies[callee] += own * count;
      if (!may_stay(*function)) continue;
      if (const double saving = sizes.at(function) * (own - 1); saving > most) {
        most = saving;
        costliest = function;
      }
    }
    return costliest;
  }

  FunctionSet multiplying_;
  FunctionSet sampling_;
  MapVector<Function*, Weight> own_;  ///< Callees first.
  FunctionSet kept_;
  bool may_pass_pointers_ = false;
};

void refuse_impossible_calls(const KernelModule& kernel) {
  for (const Function& callee : *kernel.module) {
    if (callee.use_empty() || callee.isIntrinsic() || primitive_of(callee)) continue;
    if (!callee.isDeclaration() && !callee.isVarArg()) continue;
    const std::string signature = demangle(callee.getName());
    throw Failure(
        protocol::Status::invalid_source,
        "kernel '" + kernel.name + "' calls '" + signature.substr(0, signature.find('(')) +
            "', which " +
            (callee.isDeclaration() ? "is never defined" : "takes a variable number of arguments"));
  }
}

}  // namespace

void clean_up_functions(Compilation& compilation) {
  visit_bottom_up(compilation, "", [](Function& /*function*/) {});
}

void inline_small_calls(Compilation& compilation) {
  inline_marked(compilation, [](Function& function) {
    if (!is_kernel(function) && !function.hasFnAttribute(Attribute::NoInline) &&
        measure(function).instructions <= kSmallFunction && !calls_itself(function)) {
      function.addFnAttr(Attribute::AlwaysInline);
    }
  });
}

void inline_large_calls(Compilation& compilation) {
  Module& module = compilation.module();
  for (Function* function : defined_functions(module)) forward_returned_pointer(*function);
  const Budget budget(module);
  for (Function* function : defined_functions(module)) {
    if (is_kernel(*function)) continue;
    function->removeFnAttr(Attribute::AlwaysInline);
    function->addFnAttr(budget.keeps(*function) ? Attribute::NoInline : Attribute::AlwaysInline);
  }
  inline_marked(compilation, [](Function& /*function*/) {});
  refuse_impossible_calls(compilation.kernel);
  copy_by_value_parameters(module);
  for (Function* function : defined_functions(module)) {
    function->setCallingConv(CallingConv::C);
    for (CallInst* call : calls_of(*function)) call->setCallingConv(CallingConv::C);
  }
}

void copy_by_value_parameters(Module& module) {
  for (Function* function : defined_functions(module)) {
    for (Argument& parameter : function->args()) {
      if (!parameter.hasByValAttr()) continue;
      IRBuilder<> builder(&function->getEntryBlock().front());
      AllocaInst* copy = builder.CreateAlloca(parameter.getParamByValType());
      const Align alignment = parameter.getParamAlign().valueOrOne();
      copy->setAlignment(std::max(copy->getAlign(), alignment));
      parameter.replaceAllUsesWith(copy);
      builder.SetInsertPoint(start_of(*function));
      builder.CreateMemCpy(copy, alignment, &parameter, alignment,
                           *copy->getAllocationSize(module.getDataLayout()));
      function->removeParamAttrs(parameter.getArgNo(), AttributeMask(parameter.getAttributes()));
    }
    for (CallInst* call : collect<CallInst>(*function)) {
      if (call->hasByValArgument()) call->setAttributes({});
    }
  }
}

}  // namespace ingot::compiler
