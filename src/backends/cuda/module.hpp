#pragma once

#include <string>

#include "backends/backend.hpp"
#include "backends/cuda/driver.hpp"

namespace ingot::backend::cuda {

/// A kernel's PTX, assembled by the driver.
class Module final : public Kernel {
 public:
  Module(Context context, const std::string& ptx);
  ~Module() override;

  [[nodiscard]] FunctionHandle function() const { return function_; }
  /// It lasts as long as the process.
  [[nodiscard]] const char* name() const { return name_; }

 private:
  Context context_;
  const char* name_;
  ModuleHandle module_ = nullptr;
  FunctionHandle function_ = nullptr;
};

}  // namespace ingot::backend::cuda
