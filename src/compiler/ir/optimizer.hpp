#pragma once

#include <llvm/IR/Module.h>
#include <llvm/IR/PassManager.h>

#include <memory>

namespace llvm {
class TargetMachine;
}

namespace ingot::compiler {

/// A fact of a module whose loops would run out of registers if code generation put their
/// arithmetic off until after later branches.
inline constexpr llvm::StringLiteral kKeepsWorkInPlace = "ingot.keeps-work-in-place";

/// A function pass of ours, for the middle of a sequence of LLVM's.
struct FunctionHook {
  llvm::StringRef name;
  llvm::function_ref<void(llvm::Function&, llvm::FunctionAnalysisManager&)> run;
};

/// LLVM's passes and code generator for one machine.
class Optimizer {
 public:
  static Optimizer for_cuda(const std::string& processor, const std::string& features);
  /// An empty name means this machine's processor.
  static Optimizer for_cpu(const std::string& processor);

  Optimizer(Optimizer&&) noexcept;
  ~Optimizer();

  /// Makes this the module's target.
  void adopt(llvm::Module& module) const;
  /// `passes` is in the syntax of `opt -passes`. It may also name the hooks; `simplify`, which is
  /// the function simplification pipeline of `-O3`; and `promote-arguments`, which is
  /// `argpromotion` for structs of any likely size.
  void run(llvm::Module& module, llvm::StringRef passes,
           llvm::ArrayRef<FunctionHook> hooks = {}) const;
  /// Likewise, with function passes.
  void run(llvm::Function& function, llvm::StringRef passes) const;
  /// With no alias analysis, no pass moves or removes an access across a store.
  void run_keeping_access_order(llvm::Function& function, llvm::StringRef passes) const;
  /// For a GPU, this is PTX.
  [[nodiscard]] std::string assembly(llvm::Module& module) const;
  [[nodiscard]] std::string object_file(llvm::Module& module) const;

  [[nodiscard]] const llvm::TargetMachine& machine() const { return *machine_; }
  [[nodiscard]] bool has_feature(llvm::StringRef feature) const;

 private:
  Optimizer(const std::string& triple, const std::string& processor, const std::string& features);

  std::unique_ptr<llvm::TargetMachine> machine_;
};

/// Throws unless the module is well formed.
void verify(const llvm::Module& module, llvm::StringRef stage);

}  // namespace ingot::compiler
