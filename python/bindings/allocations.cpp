#include "allocations.hpp"

#include "module.hpp"

namespace ingot::python {
namespace {

struct Allocation {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
};

Allocation of_tensor(nb::handle storage) {
  static const nb::handle kAddress = interned("data_ptr");
  static const nb::handle kBytes = interned("nbytes");
  return {nb::cast<std::uint64_t>(storage.attr(kAddress)()),
          nb::cast<std::uint64_t>(storage.attr(kBytes)())};
}

/// Only an array without a base owns its memory, and so has no gaps.
Allocation of_base(nb::handle view) {
  static const nb::handle kBase = interned("base");
  nb::object owner = nb::none();
  for (nb::object base = nb::getattr(view, kBase, nb::none()); !base.is_none();
       base = nb::getattr(owner, kBase, nb::none())) {
    owner = base;
  }
  if (owner.is_none() || !nb::hasattr(owner, kBase)) return {};
  for (const char* name : {"__array_interface__", "__cuda_array_interface__"}) {
    if (const nb::object layout = nb::getattr(owner, name, nb::none()); !layout.is_none()) {
      return {nb::cast<std::uint64_t>(layout["data"][0]),
              nb::cast<std::uint64_t>(owner.attr("nbytes"))};
    }
  }
  return {};
}

}  // namespace

Array within_allocation(Array view, nb::handle object, const Loan& loan, const Stream& stream,
                        Loan::Keep keep) {
  static const nb::handle kStorage = interned("untyped_storage");
  if (view.empty()) return view;
  const Allocation whole =
      nb::hasattr(object.type(), kStorage) ? of_tensor(object.attr(kStorage)()) : of_base(object);
  const std::uint64_t first = view.device_address();
  const std::uint64_t begin = first - view.byte_offset();
  const std::uint64_t end = whole.address + whole.bytes;
  if (whole.bytes <= view.buffer().size() || begin < whole.address ||
      begin + view.buffer().size() > end) {
    return view;
  }
  // An array's offset is a multiple of its elements' size.
  const std::uint64_t size = size_of(view.dtype());
  const std::uint64_t offset = (first - whole.address) / size * size;
  auto length = static_cast<std::int64_t>(end - first + offset);
  Loan bytes = loan;
  bytes.tensor = {
      .data = static_cast<std::byte*>(loan.tensor.data) + loan.tensor.byte_offset - offset,
      .device = loan.tensor.device,
      .ndim = 1,
      .dtype = {kDLUInt, 8, 1},
      .shape = &length,
      .strides = nullptr,
      .byte_offset = 0};
  return without_gil([&] {
    return Array::strided(bytes.view(stream, keep).buffer(), view.dtype(), view.shape(),
                          view.strides(), offset);
  });
}

}  // namespace ingot::python
