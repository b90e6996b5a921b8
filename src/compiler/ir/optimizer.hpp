#pragma once

#include <llvm/IR/Module.h>

#include <memory>

namespace llvm {
class TargetMachine;
}

namespace ingot::compiler {

using FunctionHook = llvm::function_ref<void(llvm::Function&)>;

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
  /// `passes` is in the syntax of `opt -passes`, with two more function passes: `simplify` is the
  /// function simplification pipeline of `-O3`, and `hook` calls `hook`.
  void run(llvm::Module& module, llvm::StringRef passes, FunctionHook hook = {}) const;
  /// PTX text or an object file.
  [[nodiscard]] std::string emit(llvm::Module& module) const;

  [[nodiscard]] const llvm::TargetMachine& machine() const { return *machine_; }
  [[nodiscard]] bool has_feature(llvm::StringRef feature) const;

 private:
  Optimizer(const std::string& triple, const std::string& processor, const std::string& features);

  std::unique_ptr<llvm::TargetMachine> machine_;
};

/// Throws unless the module is well formed, and prints it to the file that `INGOT_DUMP_IR` names.
void finish_stage(const llvm::Module& module, llvm::StringRef stage);

}  // namespace ingot::compiler
