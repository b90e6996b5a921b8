#include "body/signature.hpp"

#include <algorithm>
#include <numeric>
#include <string_view>

#include "support/fail.hpp"

namespace ingot::detail {
namespace {

/// Bodies written for MLX depend on the address space that this threshold gives.
constexpr std::size_t kSmallestDeviceInput = 8;

TemplateKind kind_of(const TemplateArgument& argument) {
  if (std::holds_alternative<int>(argument.value)) return TemplateKind::integer;
  return std::holds_alternative<bool>(argument.value) ? TemplateKind::boolean : TemplateKind::dtype;
}

std::string_view describe(TemplateKind kind) {
  if (kind == TemplateKind::integer) return "an int";
  return kind == TemplateKind::boolean ? "a bool" : "a dtype";
}

const TemplateArgument& argument_for(const BodyKernelDescriptor& kernel,
                                     const TemplateParameter& parameter,
                                     const std::vector<TemplateArgument>& arguments) {
  if (const auto count = std::ranges::count(arguments, parameter.name, &TemplateArgument::name);
      count != 1) {
    fail(ErrorKind::invalid_dispatch, "kernel '{}': template argument '{}' is {}", kernel.name,
         parameter.name, count == 0 ? "missing" : "repeated");
  }
  const TemplateArgument& argument =
      *std::ranges::find(arguments, parameter.name, &TemplateArgument::name);
  if (kind_of(argument) != parameter.kind) {
    fail(ErrorKind::invalid_dispatch, "kernel '{}': template argument '{}' must be {}, not {}",
         kernel.name, parameter.name, describe(parameter.kind), describe(kind_of(argument)));
  }
  return argument;
}

void check_dtype(const BodyKernelDescriptor& kernel, const Signature& signature,
                 std::string_view argument, const DTypeConstraint& constraint, DType dtype) {
  if (const auto* exact = std::get_if<DType>(&constraint); exact && *exact != dtype) {
    fail(ErrorKind::invalid_dispatch, "kernel '{}': '{}' must be {}, not {}", kernel.name, argument,
         to_string(*exact), to_string(dtype));
  }
  if (std::holds_alternative<AnyFloat>(constraint) && dtype != DType::float16 &&
      dtype != DType::bfloat16 && dtype != DType::float32) {
    fail(ErrorKind::invalid_dispatch,
         "kernel '{}': '{}' must be float16, bfloat16 or float32, not {}", kernel.name, argument,
         to_string(dtype));
  }
  if (const auto* same = std::get_if<TemplateDType>(&constraint)) {
    const auto found =
        std::ranges::find(kernel.templates, same->parameter, &TemplateParameter::name);
    const DType wanted = std::get<DType>(signature.templates[found - kernel.templates.begin()]);
    if (wanted != dtype) {
      fail(ErrorKind::invalid_dispatch, "kernel '{}': '{}' must be {}, as '{}' is, not {}",
           kernel.name, argument, to_string(wanted), same->parameter, to_string(dtype));
    }
  }
}

Passing passing_of(InputAccess access, const Shape& shape) {
  if (access == InputAccess::in_place) return Passing::in_place;
  if (access == InputAccess::atomic) return Passing::atomic;
  if (shape.rank() == 0) return Passing::scalar;
  return shape.elements() < kSmallestDeviceInput ? Passing::small : Passing::large;
}

}  // namespace

void check_input_count(const BodyKernelDescriptor& kernel, std::size_t count) {
  if (count != kernel.inputs.size()) {
    fail(ErrorKind::arity, "kernel '{}' takes {} inputs, but {} were given", kernel.name,
         kernel.inputs.size(), count);
  }
}

void check_output_count(const BodyKernelDescriptor& kernel, std::size_t count) {
  if (count != kernel.outputs.size()) {
    fail(ErrorKind::arity, "kernel '{}' has {} outputs, but {} were given", kernel.name,
         kernel.outputs.size(), count);
  }
}

InputType input_type(const BodyKernelDescriptor& kernel, const Signature& signature,
                     std::size_t index, const Shape& shape, DType dtype) {
  const BodyInput& input = kernel.inputs[index];
  check_dtype(kernel, signature, input.name, input.dtype, dtype);
  return {dtype, passing_of(input.access, shape)};
}

std::vector<std::size_t> array_inputs(const BodyKernelDescriptor& kernel,
                                      std::span<const ScalarInput> scalars) {
  std::vector<std::size_t> indices(kernel.inputs.size());
  std::iota(indices.begin(), indices.end(), 0);
  for (const ScalarInput& scalar : scalars) {
    if (std::erase(indices, scalar.index) == 0) {
      fail(ErrorKind::invalid_dispatch, "kernel '{}': input {} is missing, or has two scalars",
           kernel.name, scalar.index);
    }
    if (kernel.inputs[scalar.index].access != InputAccess::read) {
      fail(ErrorKind::invalid_dispatch,
           "kernel '{}': '{}' is updated in place, so it needs an array", kernel.name,
           kernel.inputs[scalar.index].name);
    }
  }
  return indices;
}

Signature signature_of(const BodyKernelDescriptor& kernel, List<ArraySpec> inputs,
                       const BodyDispatch& dispatch) {
  check_input_count(kernel, inputs.size() + dispatch.scalars.size());
  check_output_count(kernel, dispatch.outputs.size());
  for (const TemplateArgument& argument : dispatch.templates) {
    if (std::ranges::count(kernel.templates, argument.name, &TemplateParameter::name) == 0) {
      fail(ErrorKind::invalid_dispatch, "kernel '{}' declares no template parameter '{}'",
           kernel.name, argument.name);
    }
  }
  Signature signature;
  for (const TemplateParameter& parameter : kernel.templates) {
    signature.templates.push_back(argument_for(kernel, parameter, dispatch.templates).value);
  }
  signature.inputs.resize(kernel.inputs.size());
  const ArraySpec* next = inputs.data();
  for (const std::size_t index : array_inputs(kernel, dispatch.scalars)) {
    signature.inputs[index] = input_type(kernel, signature, index, next->shape, next->dtype);
    ++next;
  }
  for (const auto& [index, dtype, bits] : dispatch.scalars) {
    signature.inputs[index] = input_type(kernel, signature, index, {}, dtype);
  }
  for (std::size_t index = 0; index < kernel.outputs.size(); ++index) {
    const BodyOutput& output = kernel.outputs[index];
    check_dtype(kernel, signature, output.name, output.dtype, dispatch.outputs[index].dtype);
    signature.outputs.push_back(dispatch.outputs[index].dtype);
  }
  return signature;
}

}  // namespace ingot::detail
