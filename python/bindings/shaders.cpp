// The calling convention of `torch.mps.compile_shader`'s kernels.
#include <nanobind/stl/map.h>

#include <cstring>

#include "declared_types.hpp"
#include "foreign_call.hpp"
#include "module.hpp"

namespace ingot::python {
namespace {

using Casts = std::optional<std::variant<std::string, std::map<std::uint32_t, std::string>>>;

constexpr std::int64_t kSimdWidth = 32;

/// `ErrorMessages` in PyTorch's `c10/metal/error.h`.
struct ErrorReports {
  struct Report {
    std::array<char, 128> file;
    std::array<char, 128> function;
    std::array<char, 250> message;
    std::uint32_t line;
  };

  std::uint32_t count;
  std::array<Report, 30> reports;
};

void raise_reported_error(const Stream& stream, const Array& buffer) {
  ErrorReports errors{};
  without_gil([&] {
    stream.read_into(std::as_writable_bytes(std::span(&errors, 1)), buffer, DType::uint8);
  });
  if (errors.count == 0) return;
  const auto text = [](std::span<const char> field) {
    return std::string(field.begin(), std::ranges::find(field, '\0'));
  };
  const ErrorReports::Report& first = errors.reports[0];
  throw Error(ErrorKind::device_failure, text(first.file) + ":" + std::to_string(first.line) +
                                             ": in " + text(first.function) + ": " +
                                             text(first.message));
}

std::optional<DType> cast_for(const Casts& casts, std::uint32_t index) {
  if (!casts) return std::nullopt;
  const auto* name = std::get_if<std::string>(&*casts);
  if (name == nullptr) {
    const auto& each = std::get<1>(*casts);
    if (!each.contains(index)) return std::nullopt;
    name = &each.at(index);
  }
  const auto found = std::ranges::find(kArgumentCasts, *name, &ArgumentCast::name);
  if (found != kArgumentCasts.end()) return found->dtype;
  throw Error(ErrorKind::invalid_argument,
              "arg_casts takes fp16, bf16, int32, int16, int8 or uint8, not '" + *name + "'");
}

bool is_sequence(nb::handle value) {
  return nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value);
}

bool is_python_number(nb::handle value) {
  return PyLong_Check(value.ptr()) || PyFloat_Check(value.ptr());
}

/// What one positional argument binds: bytes, an array, or the addresses of several.
struct Argument {
  std::vector<std::byte> bytes = {};
  std::optional<DType> dtype = {};  ///< Of the bytes, if they are numbers.
  std::size_t first_array = 0;
  std::size_t arrays = 0;
  bool is_table = false;

  void append(std::uint64_t bits, std::size_t size) {
    const auto low = std::as_bytes(std::span(&bits, 1)).first(size);
    bytes.insert(bytes.end(), low.begin(), low.end());
  }
};

Argument pack_numbers(nb::handle value, std::optional<DType> cast) {
  std::vector<Number> numbers(1);
  if (!(is_sequence(value) ? nb::try_cast(value, numbers) : nb::try_cast(value, numbers[0]))) {
    throw nb::type_error(
        "a list of kernel arguments holds only numbers or only arrays, and integers have 64 bits");
  }
  const DType dtype = cast.value_or(std::ranges::any_of(numbers, &Number::is_float) ? DType::float32
                                                                                    : DType::int64);
  Argument argument{.dtype = dtype};
  for (const Number& number : numbers)
    argument.append(number.scalar().bits_as(dtype), size_of(dtype));
  return argument;
}

Argument sort_out(nb::handle value, std::optional<DType> cast, std::vector<nb::handle>& arrays) {
  if (is_python_number(value)) return pack_numbers(value, cast);
  if (is_sequence(value)) {
    if (nb::len(value) == 0)
      throw Error(ErrorKind::invalid_argument, "an empty list is no kernel argument");
    if (Number::from(nb::object(value[0]))) return pack_numbers(value, cast);
    const Argument table{.first_array = arrays.size(), .arrays = nb::len(value), .is_table = true};
    for (const nb::handle array : value) arrays.push_back(array);
    return table;
  }
  static const nb::handle kLend = interned("__dlpack__");
  if (!nb::hasattr(value.type(), kLend) && PyObject_CheckBuffer(value.ptr()) != 0) {
    const BytesLike data(value);
    return {.bytes = {data.bytes().begin(), data.bytes().end()},
            .dtype = Number::from(value) ? numpy_dtype_of(value) : std::nullopt};
  }
  arrays.push_back(value);
  return {.first_array = arrays.size() - 1, .arrays = 1};
}

/// Whether the elements leave gaps in the memory between the first and the last.
bool has_gaps(const Array& array) {
  std::int64_t span = 1;
  for (std::size_t axis = 0; axis < array.rank(); ++axis) {
    span += (array.shape()[axis] - 1) * std::abs(array.strides()[axis]);
  }
  return !array.empty() && std::cmp_greater(span, array.size());
}

bool is_reversed(const Array& array) {
  for (std::size_t axis = 0; axis < array.rank(); ++axis) {
    if (array.shape()[axis] > 1 && array.strides()[axis] < 0) return true;
  }
  return false;
}

/// Binds one call's arguments, each as its parameter is declared.
class Binder {
 public:
  Binder(Dispatch& dispatch, ForeignCall& call) : dispatch_(dispatch), call_(call) {}

  /// `declared` is null if no one parameter has that index.
  void bind(std::uint32_t index, const ArgumentInfo* declared, Argument& argument) {
    if (argument.is_table) return bind_table(index, declared, argument);
    if (argument.arrays == 1) take_host_scalar(declared, argument);
    if (argument.arrays == 1) return bind_array(index, declared, argument.first_array);
    if (declared != nullptr && argument.dtype) {
      check_numbers(*declared, argument.bytes, *argument.dtype);
      // A vector of three takes the room of four.
      if (declared->reference && 4 * argument.bytes.size() == 3 * declared->element_bytes &&
          declared->alignment == declared->element_bytes && declared->type.ends_with("3 &")) {
        argument.bytes.resize(declared->element_bytes);
      }
    }
    may_hold_strides_ |= !argument.dtype || !is_float(*argument.dtype);
    dispatch_.bytes(index, argument.bytes);
  }

  /// For a launch with a thread for each element. Unless an integer tells the kernel more, it takes
  /// those for neighbours.
  void check_arrays_are_dense() const {
    if (scattered_ == nullptr || may_hold_strides_) return;
    refuse_argument(*scattered_,
                    "is a view with gaps or in reverse, but a kernel sees only the memory from its "
                    "first element on; make it contiguous, or give `threads` if that is meant");
  }

 private:
  void bind_table(std::uint32_t index, const ArgumentInfo* declared, Argument& table) {
    for (std::size_t offset = 0; offset < table.arrays; ++offset) {
      check_is_not_copy(declared, table.first_array + offset);
      const Array array = call_.view(table.first_array + offset, ForeignCall::Elements::any);
      dispatch_.use(array.buffer(), array.buffer().is_read_only() ? Usage::read : Usage::write);
      table.append(array.device_address(), sizeof(std::uint64_t));
    }
    dispatch_.bytes(index, table.bytes);
  }

  void bind_array(std::uint32_t index, const ArgumentInfo* declared, std::size_t guest) {
    const DLTensor* tensor = call_.describe(guest);
    if (declared != nullptr) {
      if (tensor != nullptr) check_elements(*declared, tensor->dtype);
      if (declared->writable) check_is_not_copy(declared, guest);
    }
    const Array array = call_.view(guest, ForeignCall::Elements::any);
    const bool is_scattered = !array.is_contiguous() && (has_gaps(array) || is_reversed(array));
    if (is_scattered && scattered_ == nullptr) scattered_ = declared;
    may_hold_strides_ |= !is_scattered && !is_float(array.dtype());
    dispatch_.buffer(index, array);
  }

  void check_is_not_copy(const ArgumentInfo* declared, std::size_t guest) const {
    if (declared == nullptr || !call_.is_copy(guest)) return;
    refuse_argument(*declared,
                    "may be written, but the tensor's memory does not hold its values; call "
                    "resolve_neg() or resolve_conj() first");
  }

  /// Turns an array of rank 0 on the CPU into the number that it holds, as PyTorch does. A kernel
  /// on the CPU can also write it, or reach around it through a pointer, so there it may stay an
  /// array.
  void take_host_scalar(const ArgumentInfo* declared, Argument& argument) {
    const std::size_t guest = argument.first_array;
    if (call_.device(guest).kind() != DeviceKind::cpu) return;
    const DLTensor* tensor = call_.describe(guest);
    if (tensor == nullptr || tensor->ndim != 0) return;
    const bool is_double = dlpack::is_scalar(tensor->dtype, kDLFloat, 64);
    const bool is_number =
        declared != nullptr && !declared->writable && (declared->reference || is_double);
    if (!is_number && call_.stream().device().kind() == DeviceKind::cpu) return;
    const std::byte* element = static_cast<const std::byte*>(tensor->data) + tensor->byte_offset;
    argument = {.bytes = {element, element + tensor->dtype.bits * tensor->dtype.lanes / 8},
                .dtype = dlpack::find_dtype(tensor->dtype)};
    if (argument.dtype == DType::complex64) argument.dtype = DType::float32;
    if (!is_double) return;
    double wide = 0;
    std::memcpy(&wide, element, sizeof wide);
    argument = {.dtype = DType::float32};
    argument.append(Scalar(wide).bits_as(DType::float32), sizeof(float));
  }

  Dispatch& dispatch_;
  ForeignCall& call_;
  const ArgumentInfo* scattered_ = nullptr;
  bool may_hold_strides_ = false;
};

Size default_threads(std::span<const Argument> arguments, std::span<const nb::handle> arrays) {
  const auto first = std::ranges::find_if(arguments, [](const Argument& argument) {
    return argument.arrays == 1 && !argument.is_table;
  });
  if (first == arguments.end()) {
    throw Error(ErrorKind::invalid_dispatch, "no argument is an array, so `threads` must be given");
  }
  return Shape(nb::cast<std::vector<std::int64_t>>(arrays[first->first_array].attr("shape")))
      .elements();
}

class ShaderKernel {
 public:
  explicit ShaderKernel(Function function) : function_(std::move(function)) {
    const KernelInfo& info = *without_gil([&] { return &function_.info(); });
    most_threads_ = info.max_threads_per_threadgroup;
    for (const ArgumentInfo& argument : info.arguments) {
      // Function constants choose among optional ones, which may share an index.
      if (argument.kind > ArgumentKind::constant || !argument.index) continue;
      const auto [entry, is_first] = declared_.try_emplace(*argument.index, &argument);
      if (!is_first) entry->second = nullptr;
    }
  }

  [[nodiscard]] const Function& function() const { return function_; }
  [[nodiscard]] std::int64_t most_threads() const { return most_threads_; }

  void call(const nb::args& values, const std::optional<Integers>& threads,
            const std::optional<Integers>& group_size, const Casts& casts,
            std::optional<std::uint32_t> error_index, const PyStream* stream) const {
    std::vector<Argument> arguments;
    std::vector<nb::handle> arrays;
    arguments.reserve(values.size());
    arrays.reserve(values.size());
    for (const nb::handle value : values) {
      arguments.push_back(sort_out(value, cast_for(casts, arguments.size()), arrays));
    }
    ForeignCall call(arrays, stream);
    const Size grid = threads ? to_size(*threads) : default_threads(arguments, arrays);
    if (std::min({grid.x, grid.y, grid.z}) == 0) return;
    Dispatch dispatch(Threads(grid),
                      group_size ? to_size(*group_size) : std::min(grid.x, most_threads_));
    warn_of_lost_gradient(arguments, arrays);
    Binder binder(dispatch, call);
    for (std::uint32_t index = 0; index < arguments.size(); ++index) {
      binder.bind(index, declared(index), arguments[index]);
    }
    if (!threads) binder.check_arrays_are_dense();
    std::optional<Array> errors;
    without_gil([&] {
      if (error_index) {
        errors = zeros(call.stream(), {sizeof(ErrorReports)}, DType::uint8);
        dispatch.buffer(*error_index, *errors);
      }
      function_.dispatch(call.stream(), dispatch);
    });
    call.finish();
    if (errors) raise_reported_error(call.stream(), *errors);
  }

 private:
  [[nodiscard]] const ArgumentInfo* declared(std::uint32_t index) const {
    const auto found = declared_.find(index);
    return found == declared_.end() ? nullptr : found->second;
  }

  /// On a Mac, too, autograd never learns that a kernel has made one tensor from another.
  void warn_of_lost_gradient(std::span<const Argument> arguments,
                             std::span<const nb::handle> arrays) const {
    static const nb::handle kRequiresGradient = interned("requires_grad");
    if (arrays.size() < 2) return;
    const ArgumentInfo* source = nullptr;
    bool has_result = false;
    for (std::uint32_t index = 0; index < arguments.size(); ++index) {
      if (arguments[index].arrays == 0 || declared(index) == nullptr) continue;
      const nb::handle array = arrays[arguments[index].first_array];
      if (producer_of(array).is_pytorch && nb::getattr(array, kRequiresGradient).is(Py_True)) {
        source = declared(index);
      } else {
        has_result |= declared(index)->writable;
      }
    }
    if (source == nullptr || !has_result ||
        nb::module_::import_("torch").attr("is_grad_enabled")().is(Py_False)) {
      return;
    }
    warn("GradientWarning",
         "kernel '" + function_.name() + "' passes no gradient back to '" + source->name +
             "'; call it in a torch.autograd.Function, or under torch.no_grad()");
  }

  Function function_;
  std::int64_t most_threads_ = 0;
  std::map<std::uint32_t, const ArgumentInfo*> declared_;
};

}  // namespace

void bind_shaders(nb::module_& module) {
  nb::class_<ShaderKernel>(module, "ShaderKernel",
                           "A kernel that is called as those of `torch.mps.compile_shader` are.")
      .def(nb::init<Function>(), "function"_a, "Any function will do, such as one with constants.")
      .def("__call__", &ShaderKernel::call, "arguments"_a, "threads"_a = nb::none(),
           "group_size"_a = nb::none(), "arg_casts"_a = nb::none(), "error_buf_idx"_a = nb::none(),
           "stream"_a = nb::none(),
           "Binds the arguments to buffers in order, and runs by default one thread for each "
           "element of the first array. Integers are passed as `long`, and floats as `float`.")
      .def_prop_ro("function", &ShaderKernel::function)
      .def_prop_ro("max_threads_per_threadgroup", &ShaderKernel::most_threads)
      .def_prop_ro("thread_execution_width",
                   [](const ShaderKernel& /*self*/) { return kSimdWidth; });
}

}  // namespace ingot::python
