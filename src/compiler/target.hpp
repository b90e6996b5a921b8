// What the shared part of the compiler asks of a kind of device. Each one answers in its own
// folder.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <optional>

#include "compiler/ir/optimizer.hpp"
#include "protocol/messages.hpp"

namespace ingot::compiler {

class Compilation;

class CodeTarget {
 public:
  struct Traits {
    /// It has NVIDIA's special function units, and integer division there does not trap.
    bool is_gpu = false;
    bool has_tensor_cores = false;  ///< And this launch can use them.
    bool has_warpgroups = false;    ///< Likewise.
    bool takes_any_alignment = false;
    bool runs_in_lockstep = false;  ///< The lanes of a SIMD-group need no help to keep their order.
    bool compiles_source = false;   ///< The device's own compiler makes the code.
    std::uint32_t most_threads = protocol::kMaxThreadsPerThreadgroup;
  };

  CodeTarget() = default;
  CodeTarget(const CodeTarget&) = delete;
  CodeTarget& operator=(const CodeTarget&) = delete;
  virtual ~CodeTarget() = default;

  [[nodiscard]] virtual Traits traits(const protocol::Target& target) const = 0;
  /// Those that follow the shared ones.
  [[nodiscard]] virtual llvm::ArrayRef<const char*> passes() const = 0;

  /// For the code of one thread. By default that is optimized as for a GPU, since that cost model
  /// knows that branches diverge and avoids the transformations that keep lanes apart.
  [[nodiscard]] virtual Optimizer thread_optimizer(const protocol::Target& /*target*/) const {
    return Optimizer::for_cuda("sm_90", "");
  }
  /// For the device's own instructions, if that is another.
  [[nodiscard]] virtual std::optional<Optimizer> machine(const protocol::Target& /*target*/) const {
    return std::nullopt;
  }

  /// Calls what prints on the device. By default that takes the values packed in memory.
  virtual void emit_print(llvm::IRBuilderBase& builder, llvm::Value* format,
                          llvm::ArrayRef<llvm::Value*> values) const;
  [[nodiscard]] virtual std::string assembly(Compilation& compilation) const;
  /// Completes the program of a kernel that has been through the passes.
  virtual void generate_code(Compilation& /*compilation*/) const {}
};

const CodeTarget& code_target_for(protocol::Architecture architecture);

const CodeTarget& cpu_target();
const CodeTarget& cuda_target();

}  // namespace ingot::compiler
