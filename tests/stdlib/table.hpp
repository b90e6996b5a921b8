// Evaluates many MSL expressions in one kernel, since compiling is what these tests spend time on.
#pragma once

#include <cstddef>
#include <cstring>
#include <ingot/ingot.hpp>
#include <span>
#include <string>
#include <vector>

namespace ingot::test {

/// A kernel in which thread `i` reads element `i` of each input and evaluates every expression.
class Table {
 public:
  /// Expressions are converted to the MSL type `result`.
  Table(std::string result, std::size_t threads);

  /// Declares the constant `name`. Its MSL type may be a vector of several `T`.
  template <class T>
  Table& input(const std::string& type, const std::string& name, const std::vector<T>& values) {
    return input_bytes(type, name, std::as_bytes(std::span(values)));
  }
  /// MSL at program scope.
  Table& declarations(std::string text);
  /// Only threads for which the MSL condition holds evaluate anything. The others give zero.
  Table& only_if(std::string condition);
  Table& math(MathMode mode);

  /// One column for each expression, with `components` values for each thread.
  template <class T>
  [[nodiscard]] std::vector<std::vector<T>> evaluate(const Stream& stream,
                                                     const std::vector<std::string>& expressions,
                                                     std::size_t components = 1) const {
    const std::size_t column_bytes = threads_ * components * sizeof(T);
    const std::vector<std::byte> bytes = run(stream, expressions, column_bytes);
    std::vector<std::vector<T>> columns(expressions.size(), std::vector<T>(threads_ * components));
    for (std::size_t i = 0; i < columns.size(); ++i) {
      std::memcpy(columns[i].data(), bytes.data() + i * column_bytes, column_bytes);
    }
    return columns;
  }

 private:
  struct Input {
    std::string type;
    std::string name;
    std::vector<std::byte> bytes;
  };

  Table& input_bytes(const std::string& type, const std::string& name,
                     std::span<const std::byte> bytes);
  [[nodiscard]] std::string source(const std::vector<std::string>& expressions) const;
  [[nodiscard]] std::vector<std::byte> run(const Stream& stream,
                                           const std::vector<std::string>& expressions,
                                           std::size_t column_bytes) const;

  std::string result_;
  std::size_t threads_;
  std::vector<Input> inputs_;
  std::string declarations_;
  std::string condition_ = "true";
  MathMode math_ = MathMode::fast;
};

/// The `expression` member of each case.
template <class Cases>
std::vector<std::string> expressions_of(const Cases& cases) {
  std::vector<std::string> expressions;
  expressions.reserve(cases.size());
  for (const auto& each : cases) expressions.emplace_back(each.expression);
  return expressions;
}

/// An expression that converts to `float4`, and its value.
struct Fact {
  std::string expression;
  std::vector<float> value;
};

/// Checks facts about `v`, the float4 (1, 2, 3, 4), and `two`, an int. The compiler knows neither.
void expect_facts(const Stream& stream, const std::vector<Fact>& facts, float tolerance = 0,
                  const std::string& declarations = "");

}  // namespace ingot::test
