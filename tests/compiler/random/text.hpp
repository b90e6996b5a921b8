// Helpers for writing MSL.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::test::random {

std::string comma_separated(const std::vector<std::string>& items);
/// Replaces each `$` in `pattern` with the next of `items`.
std::string substitute(std::string_view pattern, const std::vector<std::string>& items);
std::string indented(const std::string& lines);
std::set<std::string> identifiers_in(std::string_view code);

}  // namespace ingot::test::random
