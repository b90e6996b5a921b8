#include "compiler/ir/optimizer.hpp"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>
#include <llvm/Transforms/IPO/ArgumentPromotion.h>

#include <array>
#include <mutex>

#include "compiler/failure.hpp"
#include "compiler/ir/facts.hpp"
#include "compiler/ir/narrow_stores.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

void initialize_llvm() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  const std::array options = {
      "ingot-compiler",
      // Threadgroup addresses fit in one register.
      "-nvptx-short-ptr",
      // Kernels often have one path for whole vectors and one for the edge. Merging the last
      // accesses of the two would leave the first with three elements of four.
      "-simplifycfg-sink-common=false",
      // It takes a fifth of the time on long vector blocks, which the CPU reorders anyway.
      "-post-RA-scheduler=false",
  };
  cl::ParseCommandLineOptions(options.size(), options.data());
}

/// A process compiles for one CPU at most, and registering a target takes time.
void initialize_cpu_target(const Triple& triple) {
  if (triple.isAArch64()) {
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
  } else if (triple.isX86()) {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
  }
}

struct HookPass : PassInfoMixin<HookPass> {
  FunctionHook hook;

  [[nodiscard]] PreservedAnalyses run(Function& function, FunctionAnalysisManager& analyses) const {
    hook.run(function, analyses);
    return PreservedAnalyses::none();
  }
};

class PassRunner {
 public:
  PassRunner(TargetMachine& machine, ArrayRef<FunctionHook> hooks, bool analyses_aliases = true)
      : library_(machine.getTargetTriple()), builder_(&machine) {
    // A kernel has no C library for the optimizer to call.
    library_.disableAllFunctions();
    functions_.registerPass([&] { return TargetLibraryAnalysis(library_); });
    if (!analyses_aliases) functions_.registerPass([] { return AAManager(); });
    builder_.registerModuleAnalyses(modules_);
    builder_.registerCGSCCAnalyses(components_);
    builder_.registerFunctionAnalyses(functions_);
    builder_.registerLoopAnalyses(loops_);
    builder_.crossRegisterProxies(loops_, functions_, components_, modules_);
    add_own_passes(hooks);
  }

  void run(Module& module, StringRef passes) {
    parse<ModulePassManager>(passes).run(module, modules_);
  }

  void run(Function& function, StringRef passes) {
    parse<FunctionPassManager>(passes).run(function, functions_);
  }

 private:
  using Nested = ArrayRef<PassBuilder::PipelineElement>;

  void add_own_passes(ArrayRef<FunctionHook> hooks) {
    builder_.registerPipelineParsingCallback(
        [this, hooks](StringRef name, FunctionPassManager& manager, Nested /*nested*/) {
          if (const auto* hook = std::ranges::find(hooks, name, &FunctionHook::name);
              hook != hooks.end()) {
            manager.addPass(HookPass{{}, *hook});
            return true;
          }
          if (name != "simplify") return false;
          manager.addPass(builder_.buildFunctionSimplificationPipeline(OptimizationLevel::O3,
                                                                       ThinOrFullLTOPhase::None));
          return true;
        });
    builder_.registerPipelineParsingCallback(
        [](StringRef name, CGSCCPassManager& manager, Nested /*nested*/) {
          constexpr unsigned kMostMembers = 32;
          if (name != "promote-arguments") return false;
          manager.addPass(ArgumentPromotionPass(kMostMembers));
          return true;
        });
  }

  template <class Manager>
  Manager parse(StringRef passes) {
    Manager manager;
    if (llvm::Error error = builder_.parsePassPipeline(manager, passes)) {
      internal_error(toString(std::move(error)));
    }
    return manager;
  }

  TargetLibraryInfoImpl library_;
  PassBuilder builder_;
  LoopAnalysisManager loops_;
  FunctionAnalysisManager functions_;
  CGSCCAnalysisManager components_;
  ModuleAnalysisManager modules_;
};

class CodeGenerator final : public legacy::PassManager {
 public:
  explicit CodeGenerator(const Module& module) : sinks_(fact(module, kKeepsWorkInPlace) == 0) {}

  void add(llvm::Pass* pass) override {
    if (sinks_ || pass->getPassID() != &MachineSinkingLegacyID) return PassManager::add(pass);
    delete pass;
  }

 private:
  bool sinks_;
};

std::string emit(TargetMachine& machine, Module& module, CodeGenFileType type) {
  SmallString<0> code;
  raw_svector_ostream stream(code);
  CodeGenerator manager(module);
  if (machine.addPassesToEmitFile(manager, stream, nullptr, type)) {
    internal_error("LLVM cannot emit code for " + machine.getTargetTriple().str());
  }
  manager.run(module);
  return std::string(code);
}

}  // namespace

Optimizer::Optimizer(const std::string& triple, const std::string& processor,
                     const std::string& features) {
  static std::once_flag once;
  std::call_once(once, initialize_llvm);
  initialize_cpu_target(Triple(triple));
  std::string error;
  const Target* target = TargetRegistry::lookupTarget(Triple(triple), error);
  if (!target) internal_error(error);
  machine_.reset(target->createTargetMachine(Triple(triple), processor, features, {}, Reloc::PIC_,
                                             CodeModel::Small, CodeGenOptLevel::Aggressive));
}

Optimizer::Optimizer(Optimizer&&) noexcept = default;
Optimizer::~Optimizer() = default;

Optimizer Optimizer::for_cuda(const std::string& processor, const std::string& features) {
  return {"nvptx64-nvidia-cuda", processor, features};
}

Optimizer Optimizer::for_cpu(const std::string& processor) {
  // These are the names of `portable_cpus`, so any machine can precompile for any other.
  if (processor == "apple-m1") return {"arm64-apple-macosx15.0", processor, ""};
  if (processor == "aarch64") return {"aarch64-unknown-linux-gnu", "generic", ""};
  if (!processor.empty()) return {"x86_64-unknown-linux-gnu", processor, ""};
  SubtargetFeatures features;
  for (const auto& [name, enabled] : sys::getHostCPUFeatures()) features.AddFeature(name, enabled);
  return {sys::getProcessTriple(), sys::getHostCPUName().str(), features.getString()};
}

void Optimizer::adopt(Module& module) const {
  module.setTargetTriple(machine_->getTargetTriple());
  module.setDataLayout(machine_->createDataLayout());
}

bool Optimizer::has_feature(StringRef feature) const {
  return any_of(machine_->getMCSubtargetInfo()->getEnabledProcessorFeatures(),
                [&](const SubtargetFeatureKV& enabled) { return feature == enabled.Key; });
}

void Optimizer::run(Module& module, StringRef passes, ArrayRef<FunctionHook> hooks) const {
  PassRunner(*machine_, hooks).run(module, passes);
}

void Optimizer::run(Function& function, StringRef passes) const {
  PassRunner(*machine_, {}).run(function, passes);
}

void Optimizer::run_keeping_access_order(Function& function, StringRef passes) const {
  PassRunner(*machine_, {}, /*analyses_aliases=*/false).run(function, passes);
}

std::string Optimizer::assembly(Module& module) const {
  const std::string code = emit(*machine_, module, CodeGenFileType::AssemblyFile);
  return machine_->getTargetTriple().isNVPTX() ? with_integer_narrow_stores(code) : code;
}

std::string Optimizer::object_file(Module& module) const {
  return emit(*machine_, module, CodeGenFileType::ObjectFile);
}

void verify(const Module& module, StringRef stage) {
  std::string problems;
  raw_string_ostream stream(problems);
  if (verifyModule(module, &stream)) {
    internal_error("invalid IR after " + stage.str() + ": " + problems);
  }
}

}  // namespace ingot::compiler
