#include "ingot/body_kernel.hpp"

#include "kernels/body/kernel_state.hpp"
#include "kernels/body/launcher.hpp"
#include "support/access.hpp"

namespace ingot {

using detail::BodyLauncher;
using detail::signature_of;
using detail::state_of;

PreparedBodyKernel::PreparedBodyKernel(std::unique_ptr<BodyLauncher> state) noexcept
    : state_(std::move(state)) {}
PreparedBodyKernel::PreparedBodyKernel(PreparedBodyKernel&& other) noexcept = default;
PreparedBodyKernel& PreparedBodyKernel::operator=(PreparedBodyKernel&& other) noexcept = default;
PreparedBodyKernel::~PreparedBodyKernel() = default;

std::vector<Array> PreparedBodyKernel::dispatch(const Stream& stream, List<Array> inputs) {
  return state_->launch(stream, inputs);
}

void PreparedBodyKernel::dispatch_into(const Stream& stream, List<Array> inputs,
                                       List<Array> outputs) {
  state_->launch_into(stream, inputs, outputs);
}

BodyKernel::BodyKernel(BodyKernelDescriptor descriptor)
    : state_(std::make_shared<detail::BodyKernelState>(std::move(descriptor))) {}

const BodyKernelDescriptor& BodyKernel::descriptor() const noexcept { return state_->descriptor(); }

std::vector<Array> BodyKernel::dispatch(const Stream& stream, List<Array> inputs,
                                        const BodyDispatch& dispatch) const {
  const std::vector<ArraySpec> specs(inputs.begin(), inputs.end());
  return BodyLauncher(state_, state_of(stream).device, specs, dispatch).launch(stream, inputs);
}

PreparedBodyKernel BodyKernel::prepare(const Device& device, List<ArraySpec> inputs,
                                       const BodyDispatch& dispatch) const {
  return detail::Access::wrap<PreparedBodyKernel>(
      std::make_unique<BodyLauncher>(state_, state_of(device), inputs, dispatch));
}

std::string BodyKernel::source(List<ArraySpec> inputs, const BodyDispatch& dispatch) const {
  return detail::generate_source(descriptor(), signature_of(descriptor(), inputs, dispatch)).text;
}

std::string BodyKernel::check(List<ArraySpec> inputs, const BodyDispatch& dispatch) const {
  return state_->variant(signature_of(descriptor(), inputs, dispatch)).library.check();
}

}  // namespace ingot
