#pragma once

#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::cli {

/// The number that the whole text spells, if `T` can hold it. `format` goes to `std::from_chars`.
template <class T>
std::optional<T> parse_number(std::string_view text, auto... format) {
  T value{};
  const char* const begin = text.data();
  const char* const end = begin + text.size();
  const auto [stop, error] = std::from_chars(begin, end, value, format...);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

/// The same for a float, for which macOS 15 has no `std::from_chars`.
inline std::optional<float> parse_real(std::string_view text) {
  const std::string whole(text);
  char* stop = nullptr;
  errno = 0;
  const float value = std::strtof(whole.c_str(), &stop);
  const bool is_lost = errno == ERANGE && (value == 0 || std::isinf(value));
  if (whole.empty() || *stop != '\0' || is_lost) return std::nullopt;
  return value;
}

/// Empty parts are kept, so that a stray comma is noticed.
inline std::vector<std::string_view> split_at_commas(std::string_view text) {
  std::vector<std::string_view> parts;
  for (std::size_t comma = 0; (comma = text.find(',')) != std::string_view::npos;) {
    parts.push_back(text.substr(0, comma));
    text.remove_prefix(comma + 1);
  }
  parts.push_back(text);
  return parts;
}

}  // namespace ingot::cli
