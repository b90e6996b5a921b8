#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ingot/dtype.hpp"
#include "ingot/export.hpp"
#include "ingot/function.hpp"
#include "ingot/function_constants.hpp"
#include "ingot/list.hpp"
#include "ingot/reflection.hpp"

namespace ingot {

namespace detail {
class LibraryState;
}  // namespace detail

/// How freely the compiler may rewrite floating-point arithmetic. NaN and infinity survive in all.
enum class MathMode : std::uint8_t { fast, relaxed, safe };

enum class LanguageVersion : std::uint8_t { metal_3_2, metal_4_0 };

/// Takes `3.2` or `4.0`; other text throws `invalid_argument`.
INGOT_API LanguageVersion language_version_from_name(std::string_view name);

struct LibraryOptions {
  /// The file name that diagnostics show for `Library::from_source`.
  std::string name = "source.metal";
  std::vector<std::filesystem::path> include_directories = {};
  std::vector<std::string> defines = {};  ///< `NAME` or `NAME=VALUE`.
  MathMode math = MathMode::fast;
  /// Refuses what Ingot's compiler takes and Apple's does not. See docs/metal-support.md.
  bool strict = false;
  /// By default `INGOT_LANGUAGE_VERSION`, or else 4.0, but 3.2 on a Mac before macOS 26.
  std::optional<LanguageVersion> language = {};
};

/// One MSL translation unit. Loading parses it and reads its includes, once, and throws
/// `compile_error` for what parsing finds. Kernel templates are instantiated and code is generated
/// only on demand. Copies share their compiled kernels, and any thread may use them.
class INGOT_API Library {
 public:
  static Library from_source(std::string_view text, const LibraryOptions& options = {});
  /// The file holds source or a precompiled library.
  static Library from_file(const std::filesystem::path& path, const LibraryOptions& options = {});
  /// One library of several source files, as if the first went on with each of the others.
  static Library from_files(List<std::filesystem::path> paths, const LibraryOptions& options = {});
  /// Loads what `precompile` made, with no compiler, and keeps no reference to `bytes`. Throws
  /// `invalid_library` or `unsupported_version`. It holds machine code: load only what you trust.
  static Library from_precompiled(std::span<const std::byte> bytes);

  /// The source file's path, or `LibraryOptions::name`.
  [[nodiscard]] const std::string& name() const noexcept;
  /// Nonzero, and the same for copies of one library.
  [[nodiscard]] std::uintptr_t native_handle() const noexcept;

  /// What the source included, apart from the standard library, by absolute path.
  [[nodiscard]] std::vector<std::filesystem::path> included_files() const;

  [[nodiscard]] const std::vector<std::string>& kernel_names() const noexcept;
  [[nodiscard]] const std::vector<ConstantInfo>& constants() const noexcept;

  /// Instantiates and checks every kernel. Throws `compile_error`, or returns the warnings as a
  /// compiler prints them.
  // NOLINTNEXTLINE(modernize-use-nodiscard): callers may want only the exception.
  const std::string& check() const;
  /// Describes every kernel, at the cost of `check`.
  [[nodiscard]] const std::vector<KernelInfo>& kernels() const;

  /// Throws `unknown_function`, suggesting near names, or `invalid_constant`.
  [[nodiscard]] Function function(std::string_view name,
                                  const FunctionConstants& constants = {}) const;

 private:
  friend struct detail::Access;
  explicit Library(std::shared_ptr<detail::LibraryState> state) noexcept
      : state_(std::move(state)) {}

  std::shared_ptr<detail::LibraryState> state_;
};

struct Inclusion {
  std::filesystem::path path;
  std::uint32_t depth = 1;  ///< 1 if the source itself includes it.
};

struct Preprocessed {
  std::string text;
  std::vector<Inclusion> inclusions;  ///< In the order of reading, without the standard library.
};

/// Runs only the preprocessor. Throws `compile_error`.
INGOT_API Preprocessed preprocess(std::string_view text, const LibraryOptions& options = {});

/// Appends `_f32`, `_f16` or `_bf16` to a kernel's name. Other dtypes throw `invalid_kernel`.
INGOT_API std::string with_dtype_suffix(std::string_view name, DType dtype);

}  // namespace ingot
