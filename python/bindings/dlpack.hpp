#pragma once

#include "handles.hpp"
#include "support/dlpack_types.hpp"

namespace ingot::python {

/// Another library's tensor, of either DLPack version.
struct Loan {
  DLTensor tensor;
  std::uint64_t flags;
  std::shared_ptr<void> owner;  ///< Keeps the elements, the shape and the strides.

  static Loan of(DLManagedTensorVersioned* managed);
  /// Asks `__dlpack__` for elements that are ready for that stream.
  static Loan request(nb::handle object, const Stream& stream);

  enum class Keep : std::uint8_t {
    until_idle,  ///< The array holds the owner until the work on it has finished.
    nothing,     ///< The owner's library frees the memory in order with the stream.
  };

  [[nodiscard]] Array view(const Stream& stream, Keep keep) const;
};

/// What an array's type offers.
struct Producer {
  /// Null for a type without one. It costs a tenth of calling `__dlpack__`.
  const DLPackExchangeAPI* exchange = nullptr;
  bool is_pytorch = false;
};

const Producer& producer_of(nb::handle object);

/// PyTorch may negate or conjugate a tensor by a flag alone, which DLPack does not pass on.
bool is_lazy(nb::handle object);
/// A tensor whose memory holds the values of that one.
nb::object resolved(nb::handle object);

/// Where `__dlpack_device__` says that the object is.
Device device_of(nb::handle object);
Device device_of(DLDevice place);

}  // namespace ingot::python
