#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace bench {

/// Gives Ingot an empty cache, and the measurement a place for files, until the end of its scope.
class ColdCache {
 public:
  ColdCache() {
    std::string name = std::filesystem::temp_directory_path() / "ingot-bench-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
    path_ = name;
    if (const char* previous = std::getenv(kVariable)) previous_ = previous;
    setenv(kVariable, name.c_str(), 1);
  }
  ColdCache(const ColdCache&) = delete;
  ColdCache& operator=(const ColdCache&) = delete;
  ~ColdCache() {
    setenv(kVariable, previous_.c_str(), 1);
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] std::string write(const char* name, std::string_view contents) const {
    std::ofstream(path_ / name, std::ios::binary) << contents;
    return path_ / name;
  }

 private:
  static constexpr const char* kVariable = "INGOT_CACHE_DIR";

  std::filesystem::path path_;
  std::string previous_;
};

}  // namespace bench
