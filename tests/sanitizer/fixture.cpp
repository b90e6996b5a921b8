#include "sanitizer/fixture.hpp"

#include <algorithm>
#include <numeric>

#include "support/device_test.hpp"

namespace ingot::test {

Summaries summarize(const std::vector<Finding>& findings) {
  const auto side = [](const ThreadAccess& access) {
    return " " + std::string(to_string(access.kind)) + ":" +
           std::to_string(access.stack.at(0).line);
  };
  Summaries summaries;
  for (const Finding& finding : findings) {
    std::string sides = side(finding.access);
    if (finding.other) {
      const std::string other = side(*finding.other);
      sides = std::min(sides, other) + std::max(sides, other);
    }
    summaries.push_back(std::string(to_string(finding.kind)) +
                        (finding.variable ? " " + finding.variable->name : "") + sides);
  }
  std::ranges::sort(summaries);
  return summaries;
}

Function Sanitizer::kernel_with(std::string_view body, std::string_view declarations) {
  return load("#line 100\n" + std::string(declarations) + R"(
      kernel void test(device const int* x, device int* y, threadgroup int* sized,
                       uint i [[thread_position_in_grid]], uint t [[thread_index_in_threadgroup]],
                       uint group [[threadgroup_position_in_grid]]) {
#line 1
)" + std::string(body.substr(body.starts_with('\n') ? 1 : 0)) +
              "\n}")
      .function("test");
}

Dispatch Sanitizer::bindings() const {
  return Dispatch(Threads(kThreads), kThreads / 2)
      .buffer(0, x_)
      .buffer(1, y_)
      .threadgroup_memory(0, 64 * sizeof(int));
}

std::vector<Finding> Sanitizer::run(std::string_view body, std::string_view declarations) {
  y_ = array<int>(stream_, std::vector(kThreads, -1));
  kernel_with(body, declarations).dispatch(stream_, bindings());
  return stream_.take_findings();
}

Array Sanitizer::counting() const {
  std::vector<int> values(kThreads);
  std::iota(values.begin(), values.end(), 0);
  return array<int>(stream_, values);
}

}  // namespace ingot::test
