#include "foreign_call.hpp"

#include "allocations.hpp"

namespace ingot::python {
namespace {

Array view_as_bytes(Loan loan, const Stream& stream, Loan::Keep keep) {
  DLTensor& tensor = loan.tensor;
  const std::int64_t width = tensor.dtype.bits * tensor.dtype.lanes / 8;
  std::vector<std::int64_t> shape(tensor.shape, tensor.shape + tensor.ndim);
  shape.push_back(width);
  std::vector<std::int64_t> strides(shape.size(), 1);
  if (tensor.strides != nullptr) {
    for (int axis = 0; axis < tensor.ndim; ++axis) strides[axis] = tensor.strides[axis] * width;
    tensor.strides = strides.data();
  }
  tensor.shape = shape.data();
  tensor.dtype = {kDLUInt, 8, 1};
  ++tensor.ndim;
  return loan.view(stream, keep);
}

}  // namespace

ForeignCall::ForeignCall(std::span<const nb::handle> arrays, const PyStream* stream) {
  guests_.reserve(arrays.size() + 1);
  for (const nb::handle array : arrays) guests_.push_back(admit(array));
  owner_ = stream != nullptr ? stream->object() : choose_stream();
  stream_ = nb::inst_ptr<PyStream>(owner_);
}

ForeignCall::Guest ForeignCall::admit(nb::handle array) {
  if (nb::isinstance<PyArray>(array)) {
    const auto& own = nb::cast<const PyArray&>(array);
    return {nb::borrow(array), own.device(), &own};
  }
  if (TraceScope::stream() != nullptr) {
    throw Error(ErrorKind::invalid_trace,
                "a compiled function cannot follow another library's array; pass it an Array, such "
                "as one from ingot.from_dlpack");
  }
  const bool is_copy = is_lazy(array);
  return borrow(is_copy ? resolved(array) : nb::borrow(array), is_copy);
}

ForeignCall::Guest ForeignCall::borrow(const nb::object& object, bool is_copy) {
  const DLPackExchangeAPI* api = producer_of(object).exchange;
  if (api == nullptr) return {object, device_of(object), nullptr, is_copy};

  DLManagedTensorVersioned* managed = nullptr;
  if (api->managed_tensor_from_py_object_no_sync(object.ptr(), &managed) != 0)
    throw nb::python_error();
  Loan loan = Loan::of(managed);
  const DLDevice place = loan.tensor.device;
  Guest guest{object, device_of(place), nullptr, is_copy, std::move(loan)};
  if (dlpack::is_cuda(place)) {
    void* current = nullptr;
    if (api->current_work_stream(place.device_type, place.device_id, &current) != 0)
      throw nb::python_error();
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
    if (guest.own != nullptr && guest.own->work_stream().device() == device) {
      return guest.own->work_stream().object();
    }
  }
  const PyStream* traced = TraceScope::stream();
  return traced != nullptr && guests_.empty() ? traced->object() : implicit_stream(device);
}

nb::object ForeignCall::stream_for(const Guest& guest) const {
  return guest.device == stream_->device() ? owner_ : nb::object(implicit_stream(guest.device));
}

const DLTensor* ForeignCall::describe(std::size_t index) {
  Guest& guest = guests_.at(index);
  if (guest.own != nullptr) return nullptr;
  if (!guest.loan)
    guest.loan = Loan::request(guest.object, *nb::inst_ptr<PyStream>(stream_for(guest)));
  return &guest.loan->tensor;
}

Loan::Keep ForeignCall::keep_for(const Guest& guest) const {
  const bool is_ordered = guest.current_stream && *guest.current_stream == stream_->native_handle();
  return is_ordered ? Loan::Keep::nothing : Loan::Keep::until_idle;
}

Array ForeignCall::view_elements(std::size_t index, Elements elements) {
  describe(index);
  Guest& guest = guests_[index];
  const nb::object owner = stream_for(guest);
  const PyStream& stream = *nb::inst_ptr<PyStream>(owner);
  const Loan::Keep keep = keep_for(guest);
  const bool is_ordered = keep == Loan::Keep::nothing;
  if (guest.current_stream && !is_ordered) {
    const nb::object current = adopted_stream(guest.device, *guest.current_stream);
    const Stream& producer = *nb::inst_ptr<PyStream>(current);
    without_gil([&] { stream.wait(producer.record_event()); });
  }
  must_wait_ = must_wait_ || !is_ordered;
  return without_gil([&] {
    return elements == Elements::typed || dlpack::find_dtype(guest.loan->tensor.dtype)
               ? guest.loan->view(stream, keep)
               : view_as_bytes(*guest.loan, stream, keep);
  });
}

Array ForeignCall::view(std::size_t index, Elements elements) {
  const Guest& guest = guests_.at(index);
  if (guest.own != nullptr) return *guest.own;
  Array view = view_elements(index, elements);
  const nb::object owner = stream_for(guest);
  return within_allocation(std::move(view), guest.object, *guest.loan,
                           *nb::inst_ptr<PyStream>(owner), keep_for(guest));
}

Array ForeignCall::view_new(nb::handle array) {
  guests_.push_back(borrow(nb::borrow(array), false));
  return view_elements(guests_.size() - 1, Elements::typed);
}

void ForeignCall::finish() const {
  if (must_wait_) without_gil([&] { stream_->synchronize(); });
}

}  // namespace ingot::python
