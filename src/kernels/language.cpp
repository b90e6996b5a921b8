#include "kernels/language.hpp"

#include <cstdlib>

#include "backends/metal/device.hpp"
#include "support/fail.hpp"

namespace ingot {

LanguageVersion language_version_from_name(std::string_view name) {
  if (name == "3.2") return LanguageVersion::metal_3_2;
  if (name == "4.0") return LanguageVersion::metal_4_0;
  detail::fail(ErrorKind::invalid_argument, "'{}' is not a language version: expected 3.2 or 4.0",
               name);
}

protocol::Language detail::choose_language(std::optional<LanguageVersion> wanted) {
  const char* setting = std::getenv("INGOT_LANGUAGE_VERSION");
  if (!wanted && setting != nullptr && *setting != '\0')
    wanted = language_version_from_name(setting);
  const bool is_older =
      wanted ? wanted == LanguageVersion::metal_3_2 : backend::metal::lacks_metal_4();
  return is_older ? protocol::Language::metal_3_2 : protocol::Language::metal_4_0;
}

}  // namespace ingot
