#include <nanobind/stl/array.h>

#include "interpreter.hpp"
#include "module.hpp"

namespace ingot::python {
namespace {

void raise_in_python(const Error& error, const std::vector<Finding>& findings) {
  if (error.kind() == ErrorKind::interrupted && PyErr_Occurred() != nullptr) {
    // A signal's handler has raised already, but does not know what was ended.
    nb::python_error raised;
    if (nb::hasattr(raised.value(), "add_note"))
      raised.value().attr("add_note")(to_text(error.what()));
    return raised.restore();
  }
  try {
    const nb::object exception = into_python([&] {
      return nb::module_::import_("ingot.errors")
          .attr("make_error")(to_string(error.kind()), to_text(error.what()), findings);
    });
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  } catch (nb::python_error& failure) {
    failure.restore();
  }
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) try {
  if (!thrown) park_thread();
  std::rethrow_exception(thrown);
} catch (const SanitizerError& error) {
  raise_in_python(error, error.findings());
} catch (const Error& error) {
  raise_in_python(error, {});
}

}  // namespace

void bind_errors(nb::module_& module) {
  nb::register_exception_translator(translate);

  nb::class_<SourceFrame>(module, "SourceFrame", "A statement in a kernel, or a call on the way.")
      .def_ro("function", &SourceFrame::function)
      .def_prop_ro("file", [](const SourceFrame& frame) { return to_text(frame.file); })
      .def_ro("line", &SourceFrame::line)
      .def_ro("column", &SourceFrame::column)
      .def_prop_ro("text", [](const SourceFrame& frame) { return to_text(frame.text); });

  nb::class_<ThreadAccess>(module, "ThreadAccess", "One thing that one thread did.")
      .def_prop_ro("kind", [](const ThreadAccess& access) { return to_string(access.kind); })
      .def_ro("offset", &ThreadAccess::offset, "In bytes from the start of the variable.")
      .def_ro("size", &ThreadAccess::size)
      .def_ro("alignment", &ThreadAccess::alignment)
      .def_ro("thread", &ThreadAccess::thread, "Its position in the grid.")
      .def_ro("threadgroup", &ThreadAccess::threadgroup)
      .def_ro("thread_index", &ThreadAccess::thread_index, "Its index in the threadgroup.")
      .def_ro("texel", &ThreadAccess::texel, "In a texture: x, y, and the depth or the slice.")
      .def_ro("stack", &ThreadAccess::stack, "The statement, then each caller.");

  nb::class_<KernelVariable>(module, "KernelVariable", "An argument as bound, or a variable.")
      .def_ro("name", &KernelVariable::name)
      .def_prop_ro("space", [](const KernelVariable& named) { return to_string(named.space); })
      .def_ro("size", &KernelVariable::size)
      .def_ro("index", &KernelVariable::index);

  nb::class_<BadIndex>(module, "BadIndex", "An index outside a texture or a tensor.")
      .def_ro("dimension", &BadIndex::dimension)
      .def_ro("index", &BadIndex::index)
      .def_ro("extent", &BadIndex::extent);

  nb::class_<Finding>(module, "Finding", "A fault that the sanitizer found. `str` gives a report.")
      .def_prop_ro("kind", [](const Finding& finding) { return to_string(finding.kind); })
      .def_ro("kernel", &Finding::kernel)
      .def_ro("variable", &Finding::variable)
      .def_ro("access", &Finding::access)
      .def_ro("other", &Finding::other, "The other side of a race or a divergence.")
      .def_ro("count", &Finding::count)
      .def_ro("bad_index", &Finding::bad_index)
      .def_prop_ro("detail", [](const Finding& finding) { return to_text(finding.detail); })
      .def_prop_ro("is_warning", &Finding::is_warning)
      .def("__repr__", [](const Finding& finding) { return to_text(to_string(finding)); });

  module.def(
      "findings_to_json", [](const std::vector<Finding>& findings) { return to_json(findings); },
      "findings"_a, "The text that `ingot run --findings` writes.");
  module.def(
      "findings_to_sarif", [](const std::vector<Finding>& findings) { return to_sarif(findings); },
      "findings"_a, "The same as SARIF, with which a CI job annotates a pull request.");
}

}  // namespace ingot::python
