// How Python's plain values become the C++ API's.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <ingot/ingot.hpp>

namespace ingot::python {

namespace nb = nanobind;
using namespace nb::literals;

/// The module does this as it loads, since an import lets other threads run.
void import_numpy();
nb::handle numpy();
bool is_numpy_scalar(nb::handle object);
/// Nothing for a dtype that Ingot lacks, such as `float64`.
std::optional<DType> numpy_dtype_of(nb::handle array_or_scalar);

/// A Python or NumPy number, which remembers whether it was a bool, an integer or a float.
struct Number {
  std::variant<bool, std::int64_t, std::uint64_t, double> value;

  static std::optional<Number> from(nb::handle object) noexcept;

  [[nodiscard]] bool is_bool() const { return std::holds_alternative<bool>(value); }
  [[nodiscard]] bool is_float() const { return std::holds_alternative<double>(value); }
  [[nodiscard]] Scalar scalar() const;
  /// `bool`, `float32`, or the first of `int32`, `int64` and `uint64` that holds it.
  [[nodiscard]] DType natural_dtype() const;
  /// Whether `dtype` holds it, apart from rounding.
  [[nodiscard]] bool fits(DType dtype) const;
  /// Throws `invalid_argument` unless it fits.
  [[nodiscard]] std::uint64_t bits_as(DType dtype) const;
};

/// A shape, a size or some axes.
using Integers = std::variant<std::int64_t, std::vector<std::int64_t>>;

std::vector<std::int64_t> listed(const Integers& integers);
Size to_size(const Integers& lengths);

using IntegerTuple = nb::typed<nb::tuple, std::int64_t, nb::ellipsis>;
IntegerTuple to_tuple(std::span<const std::int64_t> integers);
IntegerTuple to_tuple(Size size);

/// Source files and diagnostics need not be valid UTF-8.
nb::str to_text(std::string_view bytes);

/// The memory of a `bytes`, a `memoryview`, a contiguous NumPy array or the like.
class BytesLike {
 public:
  explicit BytesLike(nb::handle object, int flags = PyBUF_SIMPLE) {
    if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) throw nb::python_error();
  }
  BytesLike(const BytesLike&) = delete;
  BytesLike& operator=(const BytesLike&) = delete;
  ~BytesLike() { PyBuffer_Release(&view_); }

  [[nodiscard]] std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

/// Python spells a small enumeration as strings, which `type` lists in the enumerators' order.
template <class Enum>
struct Spelling;

#define INGOT_SPELL(Enum, ...)                                                               \
  template <>                                                                                \
  struct Spelling<Enum> {                                                                    \
    static constexpr auto names = std::to_array<std::string_view>({__VA_ARGS__});            \
    static constexpr auto type = nb::detail::const_name("typing.Literal[" #__VA_ARGS__ "]"); \
  }
INGOT_SPELL(ArgumentKind, "device", "constant", "threadgroup", "builtin", "texture", "sampler",
            "tensor");
INGOT_SPELL(DeviceKind, "cpu", "gpu");
INGOT_SPELL(InputAccess, "read", "in_place", "atomic");
INGOT_SPELL(MathMode, "fast", "relaxed", "safe");
INGOT_SPELL(LanguageVersion, "3.2", "4.0");
INGOT_SPELL(TextureType, "texture1d", "texture1d_array", "texture2d", "texture2d_array",
            "texture3d", "texturecube", "texturecube_array", "texture_buffer");
INGOT_SPELL(TextureAccess, "sample", "read", "write", "read_write");
INGOT_SPELL(AddressMode, "clamp_to_edge", "repeat", "mirrored_repeat", "clamp_to_zero",
            "clamp_to_border", "mirror_clamp_to_edge");
INGOT_SPELL(Filter, "nearest", "linear");
INGOT_SPELL(MipFilter, "none", "nearest", "linear");
INGOT_SPELL(BorderColor, "transparent_black", "opaque_black", "opaque_white");
INGOT_SPELL(CompareFunction, "never", "less", "equal", "less_equal", "greater", "not_equal",
            "greater_equal", "always");
INGOT_SPELL(TemplateKind, "int", "bool", "dtype");
INGOT_SPELL(Usage, "read", "write");
#undef INGOT_SPELL

template <class Enum>
concept Spelled = requires { Spelling<Enum>::names; };

}  // namespace ingot::python

namespace nanobind::detail {

template <>
struct type_caster<ingot::python::Number> {
  NB_TYPE_CASTER(ingot::python::Number, const_name("float"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const auto number = Value::from(source);
    if (number) value = *number;
    return number.has_value();
  }

  static handle from_cpp(const Value& number, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return std::visit([](auto held) { return cast(held).release(); }, number.value);
  }
};

template <ingot::python::Spelled Enum>
struct type_caster<Enum, enable_if_t<std::is_enum_v<Enum>>> {
  using Spelling = ingot::python::Spelling<Enum>;
  NB_TYPE_CASTER(Enum, Spelling::type)

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    std::string_view name;
    if (!try_cast(source, name)) return false;
    const auto found = std::ranges::find(Spelling::names, name);
    value = static_cast<Enum>(found - Spelling::names.begin());
    return found != Spelling::names.end();
  }

  static handle from_cpp(Enum choice, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return cast(Spelling::names[static_cast<std::size_t>(choice)]).release();
  }
};

}  // namespace nanobind::detail
