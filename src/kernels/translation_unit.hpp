#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ingot/function_constants.hpp"
#include "ingot/reflection.hpp"
#include "kernels/warnings.hpp"
#include "protocol/archive.hpp"

namespace ingot::detail {

/// Each component's bits, by the function constant's index.
using ConstantBits = std::map<std::uint32_t, std::vector<std::uint64_t>>;

DType to_dtype(protocol::Scalar scalar);

ConstantBits mentioned_by(const protocol::Kernel& kernel, const ConstantBits& values);
std::vector<protocol::ConstantValue> to_protocol(const ConstantBits& values);

struct Reflection {
  std::vector<KernelInfo> kernels;
  std::string warnings;
};

struct Analysis {
  KernelUsage usage;
  protocol::ParsedKernel parsed;
};

struct Compiled {
  protocol::StoredProgram code;
  protocol::Commentary commentary = {};
};

/// A library's source with its includes, and what parsing it once revealed. It never changes.
class TranslationUnit {
 public:
  explicit TranslationUnit(protocol::Source source);
  /// Runs no compiler, for a source that carries its includes and has no function constants.
  TranslationUnit(protocol::Source source, std::string kernel);
  /// Answers from the archive where it can, and otherwise compiles the archive's source.
  explicit TranslationUnit(protocol::Archive archive);

  [[nodiscard]] const std::string& name() const { return contents_.source.path; }
  [[nodiscard]] const protocol::Source& source() const { return contents_.source; }
  [[nodiscard]] const std::vector<std::string>& kernel_names() const {
    return contents_.kernel_names;
  }
  [[nodiscard]] const std::vector<ConstantInfo>& constants() const { return constants_; }

  /// The values that belong to declared constants. Throws `invalid_constant` for a wrong type.
  [[nodiscard]] ConstantBits resolve(const FunctionConstants& values) const;

  /// An empty `kernel` means all of them.
  [[nodiscard]] Reflection reflect(const std::string& kernel, const ConstantBits& values) const;
  [[nodiscard]] Analysis analyze(const std::string& kernel, const ConstantBits& values) const;
  /// Precompiled code may have been made for a more general target, with no inline slots. An
  /// analysis, if there has been one, saves parsing the source.
  [[nodiscard]] Compiled compile(const std::string& kernel, const ConstantBits& values,
                                 protocol::Target target, const protocol::Insight& insight,
                                 const Analysis* analysis) const;

  [[nodiscard]] protocol::Request request(protocol::Action action, const std::string& kernel,
                                          const ConstantBits& values) const;
  /// The same library, with nothing in it or in its code that names this machine's folders.
  [[nodiscard]] TranslationUnit without_local_paths() const;
  /// Checks every kernel.
  [[nodiscard]] protocol::Archive archive_without_code() const;

 private:
  [[nodiscard]] const protocol::StoredFunction* find_stored(const std::string& kernel,
                                                            const ConstantBits& values) const;
  [[nodiscard]] protocol::Response reflection_of(const std::string& kernel,
                                                 const ConstantBits& values) const;
  [[nodiscard]] protocol::Response ask_compiler(protocol::Request request) const;
  [[nodiscard]] KernelInfo describe(const protocol::Kernel& kernel) const;

  /// Unless precompiled, only the source, the kernels' names and the constants are filled in.
  protocol::Archive contents_;
  bool precompiled_ = false;
  std::vector<ConstantInfo> constants_;
  std::unique_ptr<WarningFilter> warnings_ = std::make_unique<WarningFilter>();
};

}  // namespace ingot::detail
