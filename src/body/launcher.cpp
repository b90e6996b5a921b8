#include "body/launcher.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "ingot/print.hpp"
#include "kernels/geometry.hpp"
#include "ops/elementwise/expression.hpp"
#include "runtime/array_state.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
namespace {

using Role = Parameter::Role;

protocol::Geometry clamped_geometry(Size grid, Size threadgroup) {
  // A threadgroup that is too large is refused even if this grid would clamp it.
  make_geometry(Threads(grid), threadgroup);
  return make_geometry(Threads(grid),
                       {std::min(threadgroup.x, grid.x), std::min(threadgroup.y, grid.y),
                        std::min(threadgroup.z, grid.z)});
}

void write_shape(std::span<std::byte> bytes, const BodyKernelDescriptor& kernel, std::size_t input,
                 const Shape& shape) {
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    if (!std::in_range<std::int32_t>(shape[axis])) {
      fail(ErrorKind::integer_overflow, "kernel '{}': {}_shape holds ints, which {} does not fit",
           kernel.name, kernel.inputs[input].name, to_string(shape));
    }
    const auto length = static_cast<std::int32_t>(shape[axis]);
    std::memcpy(&bytes[axis * sizeof length], &length, sizeof length);
  }
}

}  // namespace

BodyLauncher::BodyLauncher(std::shared_ptr<BodyKernelState> kernel, DeviceState& device,
                           List<ArraySpec> inputs, const BodyDispatch& dispatch)
    : kernel_(std::move(kernel)),
      device_(device),
      signature_(signature_of(kernel_->descriptor(), inputs, dispatch)),
      geometry_(clamped_geometry(dispatch.grid, dispatch.threadgroup)),
      outputs_(dispatch.outputs),
      scalars_(dispatch.scalars),
      array_inputs_(array_inputs(kernel_->descriptor(), scalars_)) {
  prepare([&](std::size_t input) -> const Shape& { return inputs[input].shape; });
  if (!dispatch.init_value) return;
  fillers_.reserve(outputs_.size());
  for (const ArraySpec& output : outputs_) {
    fillers_.emplace_back(device_, output.dtype, *dispatch.init_value);
  }
}

std::string BodyLauncher::describe() const {
  const auto size = [](const protocol::Extent& axes) { return Size(axes[0], axes[1], axes[2]); };
  BodyDispatch dispatch{outputs_, size(geometry_.threads), size(geometry_.threadgroup)};
  for (const TemplateParameter& parameter : kernel_->descriptor().templates) {
    dispatch.templates.push_back({parameter.name, signature_.templates[dispatch.templates.size()]});
  }
  return fmt::format("PreparedBodyKernel('{}' on {}, {})", kernel_->descriptor().name, device_.name,
                     to_string(dispatch));
}

void BodyLauncher::select_variant() {
  variant_ = &kernel_->variant(signature_);
  if (launcher_) arguments_ = {};
  launcher_.emplace(Access::pointer(variant_->function), device_);
}

std::size_t BodyLauncher::position_of(std::size_t input) const {
  return std::ranges::find(array_inputs_, input) - array_inputs_.begin();
}

bool BodyLauncher::needs_copy(std::size_t input, const Array& array) const {
  const BodyKernelDescriptor& kernel = kernel_->descriptor();
  if (array.is_contiguous() || kernel.inputs[input].access != InputAccess::read) return false;
  if (kernel.row_contiguous) return true;
  // Bodies keep offsets in a `uint`, which cannot lead backwards. One that reads the strides is as
  // right on a copy.
  const ArrayState& view = state_of(array);
  return view.begin < view.offset && std::ranges::any_of(
                                         variant_->parameters,
                                         [&](const Parameter& parameter) {
                                           return parameter.role == Role::strides &&
                                                  parameter.argument == input;
                                         });
}

template <class ShapeOf>
void BodyLauncher::prepare(const ShapeOf& shape_of) {
  if (variant_ == nullptr) select_variant();
  for (std::uint32_t slot = 0; slot < variant_->parameters.size(); ++slot) {
    const auto [role, argument] = variant_->parameters[slot];
    if (const auto scalar = std::ranges::find(scalars_, argument, &ScalarInput::index);
        role == Role::input && scalar != scalars_.end()) {
      arguments_.bind_value(slot, scalar->bits);
      continue;
    }
    if (role == Role::input || role == Role::output) {
      arguments_.mark(slot, Slot::Kind::promised);
      continue;
    }
    // Room for the usual ranks, which then share their compiled code.
    constexpr std::size_t kFewestAxes = 8;
    const Shape& shape = shape_of(position_of(argument));
    const std::size_t axes = std::max(shape.rank(), kFewestAxes);
    if (role == Role::shape) {
      write_shape(arguments_.bind_bytes(slot, axes * sizeof(std::int32_t)), kernel_->descriptor(),
                  argument, shape);
    } else if (role == Role::strides) {
      arguments_.bind_bytes(slot, axes * sizeof(std::int64_t));
    } else {
      arguments_.bind_value(slot, static_cast<std::int32_t>(shape.rank()));
    }
  }
  launcher_->prepare(geometry_, arguments_, Unbound::refused);
}

void BodyLauncher::check_device(std::string_view argument, const Array& array) const {
  if (const DeviceState& owner = state_of(array.buffer()).device; &owner != &device_) {
    fail(ErrorKind::device_mismatch, "kernel '{}': '{}' is on {}, but the launch is on {}",
         kernel_->descriptor().name, argument, owner.name, device_.name);
  }
}

void BodyLauncher::check_input(const BodyInput& declared, const Array& input) const {
  const BodyKernelDescriptor& kernel = kernel_->descriptor();
  check_device(declared.name, input);
  if (declared.access == InputAccess::read) return;
  if (state_of(input).broadcast) {
    fail(ErrorKind::invalid_dispatch,
         "kernel '{}': '{}' is updated in place, but is a broadcast view", kernel.name,
         declared.name);
  }
  if (kernel.row_contiguous && !input.is_contiguous()) {
    fail(ErrorKind::invalid_dispatch,
         "kernel '{0}': '{1}' is updated in place, so it must be contiguous; or turn off "
         "row_contiguous and index it with {1}_strides",
         kernel.name, declared.name);
  }
}

void BodyLauncher::accept(const Stream& stream, List<Array> inputs) {
  const BodyKernelDescriptor& kernel = kernel_->descriptor();
  if (const DeviceState& device = state_of(stream).device; &device != &device_) {
    fail(ErrorKind::device_mismatch, "kernel '{}' was prepared for {}, but the stream is on {}",
         kernel.name, device_.name, device.name);
  }
  check_input_count(kernel, inputs.size() + scalars_.size());
  for (std::size_t position = 0; position < inputs.size(); ++position) {
    const std::size_t index = array_inputs_[position];
    const Array& input = inputs[position];
    check_input(kernel.inputs[index], input);
    const InputType type = input_type(kernel, signature_, index, input.shape(), input.dtype());
    if (std::exchange(signature_.inputs[index], type) != type) variant_ = nullptr;
  }
  prepare([&](std::size_t input) -> const Shape& { return inputs[input].shape(); });
}

void BodyLauncher::enqueue(const Stream& stream, List<Array> inputs, List<Array> outputs) {
  std::vector<Array> with_copies;
  for (std::size_t position = 0; position < inputs.size(); ++position) {
    if (!needs_copy(array_inputs_[position], inputs[position])) continue;
    if (with_copies.empty()) with_copies.assign(inputs.begin(), inputs.end());
    with_copies[position] = copy_as(stream, inputs[position], inputs[position].dtype());
  }
  if (!with_copies.empty()) inputs = with_copies;
  for (std::uint32_t slot = 0; slot < variant_->parameters.size(); ++slot) {
    const auto [role, argument] = variant_->parameters[slot];
    const std::size_t position = position_of(argument);
    if (role == Role::input && position < inputs.size()) {
      arguments_.bind(slot, inputs[position]);
    } else if (role == Role::output) {
      arguments_.bind(slot, outputs[argument]);
    } else if (role == Role::strides) {
      std::ranges::copy(std::as_bytes(inputs[position].strides()),
                        arguments_.bind_bytes(slot, arguments_.slot(slot).size).begin());
    }
  }
  for (std::size_t index = 0; index < fillers_.size(); ++index) {
    fillers_[index].fill(stream, outputs[index]);
  }
  launcher_->launch(state_of(stream), geometry_, arguments_);
}

std::vector<Array> BodyLauncher::launch(const Stream& stream, List<Array> inputs) {
  accept(stream, inputs);
  std::vector<Array> outputs;
  outputs.reserve(outputs_.size());
  for (const auto& [shape, dtype] : outputs_) outputs.push_back(empty(stream, shape, dtype));
  enqueue(stream, inputs, outputs);
  return outputs;
}

void BodyLauncher::launch_into(const Stream& stream, List<Array> inputs, List<Array> outputs) {
  const BodyKernelDescriptor& kernel = kernel_->descriptor();
  accept(stream, inputs);
  check_output_count(kernel, outputs.size());
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const Array& output = outputs[index];
    const auto& [shape, dtype] = outputs_[index];
    check_device(kernel.outputs[index].name, output);
    if (output.shape() != shape || output.dtype() != dtype || !output.is_contiguous()) {
      fail(ErrorKind::invalid_dispatch,
           "kernel '{}': '{}' must be a contiguous {} {}, not a {} {} {}", kernel.name,
           kernel.outputs[index].name, to_string(dtype), to_string(shape),
           output.is_contiguous() ? "contiguous" : "strided", to_string(output.dtype()),
           to_string(output.shape()));
    }
  }
  enqueue(stream, inputs, outputs);
}

}  // namespace ingot::detail
