#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>

#include "handles.hpp"
#include "module.hpp"

namespace ingot::python {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;
using Constants =
    std::map<std::variant<std::uint32_t, std::string>, std::variant<Number, std::vector<Number>>>;

/// Python's numbers have no widths, so each takes its constant's declared type.
ConstantValue to_value(const ConstantInfo& declared, const Constants::mapped_type& given) {
  const auto* one = std::get_if<Number>(&given);
  const std::vector<Number> numbers = one != nullptr ? std::vector{*one} : std::get<1>(given);
  const DType scalar = declared.type.scalar;
  if (numbers.size() != declared.type.components ||
      !std::ranges::all_of(numbers, [&](const Number& number) { return number.fits(scalar); })) {
    throw Error(ErrorKind::invalid_constant,
                "function constant '" + declared.name + "' is a " + to_string(declared.type) +
                    ", which " + nb::repr(nb::cast(given)).c_str() + " does not fit");
  }
  std::vector<std::uint64_t> bits(numbers.size());
  std::ranges::transform(numbers, bits.begin(),
                         [&](const Number& number) { return number.bits_as(scalar); });
  return ConstantValue::from_bits(scalar, bits);
}

FunctionConstants to_constants(const Library& library, const Constants& given) {
  FunctionConstants constants;
  for (const ConstantInfo& declared : library.constants()) {
    auto found = given.find(declared.index);
    if (found == given.end()) found = given.find(declared.name);
    if (found != given.end()) constants.set(declared.index, to_value(declared, found->second));
  }
  return constants;
}

void bind_reflection(nb::module_& module) {
  nb::class_<ArgumentInfo>(module, "ArgumentInfo", "One of a kernel's parameters.")
      .def_ro("name", &ArgumentInfo::name)
      .def_ro("type", &ArgumentInfo::type, "As MSL spells it.")
      .def_ro("kind", &ArgumentInfo::kind)
      .def_ro("builtin", &ArgumentInfo::builtin)
      .def_ro("index", &ArgumentInfo::index)
      .def_ro("optional", &ArgumentInfo::optional)
      .def_ro("writable", &ArgumentInfo::writable)
      .def_ro("reference", &ArgumentInfo::reference)
      .def_ro("element_bytes", &ArgumentInfo::element_bytes)
      .def_ro("alignment", &ArgumentInfo::alignment)
      .def_ro("scalar", &ArgumentInfo::scalar, "The dtype of all its scalars, if they have one.")
      .def_ro("texture_type", &ArgumentInfo::texture_type)
      .def_ro("texture_access", &ArgumentInfo::texture_access)
      .def_ro("tensor_rank", &ArgumentInfo::tensor_rank);
  nb::class_<ConstantInfo>(module, "ConstantInfo", "A declared function constant.")
      .def_ro("name", &ConstantInfo::name)
      .def_ro("index", &ConstantInfo::index)
      .def_prop_ro("dtype", [](const ConstantInfo& self) { return self.type.scalar; })
      .def_prop_ro("components", [](const ConstantInfo& self) { return self.type.components; });
  nb::class_<KernelInfo>(module, "KernelInfo", "A kernel's arguments and function constants.")
      .def_ro("name", &KernelInfo::name)
      .def_ro("arguments", &KernelInfo::arguments)
      .def_ro("constants", &KernelInfo::constants)
      .def_ro("max_threads_per_threadgroup", &KernelInfo::max_threads_per_threadgroup);
}

/// Another thread may change the original once the GIL is released.
Dispatch snapshot(const Dispatch& dispatch) { return dispatch; }

void bind_function(nb::module_& module) {
  nb::class_<Function>(module, "Function",
                       "A kernel with values for its function constants. It compiles for a device "
                       "at its first use there.")
      .def_prop_ro("name", &Function::name)
      .def_prop_ro("native_handle", &Function::native_handle)
      .def(
          "info", [](const Function& self) { return without_gil([&] { return self.info(); }); },
          "Describes the kernel.")
      .def(
          "static_threadgroup_bytes",
          [](const Function& self, const Device& device) {
            return without_gil([&] { return self.static_threadgroup_bytes(device); });
          },
          "device"_a, "The threadgroup memory that the kernel declares and uses.")
      .def(
          "dispatch",
          [](const Function& self, const PyStream& stream, const Dispatch& dispatch) {
            const Dispatch held = snapshot(dispatch);
            without_gil([&] { self.dispatch(stream, held); });
          },
          "stream"_a, "dispatch"_a, "Enqueues a launch.")
      .def(
          "prepare",
          [](const Function& self, const Device& device, const Dispatch& dispatch) {
            Dispatch held = snapshot(dispatch);
            return without_gil([&] { return self.prepare(device, std::move(held)); });
          },
          "device"_a, "dispatch"_a, "Compiles now. Bind bytes first; buffers may follow later.")
      .def(
          "dispatch_aliasing",
          [](const Function& self, const PyStream& stream, const PyArrays& inputs,
             const AliasingDispatch& dispatch) {
            return on(stream,
                      [&] { return self.dispatch_aliasing(stream, natives(inputs), dispatch); });
          },
          "stream"_a, "inputs"_a, "dispatch"_a, "Returns the inputs that the kernel updates.")
      .def(
          "prepare_aliasing",
          [](const Function& self, const Device& device, const AliasingDispatch& dispatch,
             std::size_t inputs) {
            return without_gil(
                [&] { return detail::AliasingPlan(self, device, dispatch, inputs); });
          },
          "device"_a, "dispatch"_a, "inputs"_a, "Compiles now, for that many inputs.");
}

void bind_library(nb::module_& module) {
  nb::class_<Library>(module, "Library",
                      "One MSL translation unit. Loading parses it; kernels compile on demand.")
      .def_static(
          "from_source",
          [](std::string_view text, std::string name, std::vector<fs::path> directories,
             Names defines, MathMode math, bool strict, std::optional<LanguageVersion> language) {
            return without_gil([&] {
              return Library::from_source(text, {std::move(name), std::move(directories),
                                                 std::move(defines), math, strict, language});
            });
          },
          "text"_a, nb::kw_only(), "name"_a = "source.metal", "include_directories"_a = nb::tuple(),
          "defines"_a = nb::tuple(), "math"_a = MathMode::fast, "strict"_a = false,
          "language"_a = nb::none(),
          "Diagnostics show `name`. A define is NAME or NAME=VALUE. `strict` refuses what "
          "only Ingot's compiler takes.")
      .def_static(
          "from_file",
          [](const fs::path& path, std::vector<fs::path> directories, Names defines, MathMode math,
             bool strict, std::optional<LanguageVersion> language) {
            return without_gil([&] {
              return Library::from_file(path, {.include_directories = std::move(directories),
                                               .defines = std::move(defines),
                                               .math = math,
                                               .strict = strict,
                                               .language = language});
            });
          },
          "path"_a, nb::kw_only(), "include_directories"_a = nb::tuple(), "defines"_a = nb::tuple(),
          "math"_a = MathMode::fast, "strict"_a = false, "language"_a = nb::none(),
          "The file holds source or a precompiled library.")
      .def_static(
          "from_files",
          [](const std::vector<fs::path>& paths, std::vector<fs::path> directories, Names defines,
             MathMode math, bool strict, std::optional<LanguageVersion> language) {
            return without_gil([&] {
              return Library::from_files(
                  paths, {"", std::move(directories), std::move(defines), math, strict, language});
            });
          },
          "paths"_a, nb::kw_only(), "include_directories"_a = nb::tuple(),
          "defines"_a = nb::tuple(), "math"_a = MathMode::fast, "strict"_a = false,
          "language"_a = nb::none(), "One library of several source files, in order.")
      .def_static(
          "from_precompiled",
          [](nb::handle data) {
            const BytesLike source(data);
            return without_gil([&] { return Library::from_precompiled(source.bytes()); });
          },
          "data"_a, "It holds machine code: load only what you trust.")
      .def_prop_ro("name", [](const Library& self) { return to_text(self.name()); })
      .def_prop_ro("native_handle", &Library::native_handle)
      .def_prop_ro("included_files", &Library::included_files)
      .def_prop_ro("kernel_names", &Library::kernel_names)
      .def_prop_ro("constants", &Library::constants, nb::rv_policy::copy)
      .def(
          "check",
          [](const Library& self) { return to_text(without_gil([&] { return self.check(); })); },
          "Checks every kernel, and returns the warnings.")
      .def(
          "kernels",
          [](const Library& self) { return without_gil([&] { return self.kernels(); }); },
          "Describes every kernel.")
      .def(
          "function",
          [](const Library& self, std::string_view name, const std::optional<Constants>& given) {
            const FunctionConstants constants = to_constants(self, given.value_or(Constants()));
            return without_gil([&] { return self.function(name, constants); });
          },
          "name"_a, "constants"_a = nb::none(),
          "Constants go by index or by name, and are converted to their declared types.");
  module.def("with_dtype_suffix", with_dtype_suffix, "name"_a, "dtype"_a,
             "Appends _f32, _f16 or _bf16.");
}

std::pair<nb::bytes, Names> precompile_library(
    const Library& library, const std::optional<Names>& targets, const Names& kernels,
    const std::vector<Constants>& constants,
    const std::optional<std::function<void(std::size_t, std::size_t)>>& progress) {
  PrecompileOptions options{.kernels = kernels, .progress = progress.value_or(nullptr)};
  if (targets) options.targets = *targets;
  for (const Constants& given : constants)
    options.constants.push_back(to_constants(library, given));
  const Precompiled result = without_gil([&] { return precompile(library, options); });
  return {nb::bytes(result.bytes.data(), result.bytes.size()), result.omissions};
}

nb::str code_of(const Library& library, const std::string& target,
                const std::optional<std::string>& kernel, CodeForm form,
                const Constants& constants) {
  PrecompileOptions options{.targets = {target}, .constants = {to_constants(library, constants)}};
  if (kernel) options.kernels = {*kernel};
  return to_text(without_gil([&] { return generated_code(library, form, options); }));
}

}  // namespace

void bind_libraries(nb::module_& module) {
  bind_reflection(module);
  bind_function(module);
  bind_library(module);
  module.def("default_precompile_targets", default_precompile_targets,
             "A widespread level of this machine's instruction set, and sm_75.");
  module.def(
      "generated_code",
      [](const Library& library, const std::string& target,
         const std::optional<std::string>& kernel, const Constants& constants, bool ir) {
        return code_of(library, target, kernel, ir ? CodeForm::ir : CodeForm::assembly, constants);
      },
      "library"_a, "target"_a, "kernel"_a = nb::none(), nb::kw_only(), "constants"_a = nb::dict(),
      "ir"_a = false,
      "The assembly of one kernel or all: PTX for a target such as 'sm_90', or that of a CPU level "
      "such as 'x86-64-v3'.");
  module.def("precompile", precompile_library, "library"_a, nb::kw_only(), "targets"_a = nb::none(),
             "kernels"_a = nb::tuple(), "constants"_a = nb::tuple(), "progress"_a = nb::none(),
             "Returns what `Library.from_precompiled` loads, and why any kernel got no code.");
}

}  // namespace ingot::python
