#pragma once

#include <atomic>

#include "backends/backend.hpp"
#include "backends/cuda/driver.hpp"

namespace ingot::backend::cuda {

/// A kernel's PTX, assembled by the driver.
class Module final : public Kernel {
 public:
  Module(Context context, const protocol::Program& program);
  ~Module() override;

  [[nodiscard]] FunctionHandle function() const { return function_; }
  /// It lasts as long as the process.
  [[nodiscard]] const char* name() const { return name_; }
  /// Unlike an address or a handle, no later module has the same.
  [[nodiscard]] std::uint64_t number() const { return number_; }
  [[nodiscard]] const protocol::CudaProgram& needs() const { return needs_; }
  [[nodiscard]] std::uint32_t overflow_offset() const { return overflow_offset_; }

 private:
  static inline std::atomic<std::uint64_t> last_number = 0;

  std::uint64_t number_ = ++last_number;
  Context context_;
  const char* name_;
  protocol::CudaProgram needs_;
  std::uint32_t overflow_offset_;
  ModuleHandle module_ = nullptr;
  FunctionHandle function_ = nullptr;
};

}  // namespace ingot::backend::cuda
