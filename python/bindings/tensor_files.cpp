#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/tuple.h>

#include "handles.hpp"
#include "module.hpp"

namespace ingot::python {
namespace {

struct PyTensorFile {
  PyStream::Object stream;
  TensorFile file;
};

PyArray get(const PyTensorFile& self, std::string_view name) {
  // Another thread may take a tensor out of the handle once the GIL is released.
  const TensorFile file = self.file;
  return on(*nb::inst_ptr<PyStream>(self.stream), [&] { return file.get(name); });
}

PyArray take_out(PyTensorFile& self, std::string_view name) {
  const Exclusive exclusive(&self);
  TensorFile file = self.file;
  PyArray array = on(*nb::inst_ptr<PyStream>(self.stream), [&] { return file.take(name); });
  self.file = file;
  return array;
}

PyTensorFile load_ranges(
    const PyStream& stream, const std::filesystem::path& path,
    const std::vector<std::tuple<std::string, std::uint64_t, DType, Integers>>& given) {
  std::vector<TensorRange> ranges;
  ranges.reserve(given.size());
  for (const auto& [name, offset, dtype, shape] : given)
    ranges.push_back({name, offset, dtype, listed(shape)});
  return {stream.object(),
          without_gil([&] { return TensorFile::load_ranges(stream, path, ranges); })};
}

void save(const PyStream& stream, const std::filesystem::path& path,
          const std::map<std::string, PyArray>& tensors,
          const std::optional<TensorFile::Metadata>& metadata) {
  without_gil([&] {
    std::map<std::string, Array> arrays;
    for (const auto& [name, array] : tensors) arrays.emplace(name, array);
    TensorFile::save(stream, path, arrays, metadata.value_or(TensorFile::Metadata()));
  });
}

}  // namespace

void bind_tensor_files(nb::module_& module) {
  using Self = const PyTensorFile&;
  nb::class_<PyTensorFile>(
      module, "TensorFile",
      "Named tensors in the safetensors format, which reach a device when they are asked for.")
      .def_static(
          "load",
          [](const PyStream& stream, const std::filesystem::path& path) {
            return PyTensorFile{stream.object(),
                                without_gil([&] { return TensorFile::load(stream, path); })};
          },
          "stream"_a, "path"_a, "Opens a file, a sharded checkpoint's index, or their folder.")
      .def_static("load_ranges", load_ranges, "stream"_a, "path"_a, "ranges"_a,
                  "Opens a file of any format. Each range is (name, byte offset, dtype, shape).")
      .def("take", take_out, "name"_a, "Gives the tensor, which the file then no longer has.")
      .def_static("save", save, "stream"_a, "path"_a, "tensors"_a, "metadata"_a = nb::none(),
                  "Waits for the arrays, and replaces the file in one step.")
      .def(
          "keys", [](Self self) { return self.file.names(); }, "The names, sorted.")
      .def_prop_ro("metadata", [](Self self) { return self.file.metadata(); })
      .def(
          "shape",
          [](Self self, std::string_view name) {
            return to_tuple(self.file.shape(name).lengths());
          },
          "name"_a, "Reads nothing more.")
      .def(
          "dtype", [](Self self, std::string_view name) { return self.file.dtype(name); }, "name"_a,
          "8-bit floats are uint8.")
      .def(
          "evaluate", [](Self self) { without_gil([file = self.file] { file.evaluate(); }); },
          "Loads every tensor now, and keeps them.")
      .def("__getitem__", get, "name"_a)
      .def("__contains__",
           [](Self self, std::string_view name) { return self.file.contains(name); })
      .def("__len__", [](Self self) { return self.file.size(); })
      .def("__iter__", [](Self self) -> nb::typed<nb::iterator, nb::str> {
        return nb::iter(nb::cast(self.file.names()));
      });
}

}  // namespace ingot::python
