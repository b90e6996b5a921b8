#include "ingot/function.hpp"

#include "kernels/function_state.hpp"

namespace ingot {

const std::string& Function::name() const noexcept { return state_->name(); }
const KernelInfo& Function::info() const { return state_->info(); }

std::uintptr_t Function::native_handle() const noexcept {
  return reinterpret_cast<std::uintptr_t>(state_.get());
}

}  // namespace ingot
