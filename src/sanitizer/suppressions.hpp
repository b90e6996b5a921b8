#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/sanitizer.hpp"

namespace ingot::sanitizer {

/// Findings to leave out. Each line of the text is `KIND:PATTERN`, a comment or empty.
class Suppressions {
 public:
  static constexpr std::size_t kMaxBytes = std::size_t{1} << 20;

  Suppressions() = default;
  /// Throws `invalid_argument`, with `origin` and the line, or `limit_exceeded`.
  Suppressions(std::string_view text, std::string_view origin);
  /// Also throws `io`. An empty path gives none.
  static Suppressions from_file(const std::string& path);

  [[nodiscard]] bool cover(const Finding& finding) const;

 private:
  struct Rule {
    std::optional<FindingKind> kind;
    std::string pattern;
  };

  std::vector<Rule> rules_;
};

}  // namespace ingot::sanitizer
