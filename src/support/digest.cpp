#include "support/digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace ingot::detail {

std::string digest(std::string_view bytes) {
  XXH128_canonical_t canonical;
  static_assert(sizeof canonical.digest == kDigestBytes);
  XXH128_canonicalFromHash(&canonical, XXH3_128bits(bytes.data(), bytes.size()));
  return {reinterpret_cast<const char*>(canonical.digest), kDigestBytes};
}

std::string digest_parts(std::initializer_list<std::string_view> parts) {
  std::string digests;
  for (const std::string_view part : parts) digests += digest(part);
  return digest(digests);
}

}  // namespace ingot::detail
