#include "table.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <sstream>
#include <utility>

namespace ingot::test {

Table::Table(std::string result, std::size_t threads)
    : result_(std::move(result)), threads_(threads) {}

Table& Table::input_bytes(const std::string& type, const std::string& name,
                          std::span<const std::byte> bytes) {
  inputs_.push_back({type, name, {bytes.begin(), bytes.end()}});
  return *this;
}

Table& Table::declarations(std::string text) {
  declarations_ = std::move(text);
  return *this;
}

Table& Table::only_if(std::string condition) {
  condition_ = std::move(condition);
  return *this;
}

Table& Table::math(MathMode mode) {
  math_ = mode;
  return *this;
}

std::string Table::source(const std::vector<std::string>& expressions) const {
  std::ostringstream text;
  text << "#include <metal_stdlib>\nusing namespace metal;\n" << declarations_ << '\n';
  text << "kernel void table(device " << result_ << "* out,\n";
  for (const Input& input : inputs_) {
    text << "device const " << input.type << "* all_" << input.name << ",\n";
  }
  text << "uint i [[thread_position_in_grid]], uint lane [[thread_index_in_simdgroup]]) {\n";
  for (const Input& input : inputs_) {
    text << "const " << input.type << ' ' << input.name << " = all_" << input.name << "[i];\n";
  }
  text << "if (!(" << condition_ << ")) return;\n";
  std::size_t start = 0;
  for (const std::string& expression : expressions) {
    text << "out[" << start << " + i] = " << result_ << '(' << expression << ");\n";
    start += threads_;
  }
  text << "}\n";
  return text.str();
}

std::vector<std::byte> Table::run(const Stream& stream, const std::vector<std::string>& expressions,
                                  std::size_t column_bytes) const {
  constexpr int kThreadgroup = 64;
  const Array out = zeros(stream, {column_bytes * expressions.size()}, DType::uint8);
  Dispatch dispatch(Threads(threads_), kThreadgroup);
  std::uint32_t slot = 0;
  dispatch.buffer(slot++, out);
  for (const Input& input : inputs_) {
    dispatch.buffer(slot++,
                    array_from_bytes(stream, input.bytes, {input.bytes.size()}, DType::uint8));
  }
  Library::from_source(source(expressions), {.math = math_})
      .function("table")
      .dispatch(stream, dispatch);
  return stream.read_bytes(out);
}

void expect_facts(const Stream& stream, const std::vector<Fact>& facts, float tolerance,
                  const std::string& declarations) {
  const auto columns = Table("float4", 1)
                           .input<float>("float4", "v", {1, 2, 3, 4})
                           .input<int>("int", "two", {2})
                           .declarations(declarations)
                           .evaluate<float>(stream, expressions_of(facts), 4);
  for (std::size_t i = 0; i < facts.size(); ++i) {
    for (std::size_t component = 0; component < 4; ++component) {
      const float expected = facts[i].value[component % facts[i].value.size()];
      const float actual = columns[i][component];
      EXPECT_TRUE(actual == expected || std::abs(actual - expected) <= tolerance ||
                  (std::isnan(actual) && std::isnan(expected)))
          << facts[i].expression << ": component " << component << " is " << actual << ", not "
          << expected;
    }
  }
}

}  // namespace ingot::test
