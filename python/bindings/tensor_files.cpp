#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>

#include "handles.hpp"
#include "module.hpp"

namespace ingot::python {
namespace {

struct PyTensorFile {
  PyStream::Object stream;
  TensorFile file;
};

PyArray get(const PyTensorFile& self, std::string_view name) {
  return on(*nb::inst_ptr<PyStream>(self.stream), [&] { return self.file.get(name); });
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
          "evaluate", [](Self self) { without_gil([&] { self.file.evaluate(); }); },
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
