#include <nanobind/stl/filesystem.h>

#include "handles.hpp"
#include "module.hpp"

namespace ingot::python {
namespace {

void bind_dtypes(nb::module_& module) {
  nb::enum_<DType> dtypes(module, "DType", "The type of an array's elements.");
  for (int number = 0; number <= static_cast<int>(DType::complex64); ++number) {
    const auto dtype = static_cast<DType>(number);
    dtypes.value(dtype == DType::boolean ? "bool_" : std::string(to_string(dtype)).c_str(), dtype);
  }
  dtypes.export_values();
  module.def("size_of", size_of, "dtype"_a, "Bytes per element.");
  module.def("is_float", is_float, "dtype"_a, "Whether it is float16, bfloat16 or float32.");
  module.def("promote", promote, "a"_a, "b"_a, "The dtype in which an operation combines the two.");
}

void bind_device(nb::module_& module, nb::class_<Device>& device) {
  nb::class_<MemoryStats>(module, "MemoryStats", "One device's memory, in bytes.")
      .def_ro("active", &MemoryStats::active)
      .def_ro("cached", &MemoryStats::cached)
      .def_ro("peak", &MemoryStats::peak)
      .def_ro("limit", &MemoryStats::limit)
      .def_ro("recommended", &MemoryStats::recommended);

  device.def_static("cpu", Device::cpu, "The CPU, with all the cores that the process may use.")
      .def_static("gpu", Device::gpu, "index"_a = 0, Released(), "Raises if there is no such GPU.")
      .def_static("best", Device::best, Released(), "The first GPU, or else the CPU.")
      .def_static("from_name", Device::from_name, "name"_a, Released(), "Takes cpu, gpu or gpu:N.")
      .def_static("all", Device::all, Released(), "Every usable device, the CPU first.")
      .def_prop_ro("kind", &Device::kind)
      .def_prop_ro("index", &Device::index)
      .def_prop_ro("name", &Device::name)
      .def_prop_ro("description", &Device::description)
      .def(
          "new_stream",
          [](const Device& self, std::optional<bool> sanitize,
             const std::optional<std::filesystem::path>& suppressions) {
            return PyStream::create(self, sanitize, suppressions.value_or("").string());
          },
          nb::kw_only(), "sanitize"_a = nb::none(), "suppressions"_a = nb::none(),
          "With `sanitize`, which is for the CPU, waiting raises `SanitizerError` after a fault.")
      .def(
          "adopt_stream",
          [](const Device& self, std::uintptr_t handle) {
            return PyStream::wrap(without_gil([&] { return self.adopt_stream(handle); }));
          },
          "native_handle"_a, "Enqueues on another library's CUDA stream, which must outlive this.")
      .def("memory_stats", &Device::memory_stats, Released(), "What is in use and cached now.")
      .def("set_memory_limit", &Device::set_memory_limit, "size"_a, Released(),
           "Bounds the bytes that are active and cached together.")
      .def("set_wired_limit", &Device::set_wired_limit, "size"_a, Released(),
           "Keeps that much of an Apple GPU's memory resident. Other devices return False.")
      .def("reset_peak_memory", &Device::reset_peak_memory, Released(), "Restarts the peak.")
      .def("clear_cache", &Device::clear_cache, Released(), "Gives cached memory back.")
      .def("__eq__",
           [](const Device& self, nb::handle other) {
             return nb::isinstance<Device>(other) && self == nb::cast<Device>(other);
           })
      .def("__hash__", [](const Device& self) { return nb::hash(nb::cast(self.name())); })
      .def("__repr__", [](const Device& self) { return "Device('" + self.name() + "')"; });

  nb::class_<DeviceStatus>(module, "DeviceStatus", "A device that was looked for.")
      .def_ro("name", &DeviceStatus::name)
      .def_ro("description", &DeviceStatus::description)
      .def_ro("available", &DeviceStatus::available)
      .def_ro("reason", &DeviceStatus::reason, "Why it is not available.");
  module.def(
      "prefer_vendor_libraries_in", prefer_vendor_libraries_in, "folders"_a,
      "Where to look for cuBLASLt and cuDNN first. Importing the package names pip's folders.");
  module.def("list_devices", list_devices, Released(), "Every device, usable or not.");
}

void bind_buffer_class(nb::module_& module) {
  nb::class_<Buffer>(module, "Buffer", "Untyped memory on one device.")
      .def(nb::init<const Device&, std::size_t>(), "device"_a, "size"_a, Released(),
           "The contents start undefined.")
      .def_prop_ro("device", &Buffer::device)
      .def_prop_ro("size", &Buffer::size)
      .def_prop_ro("allocated_size", &Buffer::allocated_size,
                   "What it counts for in the device's active memory.")
      .def_prop_ro("is_read_only", &Buffer::is_read_only)
      .def_prop_ro("native_handle", &Buffer::native_handle)
      .def_prop_ro("device_address", &Buffer::device_address)
      .def("__eq__",
           [](const Buffer& self, nb::handle other) {
             return nb::isinstance<Buffer>(other) && self == nb::cast<Buffer>(other);
           })
      .def("__hash__", &Buffer::native_handle);
}

/// Lets a method of `Stream` be one of Python's class, whose base Python does not know.
template <class Returned, class... Arguments>
auto method(Returned (Stream::*member)(Arguments...) const) {
  return [member](const PyStream& self, Arguments... arguments) {
    return without_gil([&] { return (self.*member)(arguments...); });
  };
}

void bind_stream(nb::module_& module, nb::class_<PyStream>& stream) {
  nb::class_<Event>(module, "Event", "A point in a stream.")
      .def("is_complete", &Event::is_complete, Released(), "Whether the device has reached it.")
      .def("synchronize", &Event::synchronize, Released(), "Waits until it has.");
  module.def(
      "elapsed", [](const Event& start, const Event& end) { return elapsed(start, end).count(); },
      "start"_a, "end"_a, Released(), "Waits for both, and gives the seconds between them.");

  stream.def_prop_ro("device", [](const PyStream& self) { return self.device(); })
      .def_prop_ro("id", [](const PyStream& self) { return self.id(); })
      .def_prop_ro("native_handle", [](const PyStream& self) { return self.native_handle(); })
      .def_prop_ro("sanitizes", [](const PyStream& self) { return self.sanitizes(); })
      .def("synchronize", method(&Stream::synchronize), "Waits for everything enqueued so far.")
      .def("take_findings", method(&Stream::take_findings),
           "Waits, and hands over the sanitizer's errors and warnings instead of raising them.")
      .def("record_event", method(&Stream::record_event), "Marks the end of the work so far.")
      .def("wait", method(&Stream::wait), "event"_a, "Makes later work wait for the event.")
      .def(
          "write",
          [](const PyStream& self, const Buffer& destination, nb::handle data, std::size_t offset) {
            const BytesLike source(data);
            without_gil([&] { self.write(destination, source.bytes(), offset); });
          },
          "destination"_a, "data"_a, "offset"_a = 0, "Copies a bytes-like object from the host.")
      .def(
          "fill",
          [](const PyStream& self, const Buffer& destination, std::uint8_t value) {
            self.fill(destination, std::byte{value});
          },
          "destination"_a, "value"_a, Released(), "Sets every byte.")
      .def("copy", method(&Stream::copy), "destination"_a, "destination_offset"_a, "source"_a,
           "source_offset"_a, "size"_a, "Copies bytes. One buffer may be on another device.")
      .def(
          "read_bytes",
          [](const PyStream& self, const std::variant<PyArray, Buffer>& source) {
            const std::vector<std::byte> bytes = without_gil([&] {
              return std::visit([&](const auto& held) { return self.read_bytes(held); }, source);
            });
            return nb::bytes(bytes.data(), bytes.size());
          },
          "source"_a, "Waits, and gives a buffer's bytes, or an array's in row-major order.")
      .def("__repr__", [](const PyStream& self) {
        return "<Stream " + std::to_string(self.id()) + " on " + self.device().name() + ">";
      });
}

}  // namespace

void bind_devices(nb::module_& module) {
  bind_dtypes(module);
  nb::class_<Device> device(module, "Device", "Somewhere to run kernels.");
  nb::class_<PyStream> stream(module, "Stream", nb::is_weak_referenceable(),
                              "An in-order queue of work on one device. Threads may share it.");
  bind_device(module, device);
  bind_buffer_class(module);
  bind_stream(module, stream);
}

}  // namespace ingot::python
