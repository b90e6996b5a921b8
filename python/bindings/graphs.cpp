#include "handles.hpp"
#include "module.hpp"

namespace ingot::python {
namespace {

class PyCompiled {
 public:
  PyCompiled(const PyStream& stream, nb::callable function, bool shapeless)
      : stream_(stream.object()),
        function_(std::move(function)),
        compiled_(
            std::in_place, stream,
            [this](const Stream& /*stream*/, List<Array> inputs) { return trace(inputs); },
            std::dynamic_extent, std::dynamic_extent, CompileOptions{shapeless}) {}
  PyCompiled(const PyCompiled&) = delete;
  PyCompiled& operator=(const PyCompiled&) = delete;
  /// It waits for its calls.
  ~PyCompiled() {
    const GilRelease released;
    compiled_.reset();
  }

  [[nodiscard]] nb::any call(const PyStream& stream, const nb::args& arguments) const {
    const std::vector<Array> inputs = to_inputs(arguments);
    PyArrays outputs = on(stream, [&] { return compiled_->call(stream, inputs); });
    if (!returns_sequence_ && outputs.size() <= 1) {
      return nb::borrow<nb::any>(outputs.empty() ? nb::object(nb::none())
                                                 : nb::cast(std::move(outputs[0])));
    }
    return nb::borrow<nb::any>(nb::tuple(nb::cast(std::move(outputs))));
  }

  [[nodiscard]] const detail::CompiledFunction& compiled() const { return *compiled_; }

  static std::vector<Array> to_inputs(const nb::args& arguments) {
    PyArrays inputs;
    if (!nb::try_cast(arguments, inputs))
      throw nb::type_error("a compiled function takes only a stream and Arrays");
    return natives(inputs);
  }

  // A model that holds its compiled method forms a cycle, which Python's collector has to see.
  static int traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (nb::inst_ready(self)) Py_VISIT(nb::inst_ptr<PyCompiled>(self)->function_.ptr());
    return 0;
  }
  static int clear(PyObject* self) {
    if (nb::inst_ready(self)) nb::inst_ptr<PyCompiled>(self)->function_ = nb::none();
    return 0;
  }

 private:
  std::vector<Array> trace(List<Array> inputs) {
    const GilHold held;
    const PyStream& stream = *nb::inst_ptr<PyStream>(stream_);
    const TraceScope scope(stream);
    const nb::object arguments =
        nb::cast(Result<std::vector<Array>>::wrap(stream, {inputs.begin(), inputs.end()}));
    const nb::object result = into_python([&] { return function_(stream_, *arguments); });
    returns_sequence_ = !result.is_none() && !nb::isinstance<PyArray>(result);
    if (result.is_none()) return {};
    if (!returns_sequence_) return {nb::cast<const PyArray&>(result)};
    PyArrays outputs;
    if (!nb::try_cast(result, outputs))
      throw nb::type_error("a compiled function returns an Array, a sequence of them, or None");
    return natives(outputs);
  }

  nb::object stream_;
  nb::object function_;
  bool returns_sequence_ = false;
  std::optional<detail::CompiledFunction> compiled_;
};

}  // namespace

void bind_graphs(nb::module_& module) {
  nb::class_<GraphInfo>(module, "GraphInfo", "What one call of a compiled function costs.")
      .def_ro("launches", &GraphInfo::launches, "Kernels, copies and library calls, after fusion.")
      .def_ro("scratch_bytes", &GraphInfo::scratch_bytes);

  static const std::array<PyType_Slot, 3> kSlots = {
      {{Py_tp_traverse, reinterpret_cast<void*>(PyCompiled::traverse)},
       {Py_tp_clear, reinterpret_cast<void*>(PyCompiled::clear)},
       {0, nullptr}}};
  nb::class_<PyCompiled>(module, "Compiled", nb::type_slots(kSlots.data()),
                         "A function whose work is recorded once, fused, and replayed.")
      .def("__call__", &PyCompiled::call, "stream"_a, "inputs"_a,
           "Has the results and effects of the function, and traces it for new shapes or dtypes.")
      .def(
          "info",
          [](const PyCompiled& self, const nb::args& arguments) {
            const std::vector<Array> inputs = PyCompiled::to_inputs(arguments);
            return without_gil([&] { return self.compiled().info(inputs); });
          },
          "inputs"_a, "Describes the graph for such inputs, and runs nothing.")
      .def(
          "dot",
          [](const PyCompiled& self, const nb::args& arguments) {
            const std::vector<Array> inputs = PyCompiled::to_inputs(arguments);
            return without_gil([&] { return self.compiled().dot(inputs); });
          },
          "inputs"_a, "That graph in Graphviz's language.")
      .def_prop_ro("trace_count",
                   [](const PyCompiled& self) { return self.compiled().trace_count(); });

  module.def(
      "compile",
      [](const PyStream& stream, const nb::typed<nb::callable, nb::any(...)>& function,
         bool shapeless) { return new PyCompiled(stream, function, shapeless); },
      "stream"_a, "function"_a, nb::kw_only(), "shapeless"_a = false, nb::rv_policy::take_ownership,
      "The function takes the stream, then arrays. Arrays that it captures may be updated in "
      "place; other values are fixed when it is traced.");
}

}  // namespace ingot::python
