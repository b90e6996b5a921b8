#pragma once

#include <string>
#include <vector>

namespace ingot::test::random {

/// The types, constants and functions at a kernel's program scope. Only those that it uses are
/// printed, so they vanish as the reducer drops statements.
class Definitions {
 public:
  /// Starts with the fixed helpers that any statement may use.
  Definitions();

  /// `text` defines `names`, and may use what was added before.
  void add(std::vector<std::string> names, std::string text);
  /// The definitions that `code` uses, directly or through others.
  [[nodiscard]] std::string needed_by(const std::string& code) const;

 private:
  struct Definition {
    std::vector<std::string> names;
    std::string text;
  };

  std::vector<Definition> definitions_;
};

}  // namespace ingot::test::random
