// PyTorch binds bytes without looking at the kernel, so a wrong type gives wrong numbers on a Mac.
// Ingot knows what each parameter is declared as, and refuses such a call.
#pragma once

#include "dlpack.hpp"

namespace ingot::python {

/// One of the values of `arg_casts`.
struct ArgumentCast {
  std::string_view name;
  DType dtype;
};

inline constexpr auto kArgumentCasts = std::to_array<ArgumentCast>({{"fp16", DType::float16},
                                                                    {"bf16", DType::bfloat16},
                                                                    {"int32", DType::int32},
                                                                    {"int16", DType::int16},
                                                                    {"uint8", DType::uint8},
                                                                    {"int8", DType::int8}});

/// Throws `invalid_argument`, with the parameter's name before the problem.
[[noreturn]] void refuse_argument(const ArgumentInfo& declared, const std::string& problem);

/// Throws unless the parameter reads each of these elements as the number that it is.
void check_numbers(const ArgumentInfo& declared, std::span<const std::byte> elements, DType dtype);

/// Throws if the elements have double precision, and the parameter reads floats.
void check_elements(const ArgumentInfo& declared, DLDataType type);

}  // namespace ingot::python
