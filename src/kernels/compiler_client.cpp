#include "kernels/compiler_client.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <system_error>

#include "kernels/cache/response_cache.hpp"
#include "profiler/profiler.hpp"
#include "protocol/limits.hpp"
#include "support/fail.hpp"
#include "support/interrupt.hpp"
#include "support/process.hpp"

namespace ingot::detail {
namespace {

std::filesystem::path compiler_path() {
  const char* chosen = std::getenv("INGOT_COMPILER");
  if (chosen != nullptr && *chosen != '\0') return chosen;
  return library_directory().parent_path() / "libexec" / "ingot" / "ingot-compiler";
}

std::string trimmed(std::string_view text) {
  return std::string(text.substr(0, text.find_last_not_of('\n') + 1));
}

ErrorKind error_kind(protocol::Status status) {
  switch (status) {
    case protocol::Status::invalid_source: return ErrorKind::compile_error;
    case protocol::Status::missing_constant: return ErrorKind::missing_constant;
    case protocol::Status::limit_exceeded: return ErrorKind::limit_exceeded;
    case protocol::Status::invalid_option: return ErrorKind::invalid_argument;
    default: return ErrorKind::internal;
  }
}

/// The compiler enforces these two on itself.
void check_limit_settings() {
  for (const auto& limit : {protocol::kCompileSeconds, protocol::kCompileMebibytes}) {
    if (limit.value()) continue;
    fail(ErrorKind::invalid_argument, "{} is '{}', but must be a whole number", limit.variable,
         std::getenv(limit.variable));
  }
}

std::vector<std::string> disabled_passes() {
  const char* setting = std::getenv("INGOT_DISABLE_PASSES");
  std::istringstream list(setting == nullptr ? "" : setting);
  std::vector<std::string> names;
  for (std::string name; std::getline(list, name, ',');) names.push_back(name);
  return names;
}

void check_size(const protocol::Source& source) {
  if (source.text.size() <= protocol::kMaxSourceBytes) return;
  fail(ErrorKind::limit_exceeded, "{} is above the limit of {} MiB for a source", source.path,
       protocol::kMaxSourceBytes >> 20);
}

ProcessResult run(const std::filesystem::path& compiler, const protocol::Request& request) {
  // A compiler that is stopped or blocked uses no processor time, so its own limit never ends it.
  constexpr std::int64_t kWaitsPerLimit = 5;
  const std::chrono::seconds patience(kWaitsPerLimit *
                                      protocol::kCompileSeconds.value().value_or(0));
  try {
    return run_process(compiler, protocol::encode(request), patience);
  } catch (const std::system_error& error) {
    fail(ErrorKind::compiler_failure,
         "cannot run the compiler at {}: {}. Reinstall Ingot, or set INGOT_COMPILER to its path",
         compiler.string(), error.code().message());
  }
}

protocol::Response decode(const std::filesystem::path& compiler, std::string_view output) {
  try {
    return protocol::decode_response(output);
  } catch (const std::exception& error) {
    fail(ErrorKind::compiler_failure, "the compiler at {} gave no valid answer ({})",
         compiler.string(), error.what());
  }
}

protocol::Response ask(const std::filesystem::path& compiler, const protocol::Request& request) {
  const ProcessResult result = run(compiler, request);
  if (!result.failure.empty()) {
    // A terminal's Ctrl-C reaches the compiler too.
    check_interrupt();
    fail(ErrorKind::compiler_failure, "the compiler {} while working on {}{}", result.failure,
         request.source.path, trimmed("\n" + result.errors));
  }
  // Diagnostics come in the response, so this is only what the user asked the compiler to print.
  std::fputs(result.errors.c_str(), stderr);

  protocol::Response response = decode(compiler, result.output);
  if (response.status != protocol::Status::ok) {
    throw Error(error_kind(response.status), trimmed(response.diagnostics));
  }
  return response;
}

}  // namespace

protocol::Response run_compiler(protocol::Request request) {
  if (request.action == protocol::Action::compile) {
    request.target.disabled_passes = disabled_passes();
  }
  check_limit_settings();
  check_size(request.source);
  const std::filesystem::path compiler = compiler_path();
  const CachedResponse cached(compiler, request);
  if (std::optional<protocol::Response> response = cached.load()) return std::move(*response);
  const auto start = profiler::Clock::now();
  protocol::Response response = ask(compiler, request);
  profiler::note_compilation(request.kernel.empty() ? request.source.path : request.kernel, start);
  cached.store(response);
  return response;
}

}  // namespace ingot::detail
