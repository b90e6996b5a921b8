#include "ingot/library.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "kernels/compiler_client.hpp"
#include "kernels/language.hpp"
#include "kernels/library_state.hpp"
#include "kernels/precompiled/file_format.hpp"
#include "protocol/limits.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"
#include "support/input_file.hpp"
#include "support/near_names.hpp"

namespace ingot {
namespace {

using detail::fail;

protocol::MathMode to_protocol(MathMode mode) {
  switch (mode) {
    case MathMode::fast: return protocol::MathMode::fast;
    case MathMode::relaxed: return protocol::MathMode::relaxed;
    case MathMode::safe: return protocol::MathMode::safe;
  }
  fail(ErrorKind::invalid_argument, "{} is not the code of a math mode", static_cast<int>(mode));
}

/// Clang would answer these with a page of errors about stray characters.
void check_is_text(const std::string& name, std::string_view text) {
  if (text.find('\0') == std::string_view::npos) return;
  if (text.starts_with("MTLB") || name.ends_with(".metallib")) {
    fail(ErrorKind::invalid_kernel,
         "{} is a binary .metallib file, which is not supported: load its source", name);
  }
  fail(ErrorKind::invalid_kernel,
       "{} holds zero bytes, so it is UTF-16 or not text: save the source as UTF-8", name);
}

protocol::Source make_source(const std::string& name, std::string text,
                             const LibraryOptions& options) {
  if (name.empty()) fail(ErrorKind::invalid_kernel, "a library's name must not be empty");
  if (text.empty()) fail(ErrorKind::invalid_kernel, "the source of {} is empty", name);
  check_is_text(name, text);

  protocol::Source source;
  source.path = name;
  source.text = std::move(text);
  // If the working directory has been removed, only relative includes need fail.
  std::error_code error;
  const std::filesystem::path working_directory = std::filesystem::current_path(error);
  source.working_directory = error ? "/" : working_directory.string();
  for (const std::filesystem::path& directory : options.include_directories) {
    source.include_directories.push_back(directory.string());
  }
  source.defines = options.defines;
  source.math = to_protocol(options.math);
  source.strict = options.strict;
  source.language = detail::choose_language(options.language);
  return source;
}

std::shared_ptr<detail::LibraryState> load(const std::string& name, std::string text,
                                           const LibraryOptions& options) {
  return std::make_shared<detail::LibraryState>(
      detail::TranslationUnit(make_source(name, std::move(text), options)));
}

std::shared_ptr<detail::LibraryState> load_precompiled(std::string_view name,
                                                       std::string_view bytes) {
  return std::make_shared<detail::LibraryState>(
      detail::TranslationUnit(detail::unpack_archive(name, bytes)));
}

std::string hint_for(std::string_view name, const std::vector<std::string>& kernels) {
  constexpr std::size_t kMostNames = 5;
  if (kernels.empty()) return "it has no kernels at all";
  if (const auto near = detail::near_names(name, kernels, kMostNames); !near.empty()) {
    return fmt::format("did you mean '{}'?", fmt::join(near, "' or '"));
  }
  const std::span shown(kernels.data(), std::min(kernels.size(), kMostNames));
  const std::size_t hidden = kernels.size() - shown.size();
  return fmt::format("it has '{}'{}", fmt::join(shown, "', '"),
                     hidden == 0 ? "" : fmt::format(" and {} more", hidden));
}

}  // namespace

Library Library::from_source(std::string_view text, const LibraryOptions& options) {
  return Library(load(options.name, std::string(text), options));
}

Library Library::from_file(const std::filesystem::path& path, const LibraryOptions& options) {
  detail::InputFile file(path);
  const std::string start = file.read(detail::kSignatureBytes);
  if (path.extension() != ".ingotlib" && !detail::starts_like_precompiled(start)) {
    return Library(
        load(path.string(), file.read_all(protocol::kMaxSourceBytes, "a source", start), options));
  }
  Library library(load_precompiled(
      path.string(), file.read_all(detail::kMaxPrecompiledBytes, "a precompiled library", start)));
  const protocol::Source& source = library.state_->unit().source();
  if ((!options.defines.empty() && options.defines != source.defines) ||
      (options.math != LibraryOptions().math && to_protocol(options.math) != source.math) ||
      (options.language && detail::choose_language(options.language) != source.language)) {
    fail(ErrorKind::invalid_argument,
         "{} was precompiled with other defines or another math mode or language version, which "
         "cannot change now",
         path.string());
  }
  return library;
}

Library Library::from_files(List<std::filesystem::path> paths, const LibraryOptions& options) {
  namespace fs = std::filesystem;
  if (paths.empty()) fail(ErrorKind::invalid_kernel, "a library needs at least one file");
  if (paths.size() == 1) return from_file(paths[0], options);
  // Including them gives each its own name in diagnostics, and its own folder for its includes.
  std::string text;
  fs::path home;
  for (const fs::path& path : paths) {
    check_is_text(path.string(),
                  detail::InputFile(path).read_all(protocol::kMaxSourceBytes, "a source"));
    std::error_code error;
    const fs::path folder = fs::canonical(path.has_parent_path() ? path.parent_path() : ".", error);
    if (error) fail(ErrorKind::io, "cannot find {}: {}", path.string(), error.message());
    if (home.empty()) home = folder;
    const std::string relative = (folder / path.filename()).lexically_relative(home).string();
    if (relative.find_first_of("\"\\\n\r") != std::string::npos) {
      fail(ErrorKind::invalid_argument,
           "{} cannot be one of several files, since its name has a quote, a backslash or a line "
           "break",
           path.string());
    }
    text += fmt::format("#include \"{}\"\n", relative);
  }
  const std::string name =
      fmt::format("{} and {} more", paths[0].filename().string(), paths.size() - 1);
  return Library(load((home / name).string(), std::move(text), options));
}

Library Library::from_precompiled(std::span<const std::byte> bytes) {
  return Library(load_precompiled("the library in memory",
                                  {reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
}

std::vector<std::filesystem::path> Library::included_files() const {
  std::vector<std::filesystem::path> paths;
  for (const auto& [path, text] : state_->unit().source().includes) paths.emplace_back(path);
  return paths;
}

const std::string& Library::name() const noexcept { return state_->unit().name(); }

std::uintptr_t Library::native_handle() const noexcept {
  return reinterpret_cast<std::uintptr_t>(state_.get());
}

const std::vector<std::string>& Library::kernel_names() const noexcept {
  return state_->unit().kernel_names();
}

const std::vector<ConstantInfo>& Library::constants() const noexcept {
  return state_->unit().constants();
}

const std::string& Library::check() const { return state_->reflection().warnings; }
const std::vector<KernelInfo>& Library::kernels() const { return state_->reflection().kernels; }

Function Library::function(std::string_view name, const FunctionConstants& constants) const {
  if (name.empty()) fail(ErrorKind::invalid_kernel, "a kernel's name must not be empty");
  const auto found = std::ranges::find(kernel_names(), name);
  if (found == kernel_names().end()) {
    fail(ErrorKind::unknown_function, "{} has no kernel named '{}'; {}", this->name(), name,
         hint_for(name, kernel_names()));
  }
  return detail::Access::wrap<Function>(
      state_->specialize(*found, state_->unit().resolve(constants)));
}

Preprocessed preprocess(std::string_view text, const LibraryOptions& options) {
  protocol::Request request;
  request.action = protocol::Action::preprocess;
  request.source = make_source(options.name, std::string(text), options);
  protocol::Response response = detail::run_compiler(std::move(request));
  Preprocessed result{std::move(response.program.code), {}};
  for (const auto& [path, depth] : response.inclusions) result.inclusions.push_back({path, depth});
  return result;
}

std::string with_dtype_suffix(std::string_view name, DType dtype) {
  switch (dtype) {
    case DType::float32: return std::string(name) + "_f32";
    case DType::float16: return std::string(name) + "_f16";
    case DType::bfloat16: return std::string(name) + "_bf16";
    default:
      fail(ErrorKind::invalid_kernel,
           "'{}' has no suffix for {}: expected float32, float16 or bfloat16", name,
           to_string(dtype));
  }
}

}  // namespace ingot
