#include "ingot/body_kernel.hpp"

#include <fmt/ranges.h>

#include "body/kernel_state.hpp"
#include "body/launcher.hpp"
#include "ingot/print.hpp"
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

std::string to_string(const PreparedBodyKernel& plan) { return state_of(plan).describe(); }

std::string to_string(const BodyDispatch& dispatch) {
  std::vector<std::string> outputs;
  outputs.reserve(dispatch.outputs.size());
  for (const auto& [shape, dtype] : dispatch.outputs) {
    outputs.push_back(fmt::format("{} {}", to_string(dtype), to_string(shape)));
  }
  std::string text =
      fmt::format("BodyDispatch(outputs=[{}], grid={}, threadgroup={}", fmt::join(outputs, ", "),
                  to_string(dispatch.grid), to_string(dispatch.threadgroup));
  for (const auto& [name, value] : dispatch.templates) {
    text += fmt::format(", {}=", name) + std::visit(
                                             []<class T>(T held) {
                                               if constexpr (std::same_as<T, DType>) {
                                                 return std::string(to_string(held));
                                               } else {
                                                 return fmt::format("{}", held);
                                               }
                                             },
                                             value);
  }
  if (dispatch.init_value) text += fmt::format(", init_value={}", *dispatch.init_value);
  return text + ")";
}

BodyKernel::BodyKernel(BodyKernelDescriptor descriptor)
    : state_(std::make_shared<detail::BodyKernelState>(std::move(descriptor))) {}

const BodyKernelDescriptor& BodyKernel::descriptor() const noexcept { return state_->descriptor(); }

std::vector<Array> BodyKernel::dispatch(const Stream& stream, List<Array> inputs,
                                        const BodyDispatch& dispatch) const {
  const std::vector<ArraySpec> specs(inputs.begin(), inputs.end());
  return BodyLauncher(state_, state_of(stream).device, specs, dispatch).launch(stream, inputs);
}

void BodyKernel::dispatch_into(const Stream& stream, List<Array> inputs, List<Array> outputs,
                               const BodyDispatch& dispatch) const {
  const std::vector<ArraySpec> specs(inputs.begin(), inputs.end());
  BodyLauncher(state_, state_of(stream).device, specs, dispatch)
      .launch_into(stream, inputs, outputs);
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
