#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>

#include "support/platform.hpp"

int main(int argc, char** argv) {
  // Tests keep their kernels in the build tree and out of the user's cache, however they are run.
  const std::filesystem::path cache =
      ingot::detail::executable_path().parent_path().parent_path() / "tests" / "cache";
  setenv("INGOT_CACHE_DIR", cache.c_str(), 1);
  ::testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
