#include "runtime/host_elements.hpp"

#include <cmath>
#include <concepts>
#include <cstring>
#include <limits>
#include <vector>

#include "support/visit_dtype.hpp"

namespace ingot::detail {
namespace {

template <class T>
concept NarrowFloat = std::same_as<T, Float16> || std::same_as<T, BFloat16>;

template <std::integral To>
To saturate(float value) {
  using Limits = std::numeric_limits<To>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<float>(Limits::min())) return Limits::min();
  if (value >= static_cast<float>(Limits::max())) return Limits::max();
  return static_cast<To>(value);
}

template <class To, class From>
To convert(From value) {
  if constexpr (std::same_as<To, From>) {
    return value;
  } else if constexpr (NarrowFloat<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (NarrowFloat<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::same_as<From, float> && !std::same_as<To, bool>) {
    return saturate<To>(value);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
  }
}

template <class T>
T load(const std::byte* source) {
  if constexpr (std::same_as<T, bool>) {
    // A kernel can leave any byte in a bool array.
    return *source != std::byte{0};
  } else {
    T value;
    std::memcpy(&value, source, sizeof value);
    return value;
  }
}

using RowConverter = void (*)(std::byte* destination, const std::byte* source, std::int64_t length,
                              std::int64_t stride);

template <class To, class From>
void convert_row(std::byte* destination, const std::byte* source, std::int64_t length,
                 std::int64_t stride) {
  for (std::int64_t i = 0; i < length; ++i) {
    const To value = convert<To>(load<From>(source + i * stride * std::int64_t{sizeof(From)}));
    std::memcpy(destination + i * sizeof value, &value, sizeof value);
  }
}

RowConverter row_converter(DType to, DType from) {
  if (to == DType::complex64 && from == to) return convert_row<std::uint64_t, std::uint64_t>;
  return visit_dtype(to, [&]<class To>(To) {
    return visit_dtype(from, []<class From>(From) { return RowConverter{convert_row<To, From>}; });
  });
}

}  // namespace

void gather_elements(std::span<std::byte> destination, DType dtype, const ArrayState& view,
                     std::span<const std::byte> extent) {
  const RowConverter convert_row = row_converter(dtype, view.dtype);
  const std::byte* origin = extent.data() + (view.offset - view.begin);
  if (view.contiguous) {
    return convert_row(destination.data(), origin, static_cast<std::int64_t>(view.shape.elements()),
                       1);
  }

  const std::span<const std::int64_t> lengths = view.shape.lengths();
  const auto element_bytes = static_cast<std::int64_t>(size_of(view.dtype));
  const std::size_t row_bytes = lengths.back() * size_of(dtype);
  std::vector<std::int64_t> index(lengths.size() - 1);
  std::int64_t element = 0;
  for (std::size_t written = 0; written < destination.size(); written += row_bytes) {
    convert_row(&destination[written], origin + element * element_bytes, lengths.back(),
                view.strides.back());
    for (std::size_t axis = index.size(); axis-- > 0;) {
      if (++index[axis] < lengths[axis]) {
        element += view.strides[axis];
        break;
      }
      element -= (lengths[axis] - 1) * view.strides[axis];
      index[axis] = 0;
    }
  }
}

}  // namespace ingot::detail
