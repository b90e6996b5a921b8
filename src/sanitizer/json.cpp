// Findings for programs. Fields may be added, and none changes its meaning.
#include <nlohmann/json.hpp>

#include "ingot/sanitizer.hpp"

namespace ingot {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const ThreadAccess& access) {
  Json stack = Json::array();
  for (const SourceFrame& frame : access.stack) {
    stack.push_back({{"function", frame.function},
                     {"file", frame.file},
                     {"line", frame.line},
                     {"column", frame.column},
                     {"text", frame.text}});
  }
  return {{"kind", to_string(access.kind)},
          {"offset", access.offset},
          {"size", access.size},
          {"alignment", access.alignment},
          {"thread", access.thread},
          {"threadgroup", access.threadgroup},
          {"thread_index", access.thread_index},
          {"stack", std::move(stack)},
          {"texel", access.texel ? Json(*access.texel) : Json()}};
}

Json json_of(const KernelVariable& variable) {
  return {{"name", variable.name},
          {"space", to_string(variable.space)},
          {"size", variable.size},
          {"index", variable.index ? Json(*variable.index) : Json()}};
}

Json json_of(const BadIndex& bad) {
  return {{"dimension", bad.dimension}, {"index", bad.index}, {"extent", bad.extent}};
}

}  // namespace

std::string to_json(std::span<const Finding> findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    list.push_back({{"kind", to_string(finding.kind)},
                    {"severity", finding.is_warning() ? "warning" : "error"},
                    {"kernel", finding.kernel},
                    {"variable", finding.variable ? json_of(*finding.variable) : Json()},
                    {"access", json_of(finding.access)},
                    {"other", finding.other ? json_of(*finding.other) : Json()},
                    {"count", finding.count},
                    {"bad_index", finding.bad_index ? json_of(*finding.bad_index) : Json()},
                    {"detail", finding.detail}});
  }
  // A quoted line is in whatever encoding its file has.
  return Json{{"findings", std::move(list)}}.dump(2, ' ', false, Json::error_handler_t::replace) +
         '\n';
}

}  // namespace ingot
