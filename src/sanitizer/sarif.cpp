#include <fmt/format.h>

#include <cctype>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "ingot/sanitizer.hpp"
#include "ingot/version.hpp"

namespace ingot {
namespace {

using Sarif = nlohmann::ordered_json;

std::string uri_of(const std::filesystem::path& file) {
  std::error_code ignored;
  const std::filesystem::path inside =
      file.lexically_relative(std::filesystem::current_path(ignored));
  const bool is_inside = file.is_absolute() && !inside.empty() && *inside.begin() != "..";
  std::string uri = file.is_absolute() && !is_inside ? "file://" : "";
  for (const unsigned char byte : (is_inside ? inside : file).lexically_normal().string()) {
    const bool is_plain =
        byte < 0x80 &&
        (std::isalnum(byte) != 0 || std::string_view("/-._~").find(byte) != std::string_view::npos);
    uri += is_plain ? std::string(1, byte) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

Sarif location_of(const SourceFrame& frame) {
  const Sarif region = {{"startLine", std::max(frame.line, 1U)},
                        {"startColumn", std::max(frame.column, 1U)}};
  return {{"physicalLocation",
           {{"artifactLocation", {{"uri", uri_of(frame.file)}}}, {"region", region}}}};
}

Sarif result_of(const Finding& finding) {
  Sarif locations = Sarif::array();
  if (!finding.access.stack.empty()) locations.push_back(location_of(finding.access.stack.front()));
  Sarif related = Sarif::array();
  if (finding.other && !finding.other->stack.empty())
    related.push_back(location_of(finding.other->stack.front()));
  // The report starts with the place and the severity, which have fields of their own.
  const std::string level = finding.is_warning() ? "warning" : "error";
  const std::string report = to_string(finding);
  return {
      {"ruleId", to_string(finding.kind)},
      {"level", level},
      {"message", {{"text", report.substr(report.find(": " + level + ": ") + level.size() + 4)}}},
      {"locations", std::move(locations)},
      {"relatedLocations", std::move(related)},
      {"occurrenceCount", finding.count}};
}

}  // namespace

std::string to_sarif(std::span<const Finding> findings) {
  Sarif rules = Sarif::array();
  Sarif results = Sarif::array();
  std::set<FindingKind> kinds;
  for (const Finding& finding : findings) {
    if (kinds.insert(finding.kind).second) rules.push_back({{"id", to_string(finding.kind)}});
    results.push_back(result_of(finding));
  }
  const Sarif driver = {{"name", "Ingot"}, {"version", version()}, {"rules", std::move(rules)}};
  const Sarif run = {{"tool", {{"driver", driver}}}, {"results", std::move(results)}};
  const Sarif log = {{"version", "2.1.0"}, {"runs", Sarif::array({run})}};
  return log.dump(2, ' ', false, Sarif::error_handler_t::replace) + '\n';
}

}  // namespace ingot
