#include "compiler/frontend/diagnostics.hpp"

#include <array>
#include <string_view>

namespace ingot::compiler {

void report_error(clang::DiagnosticsEngine& diagnostics, clang::SourceLocation location,
                  const llvm::Twine& message) {
  const unsigned id = diagnostics.getCustomDiagID(clang::DiagnosticsEngine::Error, "%0");
  diagnostics.Report(location, id) << message.str();
}

void report_warning(clang::DiagnosticsEngine& diagnostics, clang::SourceLocation location,
                    const llvm::Twine& message) {
  const unsigned id = diagnostics.getCustomDiagID(clang::DiagnosticsEngine::Warning, "%0");
  diagnostics.Report(location, id) << message.str();
}

std::string in_metal_terms(std::string text) {
  static constexpr std::array kWords = std::to_array<std::array<std::string_view, 2>>({
      {"const __constant", "constant"},
      {"__constant const", "constant"},
      {"__constant", "constant"},
      {"__global", "device"},
      {"__local", "threadgroup"},
      {"_Float16", "half"},
      {"__bf16", "bfloat"},
      {"__attribute__((address_space(201)))", "threadgroup_imageblock"},
      {"__attribute__((address_space(202)))", "object_data"},
      {"__attribute__((address_space(203)))", "ray_data"},
      {"__ingot::", ""},
  });
  for (const auto& [clang_word, metal_word] : kWords) {
    for (auto at = text.find(clang_word); at != std::string::npos; at = text.find(clang_word, at)) {
      text.replace(at, clang_word.size(), metal_word);
    }
  }
  return text;
}

}  // namespace ingot::compiler
