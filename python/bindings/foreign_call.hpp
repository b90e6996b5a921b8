#pragma once

#include "dlpack.hpp"

namespace ingot::python {

/// One launch on the arrays of any libraries, ordered as each library's own operations are.
///
/// On CUDA it goes onto the arrays' current stream if their type tells of one, as PyTorch's does.
/// Other libraries' arrays cannot be followed afterwards, so `finish` waits.
class ForeignCall {
 public:
  /// `stream` may be null.
  ForeignCall(std::span<const nb::handle> arrays, const PyStream* stream);

  [[nodiscard]] const PyStream& stream() const { return *stream_; }

  enum class Elements : std::uint8_t {
    typed,
    any,  ///< Those that have no dtype become bytes along one more axis.
  };

  [[nodiscard]] const Device& device(std::size_t index) const { return guests_[index].device; }
  /// Whether the launch gets a copy, since the array's memory does not hold its values.
  [[nodiscard]] bool is_copy(std::size_t index) const { return guests_[index].is_copy; }
  /// How another library describes its array, or null for one of Ingot's.
  const DLTensor* describe(std::size_t index);
  /// On the array's own device, which need not be the stream's.
  Array view(std::size_t index, Elements elements);
  /// For an array that was just made where the launch is, and so is all of its allocation.
  Array view_new(nb::handle array);

  void finish() const;

 private:
  struct Guest {
    nb::object object;
    Device device;
    const PyArray* own = nullptr;
    bool is_copy = false;
    std::optional<Loan> loan = {};
    std::optional<std::uintptr_t> current_stream = {};
  };

  static Guest admit(nb::handle object);
  static Guest borrow(const nb::object& object, bool is_copy);
  Array view_elements(std::size_t index, Elements elements);
  [[nodiscard]] Loan::Keep keep_for(const Guest& guest) const;
  [[nodiscard]] nb::object stream_for(const Guest& guest) const;
  [[nodiscard]] PyStream::Object choose_stream() const;

  std::vector<Guest> guests_;
  nb::object owner_;
  const PyStream* stream_;
  bool must_wait_ = false;
};

}  // namespace ingot::python
