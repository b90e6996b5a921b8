#include "cli/constants.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <cstdio>
#include <limits>
#include <optional>
#include <string_view>

#include "cli/text.hpp"

namespace ingot::cli {
namespace {

using Bits = std::optional<std::uint64_t>;

Bits parse_bool(std::string_view text) {
  if (text == "true" || text == "1") return 1;
  if (text == "false" || text == "0") return 0;
  return std::nullopt;
}

template <class T>
Bits parse_integer(std::string_view text) {
  const bool hexadecimal = text.starts_with("0x") && !text.starts_with("0x-");
  const auto value = hexadecimal ? parse_number<T>(text.substr(2), 16) : parse_number<T>(text);
  if (!value) return std::nullopt;
  return static_cast<std::make_unsigned_t<T>>(*value);
}

Bits parse_float(std::string_view text) {
  const auto value = parse_real(text);
  if (!value) return std::nullopt;
  return std::bit_cast<std::uint32_t>(*value);
}

Bits parse_half(std::string_view text) {
  const auto value = parse_real(text);
  if (!value) return std::nullopt;
  const Float16 half(*value);
  if (std::isfinite(*value) && std::isinf(static_cast<float>(half))) return std::nullopt;
  return half.bits;
}

struct ScalarSyntax {
  Bits (*parse)(std::string_view);
  std::string expected;
};

template <class T>
ScalarSyntax integer_syntax() {
  return {parse_integer<T>, fmt::format("an integer from {} to {}", +std::numeric_limits<T>::min(),
                                        +std::numeric_limits<T>::max())};
}

ScalarSyntax syntax_of(DType scalar) {
  switch (scalar) {
    case DType::boolean: return {parse_bool, "true or false"};
    case DType::int8: return integer_syntax<std::int8_t>();
    case DType::uint8: return integer_syntax<std::uint8_t>();
    case DType::int16: return integer_syntax<std::int16_t>();
    case DType::uint16: return integer_syntax<std::uint16_t>();
    case DType::int32: return integer_syntax<std::int32_t>();
    case DType::uint32: return integer_syntax<std::uint32_t>();
    case DType::int64: return integer_syntax<std::int64_t>();
    case DType::uint64: return integer_syntax<std::uint64_t>();
    case DType::float16: return {parse_half, "a number in the range of half"};
    case DType::float32: return {parse_float, "a number in the range of float"};
    case DType::bfloat16:
    case DType::complex64: break;
  }
  throw Error(ErrorKind::invalid_constant, "Metal has no bfloat function constants");
}

ConstantValue parse_value(std::string_view text, const ConstantInfo& constant) {
  const auto refusal = [&](std::string_view expected, std::string_view received) {
    return Error(
        ErrorKind::invalid_constant,
        fmt::format("function constant {} (index {}) has type {}: expected {}, got '{}'",
                    constant.name, constant.index, to_string(constant.type), expected, received));
  };
  const std::vector<std::string_view> parts = split_at_commas(text);
  if (const std::uint32_t count = constant.type.components; parts.size() != count) {
    throw refusal(count == 1 ? "one value" : fmt::format("{} values separated by commas", count),
                  text);
  }
  const ScalarSyntax syntax = syntax_of(constant.type.scalar);
  std::vector<std::uint64_t> components;
  for (const std::string_view part : parts) {
    const Bits bits = syntax.parse(part);
    if (!bits) throw refusal(syntax.expected, part);
    components.push_back(*bits);
  }
  return ConstantValue::from_bits(constant.type.scalar, components);
}

}  // namespace

FunctionConstants parse_constants(const std::vector<std::pair<std::string, std::string>>& settings,
                                  const Library& library) {
  FunctionConstants constants;
  for (const auto& [key, text] : settings) {
    const auto index = parse_number<std::uint32_t>(key);
    bool declared = false;
    for (const ConstantInfo& constant : library.constants()) {
      if (index != constant.index && key != constant.name) continue;
      constants.set(constant.index, parse_value(text, constant));
      declared = true;
    }
    if (!declared) {
      fmt::print(stderr, "ingot: warning: {} declares no function constant {}\n", library.name(),
                 key);
    }
  }
  return constants;
}

}  // namespace ingot::cli
