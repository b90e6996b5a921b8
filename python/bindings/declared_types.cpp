#include "declared_types.hpp"

#include <cstring>

namespace ingot::python {
namespace {

std::uint64_t element_at(std::span<const std::byte> bytes, std::size_t index, DType dtype) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &bytes[index * size_of(dtype)], size_of(dtype));
  return bits;
}

/// Copies the highest bit of the dtype into all above it.
std::uint64_t sign_extended(std::uint64_t bits, DType dtype) {
  const std::size_t spare = 64 - 8 * size_of(dtype);
  return static_cast<std::int64_t>(bits << spare) >> spare;
}

/// An integer may change its sign on the way, as `-1` for a mask does.
bool is_same_number(std::uint64_t given, DType dtype, std::uint64_t read, DType declared) {
  if (given == 0 || is_float(dtype) || is_float(declared)) return given == 0 && read == 0;
  if (declared == DType::boolean) return given == 1 && read == 1;
  return given == read || sign_extended(given, dtype) == sign_extended(read, declared);
}

std::string advice_for(const ArgumentInfo& declared, DType scalar) {
  const auto cast = std::ranges::find_if(kArgumentCasts, [&](const ArgumentCast& each) {
    return is_float(scalar) || is_float(each.dtype) ? each.dtype == scalar
                                                    : size_of(each.dtype) == size_of(scalar);
  });
  if (cast == kArgumentCasts.end()) return is_float(scalar) ? "pass floats" : "pass integers";
  return "pass numbers that fit, with arg_casts={" + std::to_string(declared.index.value_or(0)) +
         ": '" + std::string(cast->name) + "'}";
}

}  // namespace

void refuse_argument(const ArgumentInfo& declared, const std::string& problem) {
  throw Error(ErrorKind::invalid_argument,
              "argument " + std::to_string(declared.index.value_or(0)) + " ('" + declared.name +
                  "', " + declared.type + ") " + problem);
}

void check_numbers(const ArgumentInfo& declared, std::span<const std::byte> elements, DType dtype) {
  if (!declared.scalar || declared.scalar == dtype) return;
  const DType scalar = *declared.scalar;
  // A pointer to bytes stands for memory of any type.
  if (!declared.reference && (scalar == DType::int8 || scalar == DType::uint8)) return;
  const std::size_t readable = declared.reference
                                   ? std::min<std::size_t>(declared.element_bytes, elements.size())
                                   : elements.size();
  const std::size_t count = std::min(elements.size() / size_of(dtype), readable / size_of(scalar));
  for (std::size_t index = 0; index < count; ++index) {
    if (is_same_number(element_at(elements, index, dtype), dtype,
                       element_at(elements, index, scalar), scalar)) {
      continue;
    }
    refuse_argument(declared, "would misread the " + std::string(to_string(dtype)) +
                                  " that it is given, here as on a Mac; " +
                                  advice_for(declared, scalar));
  }
}

void check_elements(const ArgumentInfo& declared, DLDataType type) {
  const bool is_double = dlpack::is_scalar(type, kDLFloat, 64);
  if ((is_double || dlpack::is_scalar(type, kDLComplex, 128)) && declared.scalar &&
      is_float(*declared.scalar)) {
    refuse_argument(declared, is_double ? "would misread an array of float64; convert it"
                                        : "would misread an array of complex128; convert it");
  }
}

}  // namespace ingot::python
