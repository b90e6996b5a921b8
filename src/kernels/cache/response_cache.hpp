#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "kernels/cache/compiler_build.hpp"
#include "kernels/cache/disk_cache.hpp"
#include "protocol/messages.hpp"

namespace ingot::detail {

/// Where one compiler's answer to one request is kept on disk. The request must outlive it.
class CachedResponse {
 public:
  CachedResponse(const std::filesystem::path& compiler, const protocol::Request& request);

  [[nodiscard]] std::optional<protocol::Response> load() const;
  void store(const protocol::Response& response) const;

 private:
  [[nodiscard]] std::optional<std::string> disk_state(const protocol::Response& response) const;

  const protocol::Request& request_;
  std::optional<DiskCache> cache_;
  CompilerBuild build_;
  std::string key_;
};

}  // namespace ingot::detail
