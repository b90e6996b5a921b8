#include "foreign_call.hpp"

#include "allocations.hpp"
#include "module.hpp"

namespace ingot::python {
namespace {

/// Null for a type without one. It costs a tenth of calling `__dlpack__`.
const dlpack::ExchangeApi* exchange_api(nb::handle object) {
  static const nb::handle kName = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
  const nb::object capsule = nb::getattr(object.type(), kName, nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") == 0) return nullptr;
  const auto* api = static_cast<const dlpack::ExchangeApi*>(
      PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  return api->version.major == dlpack::Version().major ? api : nullptr;
}

bool has_dtype(dlpack::Type type) {
  using dlpack::TypeCode;
  return type.lanes == 1 && type.code <= TypeCode::boolean && type.code != TypeCode::complex &&
         (type.code != TypeCode::floating || type.bits <= 32);
}

Array view_as_bytes(Loan loan, const Stream& stream, Loan::Keep keep) {
  dlpack::Tensor& tensor = loan.tensor;
  const std::int64_t width = tensor.type.bits * tensor.type.lanes / 8;
  std::vector<std::int64_t> shape(tensor.shape, tensor.shape + tensor.rank);
  shape.push_back(width);
  std::vector<std::int64_t> strides(shape.size(), 1);
  if (tensor.strides != nullptr) {
    for (int axis = 0; axis < tensor.rank; ++axis) strides[axis] = tensor.strides[axis] * width;
    tensor.strides = strides.data();
  }
  tensor.shape = shape.data();
  tensor.type = {dlpack::TypeCode::unsigned_integer, 8};
  ++tensor.rank;
  return loan.view(stream, keep);
}

}  // namespace

ForeignCall::ForeignCall(std::span<const nb::handle> arrays, const PyStream* stream) {
  guests_.reserve(arrays.size());
  for (const nb::handle array : arrays) guests_.push_back(admit(array));
  owner_ = stream != nullptr ? stream->object() : choose_stream();
  stream_ = nb::inst_ptr<PyStream>(owner_);
}

ForeignCall::Guest ForeignCall::admit(nb::handle object) {
  if (nb::isinstance<PyArray>(object)) {
    const auto& own = nb::cast<const PyArray&>(object);
    return {object, own.device(), &own};
  }
  const dlpack::ExchangeApi* api = exchange_api(object);
  if (api == nullptr) return {object, device_of(object)};

  dlpack::Managed* managed = nullptr;
  if (api->lend(object.ptr(), &managed) != 0) throw nb::python_error();
  Loan loan = Loan::of(managed);
  const dlpack::Device place = loan.tensor.device;
  Guest guest{object, device_of(place), nullptr, std::move(loan)};
  if (place.is_cuda()) {
    void* current = nullptr;
    if (api->current_stream(place.type, place.index, &current) != 0) throw nb::python_error();
    // A stream's handle calls the default one 1.
    guest.current_stream = current == nullptr ? 1 : reinterpret_cast<std::uintptr_t>(current);
  }
  return guest;
}

PyStream::Object ForeignCall::choose_stream() const {
  Device device = Device::cpu();
  for (const Guest& guest : guests_) {
    if (guest.current_stream) return adopted_stream(guest.device, *guest.current_stream);
    if (device.kind() == DeviceKind::cpu) device = guest.device;
  }
  for (const Guest& guest : guests_) {
    if (guest.own != nullptr && guest.own->stream().device() == device) {
      return guest.own->stream().object();
    }
  }
  return implicit_stream(device);
}

Array ForeignCall::view(std::size_t index, Elements elements) {
  Guest& guest = guests_.at(index);
  if (guest.own != nullptr) return *guest.own;
  const nb::object owner =
      guest.device == stream_->device() ? owner_ : nb::object(implicit_stream(guest.device));
  const PyStream& stream = *nb::inst_ptr<PyStream>(owner);
  const bool is_ordered = guest.current_stream == stream_->native_handle();
  if (!guest.loan) {
    guest.loan = Loan::request(guest.object, stream);
  } else if (guest.current_stream && !is_ordered) {
    const nb::object current = adopted_stream(guest.device, *guest.current_stream);
    const Stream& producer = *nb::inst_ptr<PyStream>(current);
    without_gil([&] { stream.wait(producer.record_event()); });
  }
  must_wait_ = must_wait_ || !is_ordered;
  const auto keep = is_ordered ? Loan::Keep::nothing : Loan::Keep::until_idle;
  Array view = without_gil([&] {
    return elements == Elements::typed || has_dtype(guest.loan->tensor.type)
               ? guest.loan->view(stream, keep)
               : view_as_bytes(*guest.loan, stream, keep);
  });
  return within_allocation(std::move(view), guest.object, *guest.loan, stream, keep);
}

std::optional<std::vector<std::byte>> ForeignCall::host_scalar(std::size_t index) {
  Guest& guest = guests_.at(index);
  if (guest.own != nullptr || guest.device != Device::cpu() || stream_->device() == guest.device) {
    return std::nullopt;
  }
  if (!guest.loan) {
    guest.loan =
        Loan::request(guest.object, *nb::inst_ptr<PyStream>(implicit_stream(guest.device)));
  }
  const dlpack::Tensor& tensor = guest.loan->tensor;
  if (tensor.rank != 0) return std::nullopt;
  const std::byte* element = static_cast<const std::byte*>(tensor.data) + tensor.byte_offset;
  return std::vector(element, element + tensor.type.bits * tensor.type.lanes / 8);
}

void ForeignCall::finish() const {
  if (must_wait_) without_gil([&] { stream_->synchronize(); });
}

void bind_foreign_calls(nb::module_& module) {
  nb::class_<ForeignCall>(module, "_ForeignCall", "One launch on the arrays of any libraries.")
      .def(
          "__init__",
          [](ForeignCall* self, const nb::typed<nb::tuple, nb::any, nb::ellipsis>& arrays,
             const PyStream* stream) {
            new (self) ForeignCall(std::vector<nb::handle>(arrays.begin(), arrays.end()), stream);
          },
          "arrays"_a, "stream"_a.none(), nb::keep_alive<1, 2>())
      .def_prop_ro("stream", [](const ForeignCall& self) { return self.stream().object(); })
      .def("view",
           [](ForeignCall& self, std::size_t index) {
             return PyArray(self.stream(), self.view(index, ForeignCall::Elements::typed));
           })
      .def("finish", &ForeignCall::finish);
  module.def("_implicit_stream", implicit_stream, "device"_a);
}

}  // namespace ingot::python
