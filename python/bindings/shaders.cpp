// The calling convention of `torch.mps.compile_shader`'s kernels.
#include <nanobind/stl/map.h>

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
  static const std::map<std::string_view, DType> kCasts = {
      {"fp16", DType::float16}, {"bf16", DType::bfloat16}, {"int32", DType::int32},
      {"int16", DType::int16},  {"int8", DType::int8},     {"uint8", DType::uint8}};
  if (const auto found = kCasts.find(*name); found != kCasts.end()) return found->second;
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
  Argument argument;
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
  static const nb::handle kLend = PyUnicode_InternFromString("__dlpack__");
  if (!nb::hasattr(value.type(), kLend) && PyObject_CheckBuffer(value.ptr()) != 0) {
    const BytesLike data(value);
    return {.bytes = {data.bytes().begin(), data.bytes().end()}};
  }
  arrays.push_back(value);
  return {.first_array = arrays.size() - 1, .arrays = 1};
}

void bind_table(Dispatch& dispatch, std::uint32_t index, Argument& table, ForeignCall& call) {
  for (std::size_t offset = 0; offset < table.arrays; ++offset) {
    const Array array = call.view(table.first_array + offset, ForeignCall::Elements::any);
    dispatch.use(array.buffer(), array.buffer().is_read_only() ? Usage::read : Usage::write);
    table.append(array.device_address(), sizeof(std::uint64_t));
  }
  dispatch.bytes(index, table.bytes);
}

void bind(Dispatch& dispatch, std::uint32_t index, Argument& argument, ForeignCall& call) {
  if (argument.is_table) return bind_table(dispatch, index, argument, call);
  if (argument.arrays == 0) {
    dispatch.bytes(index, argument.bytes);
  } else if (const auto scalar = call.host_scalar(argument.first_array)) {
    dispatch.bytes(index, *scalar);
  } else {
    dispatch.buffer(index, call.view(argument.first_array, ForeignCall::Elements::any));
  }
}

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
  explicit ShaderKernel(Function function)
      : function_(std::move(function)),
        most_threads_(without_gil([&] { return function_.info().max_threads_per_threadgroup; })) {}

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
    for (std::uint32_t index = 0; index < arguments.size(); ++index) {
      bind(dispatch, index, arguments[index], call);
    }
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
  Function function_;
  std::int64_t most_threads_;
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
