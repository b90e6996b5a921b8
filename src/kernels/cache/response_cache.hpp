#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "kernels/cache/disk_cache.hpp"
#include "protocol/messages.hpp"

namespace ingot::detail {

/// Where one compiler's answer to one request is kept on disk.
class CachedResponse {
 public:
  CachedResponse(const std::filesystem::path& compiler, const protocol::Request& request);

  [[nodiscard]] std::optional<protocol::Response> load() const;
  void store(const protocol::Response& response) const;

 private:
  std::optional<DiskCache> cache_;
  std::string key_;
};

}  // namespace ingot::detail
