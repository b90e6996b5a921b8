#include "body_kernels.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>

#include "handles.hpp"
#include "module.hpp"

namespace ingot::python {
namespace {

/// A dtype, "float" for any of the three, or a template parameter's name.
using Constraint = std::optional<std::variant<DType, std::string>>;
using Spec = std::variant<PyArray, std::pair<Integers, DType>>;
using Origin = std::optional<std::pair<std::string, int>>;
template <class Value>
using Dictionary = nb::typed<nb::dict, nb::str, Value>;

DTypeConstraint to_constraint(const Constraint& constraint) {
  if (!constraint) return AnyDType{};
  if (const auto* dtype = std::get_if<DType>(&*constraint)) return *dtype;
  const auto& name = std::get<std::string>(*constraint);
  return name == "float" ? DTypeConstraint(AnyFloat{}) : TemplateDType{name};
}

std::vector<ArraySpec> to_specs(const std::vector<Spec>& specs) {
  std::vector<ArraySpec> result;
  result.reserve(specs.size());
  for (const Spec& spec : specs) {
    const auto* described = std::get_if<1>(&spec);
    result.push_back(described != nullptr ? ArraySpec(listed(described->first), described->second)
                                          : ArraySpec(std::get<PyArray>(spec)));
  }
  return result;
}

template <class Declared>
std::vector<Declared> to_declarations(
    const std::vector<std::variant<std::string, Declared>>& given) {
  std::vector<Declared> result;
  result.reserve(given.size());
  for (const auto& entry : given) {
    const auto* name = std::get_if<std::string>(&entry);
    result.push_back(name != nullptr ? Declared{*name} : std::get<Declared>(entry));
  }
  return result;
}

SourceOrigin to_origin(const Origin& origin) {
  return origin ? SourceOrigin{origin->first, origin->second} : SourceOrigin();
}

void construct_dispatch(BodyDispatch* self, const std::vector<Spec>& outputs, const Integers& grid,
                        const Integers& threadgroup,
                        const std::optional<Dictionary<std::variant<bool, int, DType>>>& templates,
                        std::optional<double> init_value) {
  BodyDispatch dispatch{to_specs(outputs), to_size(grid), to_size(threadgroup), {}, init_value};
  for (const auto& [name, value] : templates.value_or(nb::dict())) {
    dispatch.templates.push_back(to_template_argument(nb::str(name).c_str(), value));
  }
  new (self) BodyDispatch(std::move(dispatch));
}

void construct_kernel(BodyKernel* self, const std::string& name, const std::string& body,
                      const std::vector<std::variant<std::string, BodyInput>>& inputs,
                      const std::vector<std::variant<std::string, BodyOutput>>& outputs,
                      const std::optional<Dictionary<TemplateKind>>& templates,
                      const std::string& header, bool row_contiguous, bool atomic_outputs,
                      MathMode math, const std::vector<std::filesystem::path>& directories,
                      const std::vector<std::string>& defines, const Origin& body_origin,
                      const Origin& header_origin) {
  std::vector<TemplateParameter> parameters;
  for (const auto& [parameter, kind] : templates.value_or(nb::dict())) {
    if (!nb::try_cast(
            kind, parameters.emplace_back(TemplateParameter{nb::str(parameter).c_str()}).kind)) {
      throw Error(ErrorKind::invalid_kernel, "a template parameter is 'int', 'bool' or 'dtype'");
    }
  }
  new (self) BodyKernel({name, to_declarations(inputs), to_declarations(outputs), parameters, body,
                         header, row_contiguous, atomic_outputs, math, directories, defines,
                         to_origin(body_origin), to_origin(header_origin)});
}

void bind_descriptions(nb::module_& module) {
  nb::class_<BodyInput>(module, "BodyInput",
                        "An input with a constraint, or one that is updated in place.")
      .def(
          "__init__",
          [](BodyInput* self, const std::string& name, const Constraint& dtype,
             InputAccess access) { new (self) BodyInput{name, to_constraint(dtype), access}; },
          "name"_a, "dtype"_a = nb::none(), "access"_a = InputAccess::read,
          "`dtype` is a DType, 'float' for any float, or the name of a template parameter.");
  nb::class_<BodyOutput>(module, "BodyOutput", "An output with a constraint.")
      .def(
          "__init__",
          [](BodyOutput* self, const std::string& name, const Constraint& dtype) {
            new (self) BodyOutput{name, to_constraint(dtype)};
          },
          "name"_a, "dtype"_a = nb::none(), "`dtype` is as for an input.");
  nb::class_<BodyDispatch>(module, "BodyDispatch",
                           "What a call of a body-only kernel needs besides its inputs.")
      .def("__init__", construct_dispatch, nb::kw_only(), "outputs"_a = nb::tuple(), "grid"_a = 1,
           "threadgroup"_a = 1, "templates"_a = nb::none(), "init_value"_a = nb::none(),
           "Each output is (shape, dtype), or an array like it. The grid counts threads.")
      .def("__repr__", [](const BodyDispatch& self) { return to_string(self); });
}

}  // namespace

TemplateArgument to_template_argument(const std::string& name, nb::handle value) {
  if (nb::isinstance<DType>(value)) return {name, nb::cast<DType>(value)};
  const std::optional<Number> number = Number::from(value);
  if (number && number->is_bool()) return {name, std::get<bool>(number->value)};
  if (number && number->fits(DType::int32))
    return {name, static_cast<int>(std::get<std::int64_t>(number->value))};
  throw Error(ErrorKind::invalid_dispatch, "template argument '" + name +
                                               "' must be a bool, a 32-bit int or a dtype, not " +
                                               nb::repr(value).c_str());
}

void bind_body_kernels(nb::module_& module) {
  bind_descriptions(module);

  nb::class_<PreparedBodyKernel>(
      module, "PreparedBodyKernel",
      "A body-only kernel with fixed outputs and geometry. One thread at a time may use it.")
      .def(
          "dispatch",
          [](PreparedBodyKernel& self, const PyStream& stream, const PyArrays& inputs) {
            const Exclusive exclusive(&self);
            return on(stream, [&] { return self.dispatch(stream, natives(inputs)); });
          },
          "stream"_a, "inputs"_a, "Returns fresh outputs.")
      .def(
          "dispatch_into",
          [](PreparedBodyKernel& self, const PyStream& stream, const PyArrays& inputs,
             const PyArrays& outputs) {
            const Exclusive exclusive(&self);
            without_gil([&] { self.dispatch_into(stream, natives(inputs), natives(outputs)); });
          },
          "stream"_a, "inputs"_a, "outputs"_a, "Writes to the caller's contiguous arrays.")
      .def("__repr__", [](const PreparedBodyKernel& self) { return to_string(self); });

  using Specs = const std::vector<Spec>&;
  nb::class_<BodyKernel>(
      module, "BodyKernel",
      "A kernel given as its body alone. Its signature is generated for each call's types.")
      .def("__init__", construct_kernel, "name"_a, "body"_a, nb::kw_only(),
           "inputs"_a = nb::tuple(), "outputs"_a = nb::tuple(), "templates"_a = nb::none(),
           "header"_a = "", "row_contiguous"_a = true, "atomic_outputs"_a = false,
           "math"_a = MathMode::safe, "include_directories"_a = nb::tuple(),
           "defines"_a = nb::tuple(), "body_origin"_a = nb::none(), "header_origin"_a = nb::none(),
           "An origin is the (file, line) at which diagnostics say that the text begins.")
      .def_prop_ro("name", [](const BodyKernel& self) { return self.descriptor().name; })
      .def(
          "dispatch",
          [](const BodyKernel& self, const PyStream& stream, const PyArrays& inputs,
             const BodyDispatch& dispatch) {
            return on(stream, [&] { return self.dispatch(stream, natives(inputs), dispatch); });
          },
          "stream"_a, "inputs"_a, "dispatch"_a, "Returns fresh outputs, without waiting.")
      .def(
          "prepare",
          [](const BodyKernel& self, const Device& device, Specs inputs,
             const BodyDispatch& dispatch) {
            return without_gil([&] { return self.prepare(device, to_specs(inputs), dispatch); });
          },
          "device"_a, "inputs"_a, "dispatch"_a, "Compiles now, for inputs like these.")
      .def(
          "source",
          [](const BodyKernel& self, Specs inputs, const BodyDispatch& dispatch) {
            return self.source(to_specs(inputs), dispatch);
          },
          "inputs"_a, "dispatch"_a, "The whole MSL file for such a call.")
      .def(
          "check",
          [](const BodyKernel& self, Specs inputs, const BodyDispatch& dispatch) {
            return to_text(without_gil([&] { return self.check(to_specs(inputs), dispatch); }));
          },
          "inputs"_a, "dispatch"_a, "Checks that file with no device, and returns the warnings.");
}

}  // namespace ingot::python
