#include "casters.hpp"

namespace ingot::python {
namespace {

nb::handle numpy_module;
nb::handle numpy_scalar;

std::optional<Number> from_integer(nb::handle integer) {
  if (std::int64_t value = 0; nb::try_cast(integer, value)) return Number{value};
  if (std::uint64_t value = 0; nb::try_cast(integer, value)) return Number{value};
  return std::nullopt;
}

}  // namespace

void import_numpy() {
  numpy_module = nb::module_::import_("numpy").release();
  numpy_scalar = nb::object(numpy_module.attr("generic")).release();
}

nb::handle numpy() { return numpy_module; }

bool is_numpy_scalar(nb::handle object) {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(numpy_scalar.ptr())) != 0;
}

std::optional<DType> numpy_dtype_of(nb::handle array_or_scalar) {
  const auto name = nb::cast<std::string>(array_or_scalar.attr("dtype").attr("name"));
  // `bfloat16` is that of the ml_dtypes package.
  for (int number = 0; number <= static_cast<int>(DType::complex64); ++number) {
    if (name == to_string(static_cast<DType>(number))) return static_cast<DType>(number);
  }
  return std::nullopt;
}

std::optional<Number> Number::from(nb::handle object) noexcept try {
  if (PyBool_Check(object.ptr())) return Number{object.is(Py_True)};
  if (PyLong_Check(object.ptr())) return from_integer(object);
  if (PyFloat_Check(object.ptr())) return Number{PyFloat_AsDouble(object.ptr())};
  if (!is_numpy_scalar(object)) return std::nullopt;
  const nb::object item = object.attr("item")();
  return is_numpy_scalar(item) ? std::nullopt : from(item);
} catch (const nb::python_error&) {
  return std::nullopt;
}

Scalar Number::scalar() const {
  return std::visit([](auto held) { return Scalar(held); }, value);
}

DType Number::natural_dtype() const {
  if (is_bool()) return DType::boolean;
  if (is_float()) return DType::float32;
  if (fits(DType::int32)) return DType::int32;
  return fits(DType::int64) ? DType::int64 : DType::uint64;
}

bool Number::fits(DType dtype) const {
  if (ingot::is_float(dtype) || is_bool()) return true;
  if (is_float()) return false;
  const auto* integer = std::get_if<std::int64_t>(&value);
  if (integer == nullptr) return dtype == DType::uint64;
  switch (dtype) {
    case DType::boolean: return *integer == 0 || *integer == 1;
    case DType::int8: return std::in_range<std::int8_t>(*integer);
    case DType::uint8: return std::in_range<std::uint8_t>(*integer);
    case DType::int16: return std::in_range<std::int16_t>(*integer);
    case DType::uint16: return std::in_range<std::uint16_t>(*integer);
    case DType::int32: return std::in_range<std::int32_t>(*integer);
    case DType::uint32: return std::in_range<std::uint32_t>(*integer);
    default: return dtype == DType::int64 || *integer >= 0;
  }
}

std::uint64_t Number::bits_as(DType dtype) const {
  if (!fits(dtype)) {
    throw Error(ErrorKind::invalid_argument, std::string(nb::repr(nb::cast(*this)).c_str()) +
                                                 " does not fit " + std::string(to_string(dtype)));
  }
  return scalar().bits_as(dtype);
}

std::vector<std::int64_t> listed(const Integers& integers) {
  if (const auto* one = std::get_if<std::int64_t>(&integers)) return {*one};
  return std::get<std::vector<std::int64_t>>(integers);
}

Size to_size(const Integers& lengths) {
  if (const auto* one = std::get_if<std::int64_t>(&lengths)) return *one;
  const auto& all = std::get<std::vector<std::int64_t>>(lengths);
  if (all.empty() || all.size() > 3) {
    throw Error(ErrorKind::invalid_dispatch,
                "a grid or threadgroup has 1 to 3 lengths, not " + std::to_string(all.size()));
  }
  return {all[0], all.size() > 1 ? all[1] : 1, all.size() > 2 ? all[2] : 1};
}

IntegerTuple to_tuple(std::span<const std::int64_t> integers) {
  return nb::tuple(nb::cast(std::vector(integers.begin(), integers.end())));
}

IntegerTuple to_tuple(Size size) { return to_tuple(std::array{size.x, size.y, size.z}); }

nb::str to_text(std::string_view bytes) {
  PyObject* text =
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "backslashreplace");
  if (text == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

}  // namespace ingot::python
