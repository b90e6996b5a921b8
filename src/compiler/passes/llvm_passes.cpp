#include "compiler/passes/llvm_passes.hpp"

#include "compiler/cpu/sinking.hpp"
#include "compiler/cuda/address_spaces.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr StringLiteral kHiddenAddresses = "ingot.addresses";

/// LLVM 22 makes invalid code of the difference of two vectors of addresses that have one base. It
/// cannot find the base behind a call.
void hide_address_vectors(Function& function, FunctionAnalysisManager& /*analyses*/) {
  for (PtrToIntInst* conversion : collect<PtrToIntInst>(function)) {
    const auto* type = dyn_cast<FixedVectorType>(conversion->getType());
    if (!type) continue;
    FunctionCallee opaque = function.getParent()->getOrInsertFunction(
        (kHiddenAddresses + "." + Twine(type->getNumElements()) + "." +
         Twine(type->getScalarSizeInBits()))
            .str(),
        conversion->getType(), conversion->getSrcTy());
    auto& declaration = *cast<Function>(opaque.getCallee());
    declaration.setDoesNotAccessMemory();
    declaration.setDoesNotThrow();
    declaration.setWillReturn();
    declaration.setSpeculatable();
    replace(*conversion, IRBuilder<>(conversion).CreateCall(opaque, conversion->getOperand(0)));
  }
}

void show_address_vectors(Function& function, FunctionAnalysisManager& /*analyses*/) {
  for (CallInst* call : collect<CallInst>(function)) {
    if (!call->getCalledOperand()->getName().starts_with(kHiddenAddresses)) continue;
    replace(*call, IRBuilder<>(call).CreatePtrToInt(call->getArgOperand(0), call->getType()));
  }
}

}  // namespace

void promote_locals(Compilation& compilation) {
  for (Function* function : defined_functions(compilation.module())) {
    compilation.optimizer.run_keeping_access_order(*function,
                                                   "sroa,instcombine<no-verify-fixpoint>");
  }
}

void simplify(Compilation& compilation) {
  compilation.optimizer.run(compilation.module(), "function(simplify)");
}

void simplify_calls(Compilation& compilation) {
  if (defined_functions(compilation.module()).size() == 1) return;
  compilation.optimizer.run(compilation.module(),
                            "ipsccp,cgscc(function-attrs,promote-arguments,function(sroa)),"
                            "deadargelim,globaldce");
}

void scalarize(Compilation& compilation) {
  compilation.optimizer.run(compilation.module(), "function(scalarizer<load-store>)");
}

void clean_up_thread(Compilation& compilation) {
  compilation.optimizer.run(compilation.module(), "function(early-cse,instsimplify,adce)");
}

void optimize_vectors(Compilation& compilation) {
  // The limit of an
  // index can leave its loop only once the copies of its buffer's address have left, and been
  // merged.
  compilation.machine().run(
      compilation.module(),
      "function(sink-work,early-cse,jump-threading),always-inline,globaldce,deadargelim,constmerge,"
      "function(early-cse<memssa>,simplifycfg<no-speculate-blocks>,"
      "hide,instcombine<no-verify-fixpoint>,show,jump-threading,adce,sink-work,loop-mssa(licm),"
      "early-cse<memssa>,loop-mssa(licm),dse,simplifycfg<no-speculate-blocks>),strip-dead-"
      "prototypes",
      {{"hide", hide_address_vectors},
       {"show", show_address_vectors},
       {"sink-work", sink_into_branches}});
}

void optimize_for_cuda(Compilation& compilation) {
  infer_address_spaces(compilation);
  compilation.optimizer.run(compilation.module(),
                            "function(instcombine<no-verify-fixpoint>,simplifycfg,"
                            "loop-mssa(licm),loop-unroll<O3>,sroa,instcombine<no-verify-fixpoint>,"
                            "early-cse<memssa>,simplifycfg,adce),globaldce");
}

void infer_alignment(Compilation& compilation) {
  compilation.optimizer.run(compilation.module(), "function(infer-alignment)");
}

}  // namespace ingot::compiler
