#include "compiler/passes/llvm_passes.hpp"

namespace ingot::compiler {

void promote_locals(Compilation& compilation) {
  compilation.optimizer.run(compilation.module(), "function(sroa,instcombine<no-verify-fixpoint>)");
}

void simplify(Compilation& compilation) {
  compilation.optimizer.run(compilation.module(), "function(simplify)");
}

void scalarize(Compilation& compilation) {
  compilation.optimizer.run(compilation.module(), "function(scalarizer<load-store>)");
}

void clean_up_thread(Compilation& compilation) {
  compilation.optimizer.run(compilation.module(), "function(early-cse,instsimplify,adce)");
}

void optimize_vectors(Compilation& compilation) {
  // `sink` moves the vector form of an index into the rare path that needs it.
  compilation.machine().run(
      compilation.module(),
      "function(sink,early-cse,jump-threading),always-inline,globaldce,constmerge,"
      "function(early-cse<memssa>,simplifycfg<no-speculate-blocks>,"
      "instcombine<no-verify-fixpoint>,jump-threading,adce,sink,loop-mssa(licm),"
      "early-cse<memssa>,dse,simplifycfg<no-speculate-blocks>)");
}

void optimize_for_cuda(Compilation& compilation) {
  compilation.optimizer.run(
      compilation.module(),
      "function(early-cse,infer-address-spaces,instcombine<no-verify-fixpoint>,simplifycfg,"
      "loop-mssa(licm),loop-unroll<O3>,sroa,instcombine<no-verify-fixpoint>,"
      "early-cse<memssa>,simplifycfg,adce,infer-alignment),globaldce");
}

}  // namespace ingot::compiler
