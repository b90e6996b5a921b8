#include "ingot/scalar.hpp"

#include <cstring>

#include "support/convert.hpp"
#include "support/visit_dtype.hpp"

namespace ingot {

double Scalar::to_double() const noexcept {
  return std::visit([](auto value) { return static_cast<double>(value); }, value_);
}

std::uint64_t Scalar::bits_as(DType dtype) const {
  return detail::visit_dtype(dtype, [&]<class T>(T /*zero*/) {
    T element = detail::convert<T>(to_double());
    if constexpr (std::integral<T>) {
      if (is_integer())
        element = std::visit([](auto value) { return static_cast<T>(value); }, value_);
    }
    std::uint64_t bits = 0;
    std::memcpy(&bits, &element, sizeof element);
    return bits;
  });
}

}  // namespace ingot
