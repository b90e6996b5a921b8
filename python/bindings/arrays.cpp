#include <nanobind/ndarray.h>

#include "handles.hpp"
#include "module.hpp"

namespace ingot::python {
namespace {

using HostArray = nb::typed<nb::object, nb::ndarray<nb::numpy>>;

/// NumPy has no bfloat16.
DType host_dtype(DType dtype) { return dtype == DType::bfloat16 ? DType::float32 : dtype; }

HostArray to_numpy(const PyArray& array) {
  const DType dtype = host_dtype(array.dtype());
  nb::object result = numpy().attr("empty")(to_tuple(array.shape().lengths()), to_string(dtype));
  const BytesLike destination(result, PyBUF_WRITABLE);
  without_gil([&] { array.stream().read_into(destination.bytes(), array, dtype); });
  return result;
}

nb::object only_element(const PyArray& array) {
  if (array.size() != 1) {
    throw Error(ErrorKind::invalid_shape,
                "an array of shape " + to_string(array.shape()) + " is not one value");
  }
  return to_numpy(array).attr("item")();
}

DType dtype_for(nb::handle values, nb::handle host) {
  if (const std::optional<DType> dtype = numpy_dtype_of(host)) {
    const bool is_small =
        dtype == DType::int64 && !nb::hasattr(values, "dtype") &&
        nb::cast<bool>(numpy().attr("array_equal")(host, host.attr("astype")("int32")));
    return is_small ? DType::int32 : *dtype;
  }
  const auto name = nb::cast<std::string>(host.attr("dtype").attr("name"));
  if (name == "float64") return DType::float32;
  if (name == "complex128") return DType::complex64;
  throw Error(ErrorKind::unsupported_dtype, "array: there is no dtype for values of " + name);
}

void construct(PyArray* self, const PyStream& stream, const Buffer& buffer, DType dtype,
               const Integers& shape, const std::optional<std::vector<std::int64_t>>& strides,
               std::size_t offset) {
  new (self)
      PyArray(stream, strides ? Array::strided(buffer, dtype, listed(shape), *strides, offset)
                              : Array(buffer, dtype, listed(shape), offset));
}

void bind_reads(nb::class_<PyArray>& array) {
  array.def("numpy", to_numpy, "Waits, and copies to the host. bfloat16 becomes float32.")
      .def(
          "tolist",
          [](const PyArray& self) { return nb::borrow<nb::any>(to_numpy(self).attr("tolist")()); },
          "Waits, and gives nested lists.")
      .def(
          "item", [](const PyArray& self) { return nb::borrow<nb::any>(only_element(self)); },
          "Waits, and gives the only element.")
      .def(
          "__array__",
          [](const PyArray& self, nb::handle dtype, std::optional<bool> copy) -> HostArray {
            if (copy == false) throw nb::value_error("use numpy.from_dlpack to avoid the copy");
            return numpy().attr("asarray")(to_numpy(self), dtype);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__bool__", [](const PyArray& self) { return nb::bool_(only_element(self)); })
      .def("__int__", [](const PyArray& self) { return nb::int_(only_element(self)); })
      .def("__float__", [](const PyArray& self) { return nb::float_(only_element(self)); })
      .def("__repr__", [](const PyArray& self) -> std::string {
        try {
          return without_gil([&] { return to_string(self.stream(), self); });
        } catch (const Error& error) {
          const bool is_traced = error.kind() == ErrorKind::invalid_trace;
          if (!is_traced && self.dtype() != DType::complex64) throw;
          return (is_traced ? "<traced " : "<") + std::string(to_string(self.dtype())) + " " +
                 to_string(self.shape()) + ">";
        }
      });
}

}  // namespace

PyArray from_host(const PyStream& stream, nb::handle values, std::optional<DType> wanted) {
  const DType dtype = into_python(
      [&] { return wanted ? *wanted : dtype_for(values, numpy().attr("asarray")(values)); });
  const nb::object host = into_python(
      [&] { return numpy().attr("asarray")(values, to_string(host_dtype(dtype)), "C"); });
  const Shape shape(nb::cast<std::vector<std::int64_t>>(host.attr("shape")));
  const BytesLike source(host);
  return on(stream, [&] {
    if (dtype != DType::bfloat16) return array_from_bytes(stream, source.bytes(), shape, dtype);
    const std::span floats(reinterpret_cast<const float*>(source.bytes().data()), shape.elements());
    std::vector<BFloat16> rounded(floats.size());
    std::ranges::transform(floats, rounded.begin(), [](float value) { return BFloat16(value); });
    return array<BFloat16>(stream, rounded, shape);
  });
}

void bind_arrays(nb::module_& module) {
  nb::class_<PyArray> array(module, "Array",
                            "A typed, strided view of a buffer. Its operators and reads use the "
                            "stream that made it.");
  array
      .def("__init__", construct, "stream"_a, "buffer"_a, "dtype"_a, "shape"_a, nb::kw_only(),
           "strides"_a = nb::none(), "byte_offset"_a = 0,
           "Views a buffer. Strides count elements, and default to row-major order.")
      .def_prop_ro("stream", [](const PyArray& self) { return self.stream().object(); })
      .def(
          "on", [](const PyArray& self, const PyStream& stream) { return PyArray(stream, self); },
          "stream"_a, "The same elements, with operators that use another stream of their device.")
      .def_prop_ro("buffer", [](const PyArray& self) { return self.buffer(); })
      .def_prop_ro("device", [](const PyArray& self) { return self.device(); })
      .def_prop_ro("dtype", [](const PyArray& self) { return self.dtype(); })
      .def_prop_ro("shape", [](const PyArray& self) { return to_tuple(self.shape().lengths()); })
      .def_prop_ro(
          "strides", [](const PyArray& self) { return to_tuple(self.strides()); }, "In elements.")
      .def_prop_ro("byte_offset", [](const PyArray& self) { return self.byte_offset(); })
      .def_prop_ro("ndim", [](const PyArray& self) { return self.rank(); })
      .def_prop_ro("size", [](const PyArray& self) { return self.size(); })
      .def_prop_ro("is_contiguous", [](const PyArray& self) { return self.is_contiguous(); })
      .def_prop_ro("native_handle", [](const PyArray& self) { return self.native_handle(); })
      .def_prop_ro("device_address", [](const PyArray& self) { return self.device_address(); })
      .def("__len__", [](const PyArray& self) {
        if (self.rank() == 0) throw nb::type_error("an array of rank 0 has no length");
        return self.shape()[0];
      });
  bind_reads(array);
  bind_operators(array);
  bind_dlpack(module, array);

  module.def("array", from_host, "stream"_a, "values"_a, "dtype"_a = nb::none(),
             "Copies what numpy.asarray takes. By default float64 becomes float32, and Python's "
             "integers become int32 if they fit.");
  module.def(
      "array_from_bytes",
      [](const PyStream& stream, nb::handle data, const Integers& shape, DType dtype) {
        const BytesLike source(data);
        return on(stream,
                  [&] { return array_from_bytes(stream, source.bytes(), listed(shape), dtype); });
      },
      "stream"_a, "data"_a, "shape"_a, "dtype"_a, "Copies row-major elements from the host.");
  define(module, "empty", empty, "An array with undefined contents.", "shape"_a,
         "dtype"_a = DType::float32);
  define(module, "zeros", zeros, "An array of zeros.", "shape"_a, "dtype"_a = DType::float32);
  define(module, "ones", ones, "An array of ones.", "shape"_a, "dtype"_a = DType::float32);
  define(module, "full", full, "An array of one value.", "shape"_a, "value"_a,
         "dtype"_a = DType::float32);
  define(module, "arange", arange, "From `start` up to `stop`, which is left out.", "start"_a,
         "stop"_a, "step"_a = 1, "dtype"_a = DType::float32);
  define(module, "copy", copy, "Copies from any device to the stream's.", "source"_a);
}

}  // namespace ingot::python
