#include "kernels/precompiled/file_format.hpp"

#include <bit>
#include <cstdint>
#include <cstring>

#include "ingot/version.hpp"
#include "kernels/precompiled/validation.hpp"
#include "support/digest.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
namespace {

constexpr std::string_view kMagic = "\x89INGOT\r\n";
constexpr std::uint64_t kFormatVersion = 2;

struct Header {
  char magic[kMagic.size()];
  std::uint64_t version;
  std::uint64_t payload_bytes;
  char payload_digest[kDigestBytes];
};
static_assert(sizeof(Header) == 40 && std::endian::native == std::endian::little);

void check_size(std::string_view name, std::size_t bytes) {
  if (bytes <= kMaxPrecompiledBytes) return;
  fail(ErrorKind::limit_exceeded, "{} is above the limit of {} MiB for a precompiled library", name,
       kMaxPrecompiledBytes >> 20);
}

}  // namespace

bool starts_like_precompiled(std::string_view bytes) {
  return bytes.starts_with(kMagic.substr(0, kSignatureBytes));
}

std::string pack_archive(const protocol::Archive& archive) {
  const std::string payload = protocol::encode(archive);
  check_size("the code of " + archive.source.path, sizeof(Header) + payload.size());
  Header header{{}, kFormatVersion, payload.size(), {}};
  kMagic.copy(header.magic, sizeof header.magic);
  digest(payload).copy(header.payload_digest, sizeof header.payload_digest);
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + payload;
}

protocol::Archive unpack_archive(std::string_view name, std::string_view bytes) {
  check_size(name, bytes.size());
  if (!kMagic.starts_with(bytes.substr(0, kMagic.size()))) {
    fail(ErrorKind::invalid_library, "{} is not a precompiled library, or is damaged", name);
  }
  Header header{};
  if (bytes.size() < sizeof header) {
    fail(ErrorKind::invalid_library, "{} is truncated: it has only {} bytes", name, bytes.size());
  }
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.version > kFormatVersion) {
    fail(ErrorKind::unsupported_version,
         "{} has format {}, but Ingot {} reads only up to format {}. Upgrade Ingot, or compile the "
         "library again",
         name, header.version, version(), kFormatVersion);
  }
  const std::string_view payload = bytes.substr(sizeof header);
  if (payload.size() < header.payload_bytes) {
    fail(ErrorKind::invalid_library, "{} is truncated: {} bytes are missing", name,
         header.payload_bytes - payload.size());
  }
  if (header.version == 0 || payload.size() != header.payload_bytes ||
      digest(payload) != std::string_view(header.payload_digest, kDigestBytes)) {
    fail(ErrorKind::invalid_library, "{} is damaged: its checksum does not match", name);
  }
  try {
    protocol::Archive archive = protocol::decode_archive(payload);
    validate(archive);
    return archive;
  } catch (const std::exception& error) {
    fail(ErrorKind::invalid_library, "{} is damaged: {}", name, error.what());
  }
}

}  // namespace ingot::detail
