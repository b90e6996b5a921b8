#pragma once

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
  [[nodiscard]] bool starts_early() const { return starts_early_; }
  [[nodiscard]] std::uint32_t threadgroups_per_block() const { return threadgroups_per_block_; }
  [[nodiscard]] std::uint32_t overflow_offset() const { return overflow_offset_; }

 private:
  Context context_;
  const char* name_;
  bool starts_early_;
  std::uint32_t threadgroups_per_block_;
  std::uint32_t overflow_offset_;
  ModuleHandle module_ = nullptr;
  FunctionHandle function_ = nullptr;
};

}  // namespace ingot::backend::cuda
