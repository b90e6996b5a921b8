#include "ingot/library.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <map>
#include <mutex>

#include "kernels/function_state.hpp"
#include "kernels/translation_unit.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"
#include "support/lazy.hpp"
#include "support/near_names.hpp"

namespace ingot {
namespace detail {

class LibraryState {
 public:
  explicit LibraryState(protocol::Source source)
      : unit_(std::make_shared<const TranslationUnit>(std::move(source))) {}

  [[nodiscard]] const TranslationUnit& unit() const { return *unit_; }

  const Reflection& reflection() {
    return reflection_.get([&] { return unit_->reflect("", {}); });
  }

  std::shared_ptr<FunctionState> specialize(const std::string& kernel, const ConstantBits& values) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<FunctionState>& function = functions_[{kernel, values}];
    if (!function) function = std::make_shared<FunctionState>(unit_, kernel, values);
    return function;
  }

 private:
  std::shared_ptr<const TranslationUnit> unit_;
  Lazy<Reflection> reflection_;
  std::mutex mutex_;
  std::map<std::pair<std::string, ConstantBits>, std::shared_ptr<FunctionState>> functions_;
};

}  // namespace detail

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

std::shared_ptr<detail::LibraryState> load(const std::string& name, std::string text,
                                           const LibraryOptions& options) {
  if (name.empty()) fail(ErrorKind::invalid_kernel, "a library's name must not be empty");
  if (text.empty()) fail(ErrorKind::invalid_kernel, "the source of {} is empty", name);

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
  return std::make_shared<detail::LibraryState>(std::move(source));
}

std::string read_file(const std::filesystem::path& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  std::string text;
  std::array<char, 16384> chunk;
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    text.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
  }
  if (!file || std::ferror(file.get()) != 0) {
    const std::string reason = detail::describe_errno(errno);
    fail(ErrorKind::io, "cannot read {}: {}", path.string(), reason);
  }
  return text;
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
  return Library(load(path.string(), read_file(path), options));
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
