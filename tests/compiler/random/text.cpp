#include "compiler/random/text.hpp"

#include <algorithm>
#include <cctype>
#include <sstream>

namespace ingot::test::random {

std::string comma_separated(const std::vector<std::string>& items) {
  std::string list;
  for (const std::string& item : items) list += (list.empty() ? "" : ", ") + item;
  return list;
}

std::string substitute(std::string_view pattern, const std::vector<std::string>& items) {
  std::string result;
  std::size_t next = 0;
  for (const char character : pattern) {
    if (character == '$') {
      result += items.at(next++);
    } else {
      result += character;
    }
  }
  return result;
}

std::string indented(const std::string& lines) {
  std::istringstream stream(lines);
  std::string result;
  for (std::string line; std::getline(stream, line);) result += "  " + line + "\n";
  return result;
}

std::set<std::string> identifiers_in(std::string_view code) {
  const auto is_word = [](unsigned char character) {
    return std::isalnum(character) != 0 || character == '_';
  };
  std::set<std::string> words;
  for (auto start = code.begin(); start != code.end();) {
    const auto end = std::find_if_not(start, code.end(), is_word);
    if (end != start) words.emplace(start, end);
    start = std::find_if(end, code.end(), is_word);
  }
  return words;
}

}  // namespace ingot::test::random
