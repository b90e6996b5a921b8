#include "cli/python_literal.hpp"

#include <fmt/format.h>

#include <cctype>
#include <stdexcept>

namespace ingot::cli {
namespace {

using Kind = PythonLiteral::Kind;

constexpr int kMaxDepth = 64;

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  PythonLiteral parse_all() {
    PythonLiteral literal = parse(0);
    skip_space();
    expect(position_ == text_.size());
    return literal;
  }

 private:
  PythonLiteral parse(int depth) {
    expect(depth < kMaxDepth);
    skip_space();
    const std::size_t start = position_;
    PythonLiteral literal;
    if (accept('{')) {
      literal.kind = Kind::dictionary;
      literal.items = parse_items('}', depth);
    } else if (accept('(') || accept('[')) {
      literal.kind = Kind::sequence;
      literal.items = parse_items(text_[start] == '(' ? ')' : ']', depth);
    } else if (accept('\'') || accept('"')) {
      literal.kind = Kind::string;
      while (next() != text_[start]) {
        expect(position_ < text_.size());
        position_ += next() == '\\' ? 2 : 1;
      }
      ++position_;
    } else {
      while (std::isalnum(next()) != 0 || next() == '-') ++position_;
      expect(position_ > start);
    }
    literal.text = text_.substr(start, position_ - start);
    return literal;
  }

  std::vector<PythonLiteral> parse_items(char close, int depth) {
    std::vector<PythonLiteral> items;
    while (!accept(close)) {
      items.push_back(parse(depth + 1));
      if (close == '}') {
        expect(accept(':'));
        items.push_back(parse(depth + 1));
      }
      if (!accept(',')) expect(next() == close);
    }
    return items;
  }

  [[nodiscard]] int next() const {
    return position_ < text_.size() ? static_cast<unsigned char>(text_[position_]) : 0;
  }

  void skip_space() {
    while (std::isspace(next()) != 0) ++position_;
  }

  bool accept(char symbol) {
    skip_space();
    if (next() != symbol) return false;
    ++position_;
    return true;
  }

  void expect(bool condition) const {
    if (!condition) {
      throw std::runtime_error(fmt::format("its header is malformed at character {}", position_));
    }
  }

  std::string_view text_;
  std::size_t position_ = 0;
};

}  // namespace

std::string_view PythonLiteral::unquoted() const {
  return kind == Kind::string ? text.substr(1, text.size() - 2) : std::string_view();
}

const PythonLiteral& PythonLiteral::at(std::string_view key) const {
  for (std::size_t i = 0; kind == Kind::dictionary && i < items.size(); i += 2) {
    if (items[i].unquoted() == key) return items[i + 1];
  }
  throw std::runtime_error(fmt::format("its header has no '{}'", key));
}

PythonLiteral parse_python_literal(std::string_view text) { return Parser(text).parse_all(); }

}  // namespace ingot::cli
