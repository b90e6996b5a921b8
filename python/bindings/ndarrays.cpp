#include "handles.hpp"
#include "module.hpp"

namespace ingot::python {
namespace {

using Lengths = const std::vector<std::int64_t>&;

void bind_descriptor(nb::module_& module) {
  using Self = NDArrayDescriptor;
  nb::class_<Self>(
      module, "NDArrayDescriptor",
      "Stored lengths, fastest first, and the slices and transposes through which they are seen.")
      .def(nb::init<DType, Lengths>(), "dtype"_a, "lengths"_a)
      .def_prop_rw("dtype", &Self::dtype, &Self::set_dtype)
      .def_prop_rw("rank", &Self::rank, &Self::set_rank)
      .def_prop_rw("prefers_packed_rows", &Self::prefers_packed_rows,
                   &Self::set_prefers_packed_rows,
                   "Otherwise each row is padded to a multiple of 16 bytes.")
      .def_prop_ro("lengths", [](const Self& self) { return to_tuple(self.lengths()); })
      .def_prop_ro("buffer_size", &Self::buffer_size)
      .def(
          "reshape", [](Self& self, Lengths lengths) { self.reshape(lengths); }, "lengths"_a,
          "Replaces the stored lengths, and forgets slices and transposes.")
      .def("transpose", &Self::transpose, "dimension"_a, "other"_a, "Exchanges two dimensions.")
      .def("slice", &Self::slice, "dimension"_a, "start"_a, "length"_a,
           "Replaces the slice of a stored dimension.");
}

void bind_array(nb::module_& module) {
  nb::class_<NDArray>(module, "NDArray",
                      "An array in the manner of MPSNDArray, in which dimension 0 varies fastest.")
      .def(nb::init<const Device&, const NDArrayDescriptor&>(), "device"_a, "descriptor"_a,
           "The contents start undefined.")
      .def(nb::init<Buffer, std::size_t, const NDArrayDescriptor&>(), "buffer"_a, "offset"_a,
           "descriptor"_a, "Aliases a buffer.")
      .def(nb::init<const PyArray&>(), "array"_a, "Shares an array's elements.")
      .def_static(
          "scalar",
          [](const PyStream& stream, double value) { return NDArray::scalar(stream, value); },
          "stream"_a, "value"_a, Released(), "One float32.")
      .def(
          "array",
          [](const NDArray& self, const PyStream& stream) { return PyArray(stream, self.array()); },
          "stream"_a, "The same elements, with dimension 0 as the last axis.")
      .def_prop_ro("dtype", &NDArray::dtype)
      .def_prop_ro("rank", &NDArray::rank)
      .def_prop_ro("lengths", [](const NDArray& self) { return to_tuple(self.lengths()); })
      .def_prop_ro("resource_size", &NDArray::resource_size)
      .def("descriptor", &NDArray::descriptor, "A new one, without slices or transposes.")
      .def("view", &NDArray::view, "descriptor"_a, "None if that would need a copy.");
}

void bind_kernels(nb::module_& module) {
  nb::class_<NDArrayIdentity>(module, "NDArrayIdentity", "Gives as many elements other lengths.")
      .def_static(
          "reshape",
          [](const NDArray& source, Lengths lengths) {
            return NDArrayIdentity::reshape(source, lengths);
          },
          "source"_a, "lengths"_a, "A view, or None if that would need a copy.")
      .def_static(
          "reshape_into",
          [](const PyStream& stream, const NDArray& source, Lengths lengths,
             const NDArray& destination) {
            NDArrayIdentity::reshape_into(stream, source, lengths, destination);
          },
          "stream"_a, "source"_a, "lengths"_a, "destination"_a, Released(), "Copies.");

  using Product = NDArrayMatrixMultiplication;
  nb::class_<Product>(module, "NDArrayMatrixMultiplication", "alpha * A * B + beta * C.")
      .def(nb::init<std::size_t>(), "source_count"_a)
      .def_prop_ro("source_count", &Product::source_count)
      .def_prop_rw("alpha", &Product::alpha, &Product::set_alpha)
      .def_prop_rw("beta", &Product::beta, &Product::set_beta)
      .def(
          "encode",
          [](const Product& self, const PyStream& stream, const std::vector<NDArray>& sources,
             const std::optional<NDArray>& destination) {
            if (!destination) return self.encode(stream, sources);
            self.encode(stream, sources, *destination);
            return *destination;
          },
          "stream"_a, "sources"_a, "destination"_a = nb::none(), Released(),
          "Returns the destination, or a new array.");
}

}  // namespace

void bind_ndarrays(nb::module_& module) {
  bind_descriptor(module);
  bind_array(module);
  bind_kernels(module);
}

}  // namespace ingot::python
