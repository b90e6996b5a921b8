#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace ingot::detail {

/// Bytes by digest, shared between one user's processes without locks. An entry appears whole or
/// not at all and carries a checksum, and whatever goes wrong with the disk is only a miss.
class DiskCache {
 public:
  /// The cache that the environment names, unless it is turned off or cannot be made private.
  static std::optional<DiskCache> open();

  [[nodiscard]] std::optional<std::string> load(std::string_view key) const;
  /// Drops the least recently used entries to make room.
  void store(std::string_view key, std::string_view value) const;

 private:
  DiskCache(std::filesystem::path directory, std::uint64_t limit_bytes);

  [[nodiscard]] std::filesystem::path path_of(std::string_view key) const;

  std::filesystem::path directory_;
  std::uint64_t shard_bytes_;
};

}  // namespace ingot::detail
