#include "sdk/metal/container.hpp"

#include <cstdint>
#include <cstring>

#include "support/fail.hpp"

namespace ingot::sdk {
namespace {

using detail::fail;

/// After it come little-endian 64-bit words: the version, the count, and before each unit its size.
constexpr std::string_view kContainerMagic = "\x89INGML\r\n";
constexpr std::uint64_t kContainerVersion = 1;

void append_word(std::string& bytes, std::uint64_t word) {
  bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
}

}  // namespace

std::string pack_units(const std::vector<std::string_view>& units) {
  std::string bytes(kContainerMagic);
  append_word(bytes, kContainerVersion);
  append_word(bytes, units.size());
  for (const std::string_view unit : units) {
    append_word(bytes, unit.size());
    bytes += unit;
  }
  return bytes;
}

std::vector<std::string_view> unpack_units(std::string_view name, std::string_view bytes) {
  if (bytes.starts_with("MTLB") || bytes.starts_with("\xde\xc0\x17\x0b")) {
    fail(ErrorKind::invalid_library,
         "{} holds Apple's binary code, which is not supported: build it from its source with the "
         "xcrun of Ingot's SDK",
         name);
  }
  if (!kContainerMagic.starts_with(bytes.substr(0, kContainerMagic.size()))) {
    fail(ErrorKind::invalid_library, "{} is not a Metal library, or is damaged", name);
  }
  const auto take = [&](std::uint64_t size) {
    if (size > bytes.size()) fail(ErrorKind::invalid_library, "{} is truncated", name);
    const std::string_view taken = bytes.substr(0, size);
    bytes.remove_prefix(size);
    return taken;
  };
  const auto take_word = [&] {
    std::uint64_t word = 0;
    take(sizeof word).copy(reinterpret_cast<char*>(&word), sizeof word);
    return word;
  };
  take(kContainerMagic.size());
  if (const std::uint64_t version = take_word(); version != kContainerVersion) {
    fail(ErrorKind::unsupported_version,
         "{} has format {}, but this Ingot reads only format {}. Upgrade Ingot, or build it again",
         name, version, kContainerVersion);
  }
  std::vector<std::string_view> units;
  for (std::uint64_t left = take_word(); left != 0; --left) units.push_back(take(take_word()));
  if (!bytes.empty()) fail(ErrorKind::invalid_library, "{} is damaged: it goes on too long", name);
  return units;
}

}  // namespace ingot::sdk
