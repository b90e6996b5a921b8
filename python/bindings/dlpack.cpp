#include "dlpack.hpp"

#include <nanobind/stl/pair.h>

#include <unordered_map>

#include "module.hpp"

namespace ingot::python {
namespace {

using Pair = std::pair<int, int>;

template <class Managed>
constexpr bool kIsLegacy = std::is_same_v<Managed, DLManagedTensor>;
template <class Managed>
constexpr const char* kCapsuleName = kIsLegacy<Managed> ? "dltensor" : "dltensor_versioned";

/// Null unless the capsule holds that version. A consumer takes ownership by renaming it.
template <class Managed>
Managed* peek(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kCapsuleName<Managed>) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, kCapsuleName<Managed>));
}

template <class Managed>
std::shared_ptr<void> own(Managed* managed) {
  return std::shared_ptr<Managed>(managed, [](Managed* held) {
    // A deleter that took the GIL itself could not be parked. After the interpreter, nothing is
    // left to give the memory back to.
    if (held->deleter == nullptr || Py_IsInitialized() == 0) return;
    const GilHold gil;
    into_python([&] { held->deleter(held); });
  });
}

template <class Managed>
nb::object to_capsule(Managed* managed) {
  PyObject* capsule = PyCapsule_New(managed, kCapsuleName<Managed>, [](PyObject* self) {
    if (Managed* unused = peek<Managed>(self)) unused->deleter(unused);
  });
  if (capsule != nullptr) return nb::steal(capsule);
  managed->deleter(managed);
  throw nb::python_error();
}

nb::object ask_for_capsule(nb::handle object, const Stream& stream) {
  const nb::object lend = object.attr("__dlpack__");
  const nb::object handle = stream.device().kind() == DeviceKind::cpu
                                ? nb::object(nb::none())
                                : nb::cast(stream.native_handle());
  try {
    return lend("stream"_a = handle, "max_version"_a = Pair(1, 0));
  } catch (const nb::python_error& error) {
    // The standard's way to meet a producer from before version 1.0.
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return lend("stream"_a = handle);
}

Pair place_of(const Device& device) {
  const auto type = device.kind() == DeviceKind::cpu ? kDLCPU : kDLCUDA;
  return {static_cast<int>(type), device.index()};
}

nb::any lend(const PyArray& self, std::optional<std::intptr_t> stream,
             std::optional<Pair> max_version, std::optional<Pair> place,
             std::optional<bool> copies) {
  const Device device =
      place ? device_of({static_cast<DLDeviceType>(place->first), place->second}) : self.device();
  const bool moves = device != self.device();
  if (moves && copies == false)
    throw nb::buffer_error("the array is on another device, so it needs a copy");
  Array array = self;
  if (moves || copies == true) {
    const PyStream::Object copier = moves ? implicit_stream(device) : self.stream().object();
    const Stream& on = nb::cast<const PyStream&>(copier);
    array = without_gil([&] { return copy(on, self); });
  }
  if (!max_version || max_version->first < 1) {
    return nb::borrow<nb::any>(to_capsule(reinterpret_cast<DLManagedTensor*>(
        without_gil([&] { return to_legacy_dlpack(array, stream); }))));
  }
  auto* managed = reinterpret_cast<DLManagedTensorVersioned*>(
      without_gil([&] { return to_dlpack(array, stream); }));
  if (array.buffer() != self.buffer()) managed->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
  return nb::borrow<nb::any>(to_capsule(managed));
}

PyArray import_array(const PyStream& stream, nb::handle object) {
  if (const Device device = device_of(object); device != stream.device()) {
    throw Error(ErrorKind::device_mismatch, "from_dlpack: the array is on " + device.name() +
                                                ", but the stream is on " + stream.device().name());
  }
  // Staying the same buffer keeps work on the two in order.
  if (nb::isinstance<PyArray>(object)) return {stream, nb::cast<const PyArray&>(object)};
  if (is_lazy(object)) {
    throw Error(ErrorKind::invalid_argument,
                "from_dlpack: the tensor's memory does not hold its values; call resolve_neg() or "
                "resolve_conj() first");
  }
  const Loan loan = Loan::request(object, stream);
  return on(stream, [&] { return loan.view(stream, Loan::Keep::until_idle); });
}

}  // namespace

Loan Loan::of(DLManagedTensorVersioned* managed) {
  std::shared_ptr<void> owner = own(managed);
  if (managed->version.major != DLPACK_MAJOR_VERSION) {
    throw Error(ErrorKind::unsupported_version, "the array is not lent by DLPack 1");
  }
  return {managed->dl_tensor, managed->flags, std::move(owner)};
}

Loan Loan::request(nb::handle object, const Stream& stream) {
  const nb::object capsule = into_python([&] { return ask_for_capsule(object, stream); });
  if (auto* managed = peek<DLManagedTensorVersioned>(capsule.ptr())) {
    PyCapsule_SetName(capsule.ptr(), "used_dltensor_versioned");
    return of(managed);
  }
  auto* managed = peek<DLManagedTensor>(capsule.ptr());
  if (managed == nullptr)
    throw nb::type_error("__dlpack__ did not return an unused DLPack capsule");
  PyCapsule_SetName(capsule.ptr(), "used_dltensor");
  return {managed->dl_tensor, 0, own(managed)};
}

Array Loan::view(const Stream& stream, Keep keep) const {
  const auto view_managed = [&](DLManagedTensorVersioned* managed) {
    return from_dlpack(stream, managed);
  };
  DLManagedTensorVersioned borrowed{dlpack::kVersion, nullptr, nullptr, flags, tensor};
  if (keep == Keep::nothing) return view_managed(&borrowed);

  struct Owning : DLManagedTensorVersioned {
    std::shared_ptr<void> owner;
  };
  borrowed.deleter = [](DLManagedTensorVersioned* self) { delete static_cast<Owning*>(self); };
  return view_managed(new Owning{borrowed, owner});
}

const Producer& producer_of(nb::handle object) {
  // The GIL guards it, and it keeps each type alive.
  static auto& known = *new std::unordered_map<PyObject*, Producer>;
  const nb::handle type = object.type();
  if (const auto found = known.find(type.ptr()); found != known.end()) return found->second;
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  Producer producer{.is_pytorch = nb::hasattr(type, "resolve_neg")};
  if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") != 0) {
    const auto* api = static_cast<const DLPackExchangeAPI*>(
        PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
    if (api->header.version.major == DLPACK_MAJOR_VERSION) producer.exchange = api;
  }
  return known.try_emplace(type.inc_ref().ptr(), producer).first->second;
}

bool is_lazy(nb::handle object) {
  static const nb::handle kIsNegated = interned("is_neg");
  static const nb::handle kIsConjugated = interned("is_conj");
  return producer_of(object).is_pytorch && into_python([&] {
           return object.attr(kIsNegated)().is(Py_True) || object.attr(kIsConjugated)().is(Py_True);
         });
}

nb::object resolved(nb::handle object) {
  return into_python([&] { return object.attr("resolve_conj")().attr("resolve_neg")(); });
}

Device device_of(DLDevice place) {
  if (dlpack::is_host(place)) return Device::cpu();
  if (dlpack::is_cuda(place)) return Device::gpu(place.device_id);
  throw Error(ErrorKind::device_mismatch, "DLPack's device type " +
                                              std::to_string(static_cast<int>(place.device_type)) +
                                              " is neither the CPU nor CUDA");
}

Device device_of(nb::handle object) {
  if (!nb::hasattr(object, "__dlpack_device__")) {
    throw nb::type_error(("expected an array that supports DLPack, not " +
                          std::string(nb::inst_name(object).c_str()))
                             .c_str());
  }
  const nb::object place = into_python([&] { return object.attr("__dlpack_device__")(); });
  const auto number = [&](int index) { return nb::cast<int>(nb::int_(nb::object(place[index]))); };
  return device_of({static_cast<DLDeviceType>(number(0)), number(1)});
}

void bind_dlpack(nb::module_& module, nb::class_<PyArray>& array) {
  array
      .def("__dlpack__", lend, nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
           "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", [](const PyArray& self) { return place_of(self.device()); });
  module.def("from_dlpack", import_array, "stream"_a, "array"_a,
             "Views another library's array on the stream's device, without copying. Work on the "
             "result follows what that library has enqueued so far.");
}

}  // namespace ingot::python
