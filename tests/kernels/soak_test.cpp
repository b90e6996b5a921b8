#include <gtest/gtest.h>

#include "soak/workload.hpp"
#include "support/device_test.hpp"

namespace ingot {
namespace {

INGOT_DEVICE_SUITE(Soak);

TEST_P(Soak, ThreadsThatShareEverythingGetRightResultsAndReleaseTheirMemory) {
  const std::size_t active = device().memory_stats().active;
  const std::uint64_t comparisons =
      soak::run(device(), {.dispatches = 20'000}, [&](std::uint64_t) { device().clear_cache(); });
  EXPECT_GT(comparisons, 100);
  EXPECT_EQ(device().memory_stats().active, active);
}

}  // namespace
}  // namespace ingot
