#include "kernels/cache/disk_cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <tuple>
#include <utility>
#include <vector>

#include "support/digest.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/platform.hpp"

namespace ingot::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t kDefaultLimitMebibytes = 512;
/// One for each first hexadecimal digit, with an equal share of the limit, so that making room
/// lists only a part of the cache.
constexpr std::uint64_t kShards = 16;
constexpr std::uint64_t kDiskBlockBytes = 4096;
/// A shard's file with a byte for each block that was stored there. Appending to it needs no lock.
constexpr std::string_view kTallyName = "tally";

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

fs::path chosen_root() {
  if (const fs::path chosen = environment("INGOT_CACHE_DIR"); !chosen.empty()) return chosen;
  if (const fs::path base = environment("XDG_CACHE_HOME"); base.is_absolute())
    return base / "ingot";
  if (const fs::path home = environment("HOME"); home.is_absolute()) return home / ".cache/ingot";
  return {};
}

std::uint64_t chosen_limit_bytes() {
  const std::string_view text = environment("INGOT_CACHE_MIB");
  std::uint32_t mebibytes = kDefaultLimitMebibytes;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), mebibytes);
  if (!text.empty() && (error != std::errc() || end != text.data() + text.size())) {
    fail(ErrorKind::invalid_argument,
         "INGOT_CACHE_MIB is '{}', but must be a whole number of mebibytes", text);
  }
  return std::uint64_t{mebibytes} << 20;
}

void create_private_directories(const fs::path& path) {
  std::error_code ignored;
  if (!path.has_relative_path() || fs::exists(path, ignored)) return;
  create_private_directories(path.parent_path());
  mkdir(path.c_str(), S_IRWXU);
}

/// Entries hold machine code and copies of headers, so nobody else may write or read them.
bool make_private(const fs::path& directory) {
  create_private_directories(directory);
  struct stat status{};
  if (lstat(directory.c_str(), &status) != 0) return false;
  if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid()) return false;
  return (status.st_mode & (S_IRWXG | S_IRWXO)) == 0 ||
         chmod(directory.c_str(), status.st_mode & S_IRWXU) == 0;
}

/// Null unless only this user can have written it. Others may have had access to the directory
/// before it was made private, and whoever can write the root may have swapped it since.
File open_entry(const fs::path& path) {
  if (!make_private(path.parent_path())) return nullptr;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (descriptor < 0) return nullptr;
  struct stat status{};
  const bool trusted = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
                       status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  File file(trusted ? fdopen(descriptor, "rb") : nullptr);
  if (!file) close(descriptor);
  return file;
}

std::uint64_t bytes_on_disk(std::uint64_t size) {
  return (size / kDiskBlockBytes + 1) * kDiskBlockBytes;
}

/// Returns the bytes that remain. What a killed writer left behind is never used, so it ages out
/// like any entry.
std::uint64_t trim(const fs::path& shard, std::uint64_t limit_bytes) {
  std::vector<std::tuple<std::time_t, long, std::uint64_t, fs::path>> oldest_first;
  std::uint64_t total = 0;
  std::error_code error;
  for (fs::directory_iterator file(shard, error), end; file != end; file.increment(error)) {
    struct stat status{};
    if (file->path().filename() == kTallyName || lstat(file->path().c_str(), &status) != 0)
      continue;
    const std::uint64_t bytes = bytes_on_disk(status.st_size);
    const std::timespec modified = modification_time(status);
    oldest_first.emplace_back(modified.tv_sec, modified.tv_nsec, bytes, file->path());
    total += bytes;
  }
  if (total <= limit_bytes) return total;
  std::ranges::sort(oldest_first);
  for (const auto& [seconds, nanoseconds, bytes, path] : oldest_first) {
    // The room to spare saves the next stores from listing the shard again.
    if (total <= limit_bytes - limit_bytes / 8 || total == bytes) break;
    fs::remove(path, error);
    total -= bytes;
  }
  return total;
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written <= 0) return false;
    bytes.remove_prefix(written);
  }
  return true;
}

/// Returns the tally in bytes after adding to it, or nothing if it is not known. `flags` may start
/// a new one.
std::optional<std::uint64_t> add_to_tally(const fs::path& shard, std::uint64_t bytes, int flags) {
  const fs::path path = shard / kTallyName;
  const int descriptor =
      open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | flags,
           S_IRUSR | S_IWUSR);
  if (descriptor < 0) return std::nullopt;
  const bool written = write_all(descriptor, std::string(bytes / kDiskBlockBytes, '.'));
  const off_t blocks = lseek(descriptor, 0, SEEK_END);
  close(descriptor);
  if (written && blocks >= 0) return blocks * kDiskBlockBytes;
  unlink(path.c_str());
  return std::nullopt;
}

}  // namespace

DiskCache::DiskCache(fs::path directory, std::uint64_t limit_bytes)
    : directory_(std::move(directory)), shard_bytes_(limit_bytes / kShards) {}

std::optional<DiskCache> DiskCache::open() {
  const fs::path root = chosen_root();
  const std::uint64_t limit_bytes = chosen_limit_bytes();
  if (root.empty() || limit_bytes == 0) return std::nullopt;
  // The root may be shared with other users, or hold files that are not ours to evict.
  fs::path directory = root / fmt::format("kernels-{}", geteuid());
  if (!make_private(directory)) return std::nullopt;
  return DiskCache(std::move(directory), limit_bytes);
}

fs::path DiskCache::path_of(std::string_view key) const {
  std::string name;
  for (const char byte : key) name += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return directory_ / name.substr(0, 1) / name;
}

std::optional<std::string> DiskCache::load(std::string_view key) const {
  const File file = open_entry(path_of(key));
  if (!file) return std::nullopt;
  const std::optional<std::string> entry = read_to_end(file.get());
  if (!entry || entry->size() < kDigestBytes) return std::nullopt;
  std::string value = entry->substr(kDigestBytes);
  if (!entry->starts_with(digest_parts({key, value}))) return std::nullopt;
  futimens(fileno(file.get()), nullptr);
  return value;
}

void DiskCache::store(std::string_view key, std::string_view value) const {
  const std::uint64_t bytes = bytes_on_disk(kDigestBytes + value.size());
  if (bytes > shard_bytes_) return;
  const fs::path path = path_of(key);
  const fs::path shard = path.parent_path();
  if (!make_private(shard)) return;
  // This comes first, so that it counts what a killed writer leaves.
  const std::optional<std::uint64_t> tally = add_to_tally(shard, bytes, 0);

  std::string temporary = path.string() + ".XXXXXX";
  const std::string checksum = digest_parts({key, value});
  const int descriptor = mkostemp(temporary.data(), O_CLOEXEC);
  if (descriptor < 0) return;
  // Nothing is synced: the checksum exposes an entry that a power cut left incomplete.
  const bool written = write_all(descriptor, checksum) && write_all(descriptor, value);
  if (close(descriptor) != 0 || !written || std::rename(temporary.c_str(), path.c_str()) != 0) {
    unlink(temporary.c_str());
  }
  if (tally && *tally <= shard_bytes_) return;
  // Without a tally, a store that another process makes during the count also counts afresh.
  unlink((shard / kTallyName).c_str());
  add_to_tally(shard, trim(shard, shard_bytes_), O_CREAT | O_EXCL);
}

}  // namespace ingot::detail
