#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace ingot::cli {

/// A value in the subset of Python in which .npy headers are written. It borrows the parsed text.
struct PythonLiteral {
  enum class Kind : std::uint8_t { word, string, sequence, dictionary };

  Kind kind = Kind::word;  ///< A word is a number, `True`, `False` or `None`.
  std::string_view text;   ///< As written, with any quotes or brackets.
  /// Of a tuple or list; in a dictionary, keys and values alternate.
  std::vector<PythonLiteral> items;

  /// What lies between a string's quotes; empty for other kinds.
  [[nodiscard]] std::string_view unquoted() const;
  /// A dictionary's value for a key. Throws `std::runtime_error` if there is none.
  [[nodiscard]] const PythonLiteral& at(std::string_view key) const;
};

/// Throws `std::runtime_error` unless the text is one literal, with optional white space around it.
PythonLiteral parse_python_literal(std::string_view text);

}  // namespace ingot::cli
