#include "compiler/ir/optimizer.hpp"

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

#include <array>
#include <mutex>

#include "compiler/failure.hpp"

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

  [[nodiscard]] PreservedAnalyses run(Function& function,
                                      FunctionAnalysisManager& /*analyses*/) const {
    hook(function);
    return PreservedAnalyses::none();
  }
};

std::string emit(TargetMachine& machine, Module& module, CodeGenFileType type) {
  SmallString<0> code;
  raw_svector_ostream stream(code);
  legacy::PassManager manager;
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

void Optimizer::run(Module& module, StringRef passes, FunctionHook hook) const {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  // A kernel has no C library for the optimizer to call.
  TargetLibraryInfoImpl library(module.getTargetTriple());
  library.disableAllFunctions();
  functions.registerPass([&] { return TargetLibraryAnalysis(library); });

  PassBuilder builder(machine_.get());
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  builder.registerPipelineParsingCallback(
      [&](StringRef name, FunctionPassManager& manager, ArrayRef<PassBuilder::PipelineElement>) {
        if (name == "hook") {
          manager.addPass(HookPass{{}, hook});
        } else if (name == "simplify") {
          manager.addPass(builder.buildFunctionSimplificationPipeline(OptimizationLevel::O3,
                                                                      ThinOrFullLTOPhase::None));
        } else {
          return false;
        }
        return true;
      });

  ModulePassManager manager;
  if (Error error = builder.parsePassPipeline(manager, passes)) {
    internal_error(toString(std::move(error)));
  }
  manager.run(module, modules);
}

std::string Optimizer::assembly(Module& module) const {
  return emit(*machine_, module, CodeGenFileType::AssemblyFile);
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
