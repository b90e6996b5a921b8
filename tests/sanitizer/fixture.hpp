#pragma once

#include <gtest/gtest.h>

#include <ingot/ingot.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::test {

using Summaries = std::vector<std::string>;

/// Such as "data_race tile load:3 store:4". The sides are sorted, and so are the findings.
Summaries summarize(const std::vector<Finding>& findings);

class Sanitizer : public ::testing::Test {
 protected:
  static constexpr int kThreads = 128;

  /// Runs statements in two threadgroups of 64 threads. They have the inputs `x`, which counts from
  /// 0, and the outputs `y`, which start as -1, both of 128 ints; `i` in the grid, `t` in the
  /// threadgroup and `group`; and 64 ints of threadgroup memory, `sized`. Lines count from the
  /// start of `body`, and from 100 in `declarations`.
  std::vector<Finding> run(std::string_view body, std::string_view declarations = "");
  Summaries check(std::string_view body, std::string_view declarations = "") {
    return summarize(run(body, declarations));
  }
  [[nodiscard]] std::vector<int> y() const { return stream_.read<int>(y_); }

  static Function kernel_with(std::string_view body, std::string_view declarations = "");
  [[nodiscard]] Dispatch bindings() const;

  Stream stream_ = Device::cpu().new_stream({.sanitize = true});
  Array x_ = counting();
  Array y_ = array<int>(stream_, std::vector(kThreads, -1));

 private:
  [[nodiscard]] Array counting() const;
};

}  // namespace ingot::test
