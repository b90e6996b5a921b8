#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "ingot/export.hpp"
#include "ingot/function_constants.hpp"
#include "ingot/library.hpp"
#include "ingot/sanitizer.hpp"

namespace ingot {

/// A widespread level of this machine's instruction set, usually `x86-64-v3`, and `sm_75`.
INGOT_API std::vector<std::string> default_precompile_targets();

struct PrecompileOptions {
  /// `x86-64-v2`, `x86-64-v3`, `x86-64-v4`, `aarch64`, `apple-m1`, or `sm_70` and later. Code also
  /// runs on what is newer. With none, the result holds only the checked source.
  std::vector<std::string> targets = default_precompile_targets();
  std::vector<std::string> kernels = {};  ///< Those that get code; empty means all.
  /// Each kernel gets code for each of these sets; empty means one set with no values.
  std::vector<FunctionConstants> constants = {};
  /// Called as compilations finish, on any thread but one call at a time.
  std::function<void(std::size_t done, std::size_t total)> progress = {};
};

struct Precompiled {
  std::vector<std::byte> bytes;  ///< For `Library::from_precompiled`, or a file's contents.
  /// Why a kernel got no code: it lacks a function constant, or exceeds one of Metal's limits.
  std::vector<std::string> omissions;
};

/// Checks every kernel as `Library::check` does, then generates code on all cores. The result also
/// holds the source and its includes, so a compiler can supply whatever code it lacks.
INGOT_API Precompiled precompile(const Library& library, const PrecompileOptions& options = {});

enum class CodeForm : std::uint8_t {
  ir,        ///< LLVM's, after the last pass.
  assembly,  ///< For an NVIDIA GPU, this is PTX.
};

/// The code that `precompile` would make for launches of whole, one-dimensional threadgroups, as
/// one text. `options` has to name one target, and at most one set of constants. Unlike
/// `precompile`, this throws if a kernel lacks a constant or exceeds a limit.
INGOT_API std::string generated_code(const Library& library, CodeForm form,
                                     const PrecompileOptions& options);

/// Something that the compiler made of a line, and that may cost time.
struct LineNote {
  SourceFrame place;
  std::string text;
};

struct Explanation {
  std::string kernel;
  std::vector<LineNote> notes;  ///< In the order of their lines.
  std::string ptx;              ///< Empty for a CPU.
};

/// Says where that same code has gathers, scatters and masks on a CPU, and on a GPU where it has
/// local memory and which cores multiply its matrices.
INGOT_API std::vector<Explanation> explain(const Library& library,
                                           const PrecompileOptions& options);

}  // namespace ingot
