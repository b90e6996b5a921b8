// The calling convention of `mx.fast.metal_kernel`. What depends on the arrays' library is left to
// `ingot._frameworks`.
#include <bit>

#include "body_kernels.hpp"
#include "foreign_call.hpp"
#include "module.hpp"

namespace ingot::python {
namespace {

using Objects = nb::typed<nb::sequence, nb::any>;

nb::object frameworks(const char* name) {
  return nb::module_::import_("ingot._frameworks").attr(name);
}

/// Takes any library's dtype.
DType to_dtype(nb::handle dtype) {
  // Libraries have a few dtype objects that last, though MLX makes a new one for each question.
  constexpr std::size_t kMostKnown = 64;
  static auto& known = *new std::vector<std::pair<nb::object, DType>>;
  for (const auto& [object, meaning] : known) {
    if (object.is(dtype)) return meaning;
  }
  const auto found = into_python([&] { return nb::cast<DType>(frameworks("to_dtype")(dtype)); });
  if (known.size() == kMostKnown) known.clear();
  known.emplace_back(nb::borrow(dtype), found);
  return found;
}

std::optional<ScalarInput> to_scalar(std::size_t index, nb::handle value) {
  if (PyComplex_Check(value.ptr()) ||
      (is_numpy_scalar(value) && numpy_dtype_of(value) == DType::complex64)) {
    const nb::object number = nb::handle(reinterpret_cast<PyObject*>(&PyComplex_Type))(value);
    const std::array parts = {static_cast<float>(PyComplex_RealAsDouble(number.ptr())),
                              static_cast<float>(PyComplex_ImagAsDouble(number.ptr()))};
    return ScalarInput{index, DType::complex64, std::bit_cast<std::uint64_t>(parts)};
  }
  const std::optional<Number> number = Number::from(value);
  if (!number) return std::nullopt;
  const DType dtype = (is_numpy_scalar(value) ? numpy_dtype_of(value) : std::nullopt)
                          .value_or(number->natural_dtype());
  return ScalarInput{index, dtype, number->bits_as(dtype)};
}

TemplateArgument to_template(nb::handle entry) {
  std::string name;
  if (nb::len(entry) != 2 || !nb::try_cast(nb::object(entry[0]), name)) {
    throw nb::type_error("each template argument is a name and a value");
  }
  const nb::object value = entry[1];
  const std::optional<Number> number = Number::from(value);
  if (!number || number->is_float()) return {name, to_dtype(value)};
  return to_template_argument(name, value);
}

/// A call's arguments, with the numbers among the inputs set apart from the arrays.
struct Request {
  Request(const Objects& inputs, const Objects& shapes, const Objects& dtypes) {
    std::size_t index = 0;
    for (const nb::handle input : inputs) {
      if (const auto scalar = to_scalar(index++, input)) {
        dispatch.scalars.push_back(*scalar);
      } else {
        held.push_back(nb::borrow(input));
      }
    }
    if (nb::len(shapes) != nb::len(dtypes)) {
      throw Error(ErrorKind::arity, "there are " + std::to_string(nb::len(shapes)) +
                                        " output shapes but " + std::to_string(nb::len(dtypes)) +
                                        " dtypes");
    }
    for (std::size_t output = 0; output < nb::len(shapes); ++output) {
      Integers lengths;
      if (!nb::try_cast(nb::object(shapes[output]), lengths)) {
        throw nb::type_error("each output shape is a sequence of integers");
      }
      dispatch.outputs.emplace_back(listed(lengths), to_dtype(nb::object(dtypes[output])));
    }
  }

  std::vector<nb::object> held;
  BodyDispatch dispatch;
};

bool is_same(const BodyDispatch& a, const BodyDispatch& b) {
  const auto bits = [](const BodyDispatch& dispatch) {
    // The two zeros fill an output differently.
    return std::pair(dispatch.init_value.has_value(),
                     std::bit_cast<std::uint64_t>(dispatch.init_value.value_or(0)));
  };
  const auto output = [](const ArraySpec& each) { return std::tie(each.shape, each.dtype); };
  const auto argument = [](const TemplateArgument& each) {
    return std::tie(each.name, each.value);
  };
  return a.grid == b.grid && a.threadgroup == b.threadgroup && a.scalars == b.scalars &&
         bits(a) == bits(b) && std::ranges::equal(a.outputs, b.outputs, {}, output, output) &&
         std::ranges::equal(a.templates, b.templates, {}, argument, argument);
}

/// PyTorch's framework if the first input is a tensor and autograd has no part in the call, and
/// otherwise None. Deciding that in Python would take as long as the launch.
nb::object framework_of_plain_tensors(const Objects& inputs) {
  static const nb::handle kRequiresGradient = interned("requires_grad");
  static const nb::handle kForwardLevel = interned("_current_level");
  static nb::handle framework;
  static nb::handle forward_mode;
  const std::size_t count = nb::len(inputs);
  for (std::size_t index = 0; index < count; ++index) {
    const nb::object input = inputs[index];
    const bool is_plain = producer_of(input).is_pytorch
                              ? nb::getattr(input, kRequiresGradient).is(Py_False)
                              : index != 0;
    if (!is_plain) return nb::none();
  }
  if (count == 0) return nb::none();
  if (!framework) {
    forward_mode = nb::module_::import_("torch.autograd.forward_ad").release();
    framework = frameworks("choose_framework")(inputs, nb::tuple()).release();
  }
  return nb::cast<int>(nb::getattr(forward_mode, kForwardLevel)) < 0 ? nb::borrow(framework)
                                                                     : nb::none();
}

struct Plan {
  BodyDispatch dispatch;
  Device device;
  PreparedBodyKernel prepared;
};

class BodyCaller {
 public:
  explicit BodyCaller(const BodyKernel& kernel) : kernels_{kernel} {}

  /// `framework` is one of `ingot._frameworks`.
  nb::list call(nb::handle framework, const Objects& inputs, const Objects& shapes,
                const Objects& dtypes, const Integers& grid, const Integers& threadgroup,
                const std::optional<Objects>& templates, std::optional<double> init_value,
                bool verbose, nb::handle stream) {
    Request request(inputs, shapes, dtypes);
    BodyDispatch& dispatch = request.dispatch;
    dispatch.grid = to_size(grid);
    dispatch.threadgroup = to_size(threadgroup);
    dispatch.init_value = init_value;
    if (templates) {
      for (const nb::handle entry : *templates) dispatch.templates.push_back(to_template(entry));
    }
    const BodyKernel kernel = kernel_for(dispatch.templates);

    const std::vector<nb::handle> arrays(request.held.begin(), request.held.end());
    const nb::object chosen = chosen_stream(stream);
    ForeignCall call(arrays, chosen.is_none() ? nullptr : nb::inst_ptr<PyStream>(chosen));
    const PyStream& queue = call.stream();
    std::vector<Array> views;
    views.reserve(arrays.size());
    std::optional<std::size_t> tensor_on_gpu;
    bool is_offloaded = queue.device().kind() == DeviceKind::gpu;
    for (std::size_t index = 0; index < arrays.size(); ++index) {
      views.push_back(call.view(index, ForeignCall::Elements::typed));
      if (call.device(index).kind() == DeviceKind::gpu) {
        is_offloaded = false;
        if (producer_of(arrays[index]).is_pytorch) tensor_on_gpu = index;
      } else if (queue.device().kind() == DeviceKind::gpu) {
        views.back() = without_gil([&] { return copy(queue, views.back()); });
      }
    }
    if (verbose) {
      const std::string text =
          kernel.source(std::vector<ArraySpec>(views.begin(), views.end()), dispatch);
      nb::print(to_text("Generated source code for `" + kernel.descriptor().name + "`:\n```\n" +
                        text + "\n```"));
    }

    static const nb::handle kIsPyTorch = interned("is_pytorch");
    if (tensor_on_gpu && nb::getattr(framework, kIsPyTorch).is(Py_True)) {
      return run_into_tensors(kernel, call, views, dispatch, arrays[*tensor_on_gpu],
                              views[*tensor_on_gpu]);
    }
    std::vector<Array> outputs = without_gil([&] { return run(kernel, queue, views, dispatch); });
    if (queue.sanitizes() && framework.attr("is_foreign").is(Py_True)) {
      // The sanitizer cannot see another library read an output, so this read stands for that.
      without_gil([&] {
        for (const Array& output : outputs) std::ignore = queue.read_bytes(output);
      });
    }
    call.finish();
    return hand_back(framework, queue, is_offloaded, outputs);
  }

 private:
  static nb::object chosen_stream(nb::handle stream) {
    if (nb::isinstance<PyStream>(stream)) return nb::borrow(stream);
    return nb::isinstance<Device>(stream) ? nb::object(implicit_stream(nb::cast<Device>(stream)))
                                          : nb::none();
  }

  static bool has_threads(const BodyDispatch& dispatch) {
    return dispatch.grid.x != 0 && dispatch.grid.y != 0 && dispatch.grid.z != 0;
  }

  static std::vector<Array> run(const BodyKernel& kernel, const Stream& stream,
                                const std::vector<Array>& inputs, const BodyDispatch& dispatch) {
    if (has_threads(dispatch)) return kernel.dispatch(stream, inputs, dispatch);
    std::vector<Array> outputs;
    for (const auto& [shape, dtype] : dispatch.outputs) {
      const double value = dispatch.init_value.value_or(0);
      outputs.push_back(value == 0 ? zeros(stream, shape, dtype)
                                   : full(stream, shape, value, dtype));
    }
    return outputs;
  }

  /// PyTorch's own memory is reused in its stream's order, also within a CUDA graph.
  nb::list run_into_tensors(const BodyKernel& kernel, ForeignCall& call,
                            const std::vector<Array>& inputs, const BodyDispatch& dispatch,
                            nb::handle example, const Array& example_view) {
    nb::list tensors;
    std::vector<Array> outputs;
    for (const ArraySpec& output : dispatch.outputs) {
      const nb::object tensor =
          into_python([&] { return empty_tensor(output, example, example_view); });
      if (!has_threads(dispatch)) tensor.attr("fill_")(dispatch.init_value.value_or(0));
      tensors.append(tensor);
      outputs.push_back(call.view_new(tensor));
    }
    if (!has_threads(dispatch)) return tensors;
    // No other thread can have the plan while this one is without the GIL.
    std::unique_ptr<Plan> plan = std::move(last_plan_);
    without_gil([&] {
      const Device device = call.stream().device();
      if (!plan || plan->device != device || !is_same(plan->dispatch, dispatch)) {
        const std::vector<ArraySpec> specs(inputs.begin(), inputs.end());
        plan =
            std::make_unique<Plan>(Plan{dispatch, device, kernel.prepare(device, specs, dispatch)});
      }
      plan->prepared.dispatch_into(call.stream(), inputs, outputs);
    });
    last_plan_ = std::move(plan);
    call.finish();
    return tensors;
  }

  static nb::object empty_tensor(const ArraySpec& wanted, nb::handle example, const Array& view) {
    static const nb::handle kNewEmpty = interned("new_empty");
    static nb::handle empty_like;
    if (!empty_like)
      empty_like = nb::getattr(nb::module_::import_("torch"), "empty_like").release();
    // PyTorch takes as long to parse a shape and a dtype as to allocate.
    if (wanted.dtype == view.dtype() && wanted.shape == view.shape() && view.is_contiguous()) {
      return empty_like(example);
    }
    return example.attr(kNewEmpty)(to_tuple(wanted.shape.lengths()),
                                   "dtype"_a = pytorch_dtype(wanted.dtype));
  }

  static nb::handle pytorch_dtype(DType dtype) {
    static std::array<nb::handle, static_cast<std::size_t>(DType::complex64) + 1> known;
    nb::handle& entry = known.at(static_cast<std::size_t>(dtype));
    if (!entry) {
      entry = nb::getattr(nb::module_::import_("torch"), nb::cast(to_string(dtype))).release();
    }
    return entry;
  }

  static nb::list hand_back(nb::handle framework, const PyStream& stream, bool is_offloaded,
                            const std::vector<Array>& outputs) {
    const bool goes_home = is_offloaded && framework.attr("is_foreign").is(Py_True);
    const nb::object owner = goes_home ? implicit_stream(Device::cpu()) : stream.object();
    const PyStream& home = *nb::inst_ptr<PyStream>(owner);
    nb::list results;
    for (const Array& output : outputs) {
      const nb::object array =
          nb::cast(on(home, [&] { return goes_home ? copy(home, output) : output; }));
      results.append(into_python([&] { return framework.attr("adopt")(array); }));
    }
    return results;
  }

  /// MLX learns the template parameters from each call, while a `BodyKernel` declares them.
  BodyKernel kernel_for(const std::vector<TemplateArgument>& arguments) {
    std::vector<TemplateParameter> parameters;
    for (const auto& [name, value] : arguments) {
      if (std::ranges::count(parameters, name, &TemplateParameter::name) != 0) {
        throw Error(ErrorKind::invalid_dispatch, "template argument '" + name + "' is repeated");
      }
      parameters.push_back({name, std::holds_alternative<DType>(value)  ? TemplateKind::dtype
                                  : std::holds_alternative<bool>(value) ? TemplateKind::boolean
                                                                        : TemplateKind::integer});
    }
    for (const BodyKernel& kernel : kernels_) {
      if (kernel.descriptor().templates == parameters) return kernel;
    }
    BodyKernelDescriptor descriptor = kernels_.front().descriptor();
    descriptor.templates = std::move(parameters);
    return kernels_.emplace_back(std::move(descriptor));
  }

  std::vector<BodyKernel> kernels_;
  std::unique_ptr<Plan> last_plan_;
};

}  // namespace

void bind_metal_kernels(nb::module_& module) {
  module.def(
      "_framework_of_plain_tensors",
      [](const Objects& inputs) {
        return into_python([&] { return framework_of_plain_tensors(inputs); });
      },
      "inputs"_a);
  nb::class_<BodyCaller>(module, "_BodyCaller", "Launches a kernel as MLX calls it.")
      .def(nb::init<const BodyKernel&>(), "kernel"_a)
      .def("launch", &BodyCaller::call, "framework"_a, "inputs"_a, "output_shapes"_a,
           "output_dtypes"_a, "grid"_a, "threadgroup"_a, "template"_a.none(), "init_value"_a.none(),
           "verbose"_a, "stream"_a.none());
}

}  // namespace ingot::python
