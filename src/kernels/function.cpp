#include "ingot/function.hpp"

#include "kernels/function_state.hpp"
#include "kernels/geometry.hpp"
#include "support/access.hpp"

namespace ingot {

const std::string& Function::name() const noexcept { return state_->name(); }
const KernelInfo& Function::info() const { return state_->info(); }
const KernelUsage& Function::usage() const { return state_->usage(); }

std::size_t Function::static_threadgroup_bytes(const Device& device) const {
  detail::DeviceState& state = detail::state_of(device);
  const protocol::Geometry one_thread = detail::make_geometry(Threads(1), 1);
  return state_->pipeline({&state, state.backend().launch_shape(one_thread)})
      .static_threadgroup_bytes;
}

std::uintptr_t Function::native_handle() const noexcept {
  return reinterpret_cast<std::uintptr_t>(state_.get());
}

}  // namespace ingot
