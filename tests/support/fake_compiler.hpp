#pragma once

#include <cstdlib>
#include <optional>
#include <string>

#include "support/temporary_directory.hpp"

namespace ingot::test {

/// Puts a shell script, or nothing, in the compiler's place.
class FakeCompiler {
 public:
  explicit FakeCompiler(const std::optional<std::string>& script) {
    const std::filesystem::path path = directory_.path() / "fake-compiler";
    if (script) {
      directory_.write(path, "#!/bin/sh\n" + *script);
      std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    }
    if (const char* previous = std::getenv(kVariable)) previous_ = previous;
    setenv(kVariable, path.c_str(), 1);
  }
  FakeCompiler(const FakeCompiler&) = delete;
  FakeCompiler& operator=(const FakeCompiler&) = delete;
  ~FakeCompiler() { setenv(kVariable, previous_.c_str(), 1); }

 private:
  static constexpr const char* kVariable = "INGOT_COMPILER";

  TemporaryDirectory directory_;
  std::string previous_;
};

}  // namespace ingot::test
