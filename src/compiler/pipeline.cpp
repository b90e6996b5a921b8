#include "compiler/pipeline.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <array>
#include <cstdlib>

#include "compiler/failure.hpp"
#include "compiler/ir/text_form.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::Architecture;
namespace {

/// Every kernel starts with these.
constexpr std::array kSemanticPasses = {
    "apply-metal-semantics",
    "define-behaviour",
};

constexpr std::array kCallPasses = {
    "inline-small-calls", "evaluate-initializers", "lower-function-pointers", "localize-globals",
    "peel-recursion",     "inline-large-calls",    "specialize-calls",        "limit-recursion",
};

/// These settle what the kernel does with its arguments.
constexpr std::array kSharedPasses = {
    "promote-locals",
    "copy-bool-bytes",
    "keep-locks-in-loops",
    "order-lanes",
    "simplify-calls",
    "describe-memory",
    "simplify",
    "expand-copies",
    // Unrolling has put arrays in registers, which can give more loops constant bounds.
    "order-lanes",
    "describe-memory",
    "simplify",
    "expand-copies",
    "order-lanes",
    "resolve-constants",
    "check-memory-limits",
    "version-unit-strides",
    "lower-printing",
    "lay-out-arguments",
};

/// The checks go in before the optimizer can take a fault for undefined behaviour and remove it,
/// and before vectorization, which gives them the active lanes.
constexpr std::array kFaultKeepingPasses = {
    "guard-subscripts",
    "preserve-faults",
};
constexpr std::array kSanitizerPasses = {
    "unroll-recursion",    "settle-locals",  "copy-bool-bytes",
    "keep-locks-in-loops", "order-lanes",    "lower-printing",
    "instrument-accesses", "promote-locals", "simplify",
    "expand-copies",       "simplify",       "expand-copies",
    "finish-checks",
};

constexpr std::array kDebuggerPasses = {
    "describe-unchecked-kernel",
    "apply-metal-semantics",
    "define-behaviour",
    "inline-library",
    "lower-printing",
    "lower-arithmetic",
    "create-debugged-thread",
    "name-entry",
};

void dump(StringRef heading, function_ref<void(raw_ostream&)> print) {
  const char* path = std::getenv("INGOT_DUMP_IR");
  if (!path) return;
  std::error_code error;
  raw_fd_ostream file(path, error, sys::fs::OF_Append);
  if (error) internal_error("cannot write INGOT_DUMP_IR (" + std::string(path) + ")");
  file << "; ---- after " << heading << " ----\n";
  print(file);
}

}  // namespace

Pipeline pipeline_for(const protocol::Target& target, const protocol::Insight& insight) {
  Pipeline pipeline;
  const auto add = [&](ArrayRef<const char*> names) {
    for (const char* name : names) pipeline.push_back(&find_pass(name));
  };
  if (insight.is_debugged) {
    add(kDebuggerPasses);
    return pipeline;
  }
  if (target.checked) add({"describe-unchecked-kernel"});
  add(kSemanticPasses);
  if (target.checked) add(kFaultKeepingPasses);
  add(kCallPasses);
  add(target.checked ? ArrayRef(kSanitizerPasses) : ArrayRef(kSharedPasses));
  const CodeTarget& device = code_target_for(target.architecture);
  add(device.passes());
  if (insight.has_lines) {
    const auto place = std::ranges::find_if(pipeline, [](const Pass* pass) {
      return pass == &find_pass("vectorize") || pass == &find_pass("expand-tile-products");
    });
    pipeline.insert(place, &find_pass("explain-lines"));
    add({"settle-lines"});
  }

  const auto leave_out = [&](std::initializer_list<const char*> names) {
    for (const char* name : names) std::erase(pipeline, &find_pass(name));
  };
  // The sanitizer keeps checked code in its bounds.
  if (target.trusted || target.checked) leave_out({"prove-accesses", "attach-bounds"});
  if (target.trusted || device.traits(target).runs_in_lockstep) {
    leave_out({"keep-locks-in-loops", "order-lanes"});
  }
  for (const std::string& name : target.disabled_passes) {
    const Pass& pass = find_pass(name);
    if (pass.role == Role::lowering) {
      throw Failure(protocol::Status::invalid_option,
                    "the pass '" + name + "' cannot be switched off: there is no code without it");
    }
    std::erase(pipeline, &pass);
  }
  return pipeline;
}

void run_pipeline(const Pipeline& pipeline, Compilation& compilation) {
  for (const Pass* pass : pipeline) {
    pass->run(compilation);
    dump(pass->name, [&](raw_ostream& file) { file << compilation.module(); });
  }
  if (!pipeline.empty()) verify(compilation.module(), pipeline.back()->name);
}

void describe_unchecked_kernel(Compilation& checked) {
  const KernelModule& kernel = checked.kernel;
  KernelModule copy{.name = kernel.name,
                    .module = CloneModule(*kernel.module),
                    .bindings = kernel.bindings,
                    .unset_constants = kernel.unset_constants,
                    .max_threads = kernel.max_threads,
                    .source_line = {}};
  copy.function = copy.module->getFunction(kernel.function->getName());
  StripDebugInfo(*copy.module);
  protocol::Target target = checked.target;
  target.architecture = Architecture::metal;
  target.checked = false;
  Compilation unchecked(std::move(copy), target);
  run_pipeline(pipeline_for(target), unchecked);
  checked.program = std::move(unchecked.program);
}

void generate_code(Compilation& compilation) {
  protocol::Program& program = compilation.program;
  program.entry = compilation.kernel.function->getName();
  compilation.device.generate_code(compilation);
  if (compilation.traits.is_gpu) {
    dump("code generation", [&](raw_ostream& file) { file << program.code; });
  }
}

std::string make_listing(const protocol::Request& request, LLVMContext& context) {
  KernelModule all;
  all.module = std::make_unique<Module>(request.source.path, context);
  Compilation joined(std::move(all), request.target);
  joined.machine().adopt(joined.module());
  for (const std::string& text : request.modules) {
    if (Linker::linkModules(joined.module(), parse_module({text, "kernel"}, context))) {
      internal_error("cannot join the kernels into one module");
    }
  }
  return request.output == protocol::Output::ir ? print_module(joined.module())
                                                : joined.device.assembly(joined);
}

}  // namespace ingot::compiler
