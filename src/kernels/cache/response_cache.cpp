#include "kernels/cache/response_cache.hpp"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "ingot/version.hpp"
#include "kernels/cache/include_search.hpp"
#include "support/digest.hpp"
#include "support/host_cpu.hpp"

namespace ingot::detail {
namespace {

using protocol::Action;

/// Remembers the last build at each path, so that a warm cache still answers once it is gone.
std::optional<CompilerBuild> current_or_last_build(const std::filesystem::path& compiler,
                                                   const DiskCache& cache) {
  const std::string key = digest_parts({"compiler", compiler.native()});
  const std::optional<std::string> last = cache.load(key);
  if (std::optional<CompilerBuild> build = inspect_compiler(compiler)) {
    std::string record = digest(build->identity);
    build->identity = record;
    for (const std::string& name : build->standard_headers) record += name + '\n';
    if (record != last) cache.store(key, record);
    return build;
  }
  if (!last) return std::nullopt;
  CompilerBuild build{last->substr(0, kDigestBytes), {}};
  std::istringstream names(last->substr(kDigestBytes));
  for (std::string name; std::getline(names, name);) build.standard_headers.push_back(name);
  return build;
}

bool depends_on_working_directory(const protocol::Request& request) {
  const protocol::Source& source = request.source;
  if (request.action != Action::index && source.includes.empty()) return false;
  const auto is_relative = [](const std::string& path) { return !path.starts_with('/'); };
  return is_relative(source.path) || std::ranges::any_of(source.include_directories, is_relative);
}

std::string key_of(protocol::Request request, const CompilerBuild& build) {
  if (!depends_on_working_directory(request)) request.source.working_directory.clear();
  const bool native = request.action == Action::compile && request.target.processor.empty();
  return digest_parts(
      {version(), build.identity, native ? host_cpu_identity() : "", protocol::encode(request)});
}

}  // namespace

CachedResponse::CachedResponse(const std::filesystem::path& compiler,
                               const protocol::Request& request)
    : request_(request) {
  // Whoever asks for the IR needs the compiler to run.
  if (std::getenv("INGOT_DUMP_IR") != nullptr) return;
  std::optional<DiskCache> cache = DiskCache::open();
  if (!cache) return;
  std::optional<CompilerBuild> build = current_or_last_build(compiler, *cache);
  if (!build) return;
  cache_ = std::move(cache);
  build_ = std::move(*build);
  key_ = key_of(request, build_);
}

std::optional<std::string> CachedResponse::disk_state(const protocol::Response& response) const {
  if (request_.action != Action::index) return digest("");
  if (!are_unchanged(response.includes)) return std::nullopt;
  return include_search_state(request_.source, response.includes, build_.standard_headers);
}

std::optional<protocol::Response> CachedResponse::load() const {
  const std::optional<std::string> entry = cache_ ? cache_->load(key_) : std::nullopt;
  if (!entry) return std::nullopt;
  protocol::Response response;
  try {
    response = protocol::decode_response(std::string_view(*entry).substr(kDigestBytes));
  } catch (const std::exception&) {
    return std::nullopt;
  }
  if (disk_state(response) != entry->substr(0, kDigestBytes)) return std::nullopt;
  return response;
}

void CachedResponse::store(const protocol::Response& response) const {
  if (!cache_) return;
  if (const std::optional<std::string> state = disk_state(response)) {
    cache_->store(key_, *state + protocol::encode(response));
  }
}

}  // namespace ingot::detail
