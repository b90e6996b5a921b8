#include "kernels/cache/response_cache.hpp"

#include <algorithm>
#include <cstdlib>

#include "ingot/version.hpp"
#include "kernels/cache/compiler_build.hpp"
#include "kernels/cache/include_search.hpp"
#include "support/digest.hpp"
#include "support/host_cpu.hpp"

namespace ingot::detail {
namespace {

using protocol::Action;

/// Remembers the last build at each path, so that a warm cache still answers once it is gone.
std::optional<std::string> current_or_last_build(const std::filesystem::path& compiler,
                                                 const DiskCache& cache) {
  const std::string key = digest_parts({"compiler", compiler.native()});
  std::optional<std::string> last = cache.load(key);
  const std::optional<std::string> identity = compiler_identity(compiler);
  if (!identity) return last;
  std::string build = digest(*identity);
  if (build != last) cache.store(key, build);
  return build;
}

bool depends_on_working_directory(const protocol::Request& request) {
  const protocol::Source& source = request.source;
  if (request.insight.has_lines || request.insight.is_debugged) return true;
  const bool reads_disk = request.action == Action::index || request.action == Action::preprocess;
  if (!reads_disk && source.includes.empty()) return false;
  const auto is_relative = [](const std::string& path) { return !path.starts_with('/'); };
  return is_relative(source.path) || std::ranges::any_of(source.include_directories, is_relative);
}

std::string key_of(protocol::Request request, const std::string& build) {
  if (!depends_on_working_directory(request)) request.source.working_directory.clear();
  const bool native = request.action == Action::compile && request.target.processor.empty();
  return digest_parts(
      {version(), build, native ? host_cpu_identity() : "", protocol::encode(request)});
}

}  // namespace

CachedResponse::CachedResponse(const std::filesystem::path& compiler,
                               const protocol::Request& request) {
  // Whoever asks for the IR needs the compiler to run.
  if (std::getenv("INGOT_DUMP_IR") != nullptr) return;
  std::optional<DiskCache> cache = DiskCache::open();
  if (!cache) return;
  const std::optional<std::string> build = current_or_last_build(compiler, *cache);
  if (!build) return;
  cache_ = std::move(cache);
  key_ = key_of(request, *build);
}

std::optional<protocol::Response> CachedResponse::load() const {
  const std::optional<std::string> entry = cache_ ? cache_->load(key_) : std::nullopt;
  if (!entry) return std::nullopt;
  protocol::Response response;
  try {
    response = protocol::decode_response(*entry);
  } catch (const std::exception&) {
    return std::nullopt;
  }
  if (!matches_disk(response)) return std::nullopt;
  return response;
}

void CachedResponse::store(const protocol::Response& response) const {
  if (cache_) cache_->store(key_, protocol::encode(response));
}

}  // namespace ingot::detail
