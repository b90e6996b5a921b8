#pragma once

#include "dlpack.hpp"

namespace ingot::python {

/// One launch on the arrays of any libraries, ordered as each library's own operations are.
///
/// On CUDA it goes onto the arrays' current stream if their type tells of one, as PyTorch's does.
/// Other libraries' arrays cannot be followed afterwards, so `finish` waits.
class ForeignCall {
 public:
  /// The objects must outlive this. `stream` may be null.
  ForeignCall(std::span<const nb::handle> arrays, const PyStream* stream);

  [[nodiscard]] const PyStream& stream() const { return *stream_; }

  enum class Elements : std::uint8_t {
    typed,
    any,  ///< Those that have no dtype become bytes along one more axis.
  };

  /// On the array's own device, which need not be the stream's.
  Array view(std::size_t index, Elements elements);
  /// The element of an array of rank 0 on the CPU, if the launch is elsewhere.
  std::optional<std::vector<std::byte>> host_scalar(std::size_t index);

  void finish() const;

 private:
  struct Guest {
    nb::handle object;
    Device device;
    const PyArray* own = nullptr;
    std::optional<Loan> loan = {};
    std::optional<std::uintptr_t> current_stream = {};
  };

  static Guest admit(nb::handle object);
  [[nodiscard]] PyStream::Object choose_stream() const;

  std::vector<Guest> guests_;
  nb::object owner_;
  const PyStream* stream_;
  bool must_wait_ = false;
};

}  // namespace ingot::python
