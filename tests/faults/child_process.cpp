#include "faults/child_process.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

namespace ingot::test {
namespace {

[[noreturn]] void run_and_exit(const std::function<void()>& body) {
  constexpr unsigned kSecondsUntilHung = 120;
  alarm(kSecondsUntilHung);
  body();
  // GoogleTest prints nothing in a child.
  const auto& result = *::testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
  std::exit(0);
}

}  // namespace

void in_child_process(const std::function<void()>& body) {
  // The other style only forks, which neither threads nor CUDA survive.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(run_and_exit(body), ::testing::ExitedWithCode(0), ::testing::Eq(""));
}

}  // namespace ingot::test
