// The verbs that launch nothing.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <future>
#include <string_view>

#include "cli/commands.hpp"
#include "cli/last_words.hpp"
#include "cli/progress.hpp"

namespace ingot::cli {
namespace {

using namespace std::chrono_literals;

void print_diagnostics(std::string_view text) {
  if (!text.empty()) fmt::print(stderr, "{}{}", text, text.ends_with('\n') ? "" : "\n");
}

std::string attribute_of(const ArgumentInfo& argument) {
  if (argument.kind == ArgumentKind::builtin) return argument.builtin;
  std::string_view name = "buffer";
  if (argument.kind == ArgumentKind::threadgroup) name = "threadgroup";
  if (argument.kind == ArgumentKind::texture) name = "texture";
  if (argument.kind == ArgumentKind::sampler) name = "sampler";
  return fmt::format("{}({})", name, argument.index ? std::to_string(*argument.index) : "?");
}

std::pair<std::string, std::string> row_of(const ConstantInfo& constant) {
  return {fmt::format("function_constant({})", constant.index),
          fmt::format("{} {}", to_string(constant.type), constant.name)};
}

void print_section(std::string_view title,
                   const std::vector<std::pair<std::string, std::string>>& rows) {
  std::size_t width = 0;
  for (const auto& [attribute, declaration] : rows) width = std::max(width, attribute.size());
  fmt::print("{}\n", title);
  for (const auto& [attribute, declaration] : rows) {
    fmt::print("  {:{}}  {}\n", attribute, width, declaration);
  }
}

void print_kernel(const KernelInfo& kernel) {
  std::vector<std::pair<std::string, std::string>> rows;
  rows.reserve(kernel.arguments.size() + kernel.constants.size());
  for (const ArgumentInfo& argument : kernel.arguments) {
    rows.emplace_back(attribute_of(argument), fmt::format("{} {}{}", argument.type, argument.name,
                                                          argument.optional ? " (optional)" : ""));
  }
  for (const ConstantInfo& constant : kernel.constants) rows.push_back(row_of(constant));
  print_section("kernel " + kernel.name, rows);
}

}  // namespace

void report(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  // Editors look for diagnostics that start with the file and line.
  const bool is_diagnostic = error != nullptr && error->kind() == ErrorKind::compile_error;
  const bool is_exhaustion = dynamic_cast<const std::bad_alloc*>(&failure) != nullptr;
  const char* text = is_exhaustion ? "the host is out of memory" : failure.what();
  // This must not throw, even if standard error is full or closed.
  std::fprintf(stderr, "%s%s%s", is_diagnostic ? "" : "ingot: error: ", text,
               std::string_view(text).ends_with('\n') ? "" : "\n");
  if (error != nullptr) print_last_words_for(*error);
}

int print_devices() {
  for (const DeviceStatus& device : list_devices()) {
    std::string text = device.description;
    if (!device.available) {
      text += fmt::format("{}unavailable: {}", text.empty() ? "" : ", ", device.reason);
    }
    fmt::print("{:6} {}\n", device.name, text);
  }
  return kSuccess;
}

int check_files(const std::vector<std::string>& sources, const LibraryOptions& options) {
  int status = kSuccess;
  // Scripts take any output of a check for a finding, so they get progress only when it is slow.
  Progress progress(/*log_delay=*/20s);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const auto start = std::chrono::steady_clock::now();
    std::future<std::string> check = std::async(std::launch::async, [&] {
      return std::string(Library::from_file(sources[i], options).check());
    });
    do {
      progress.update(fmt::format("checking {} ({} of {}, {} s)", sources[i], i + 1, sources.size(),
                                  (std::chrono::steady_clock::now() - start) / 1s));
    } while (check.wait_for(100ms) != std::future_status::ready);
    try {
      const std::string warnings = check.get();
      if (!warnings.empty()) progress.end_line();
      print_diagnostics(warnings);
    } catch (const Error& error) {
      progress.end_line();
      report(error);
      status = kFailure;
    }
  }
  return status;
}

int print_kernels(const std::filesystem::path& source, const LibraryOptions& options) {
  const Library library = Library::from_file(source, options);
  for (const KernelInfo& kernel : library.kernels()) print_kernel(kernel);

  std::vector<std::pair<std::string, std::string>> rows;
  for (const ConstantInfo& constant : library.constants()) rows.push_back(row_of(constant));
  if (!rows.empty()) print_section("constants", rows);
  return kSuccess;
}

}  // namespace ingot::cli
