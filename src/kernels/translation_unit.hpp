#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "ingot/function_constants.hpp"
#include "ingot/reflection.hpp"
#include "protocol/messages.hpp"

namespace ingot::detail {

/// Each component's bits, by the function constant's index.
using ConstantBits = std::map<std::uint32_t, std::vector<std::uint64_t>>;

struct Reflection {
  std::vector<KernelInfo> kernels;
  std::string warnings;
};

/// A library's source with its includes, and what parsing it once revealed. It never changes.
class TranslationUnit {
 public:
  explicit TranslationUnit(protocol::Source source);

  [[nodiscard]] const std::string& name() const { return source_.path; }
  [[nodiscard]] const std::vector<std::string>& kernel_names() const { return kernel_names_; }
  [[nodiscard]] const std::vector<ConstantInfo>& constants() const { return constants_; }

  /// The values that belong to declared constants. Throws `invalid_constant` for a wrong type.
  [[nodiscard]] ConstantBits resolve(const FunctionConstants& values) const;

  /// An empty `kernel` means all of them.
  [[nodiscard]] Reflection reflect(const std::string& kernel, const ConstantBits& values) const;
  [[nodiscard]] protocol::Program compile(const std::string& kernel, const ConstantBits& values,
                                          protocol::Target target) const;

 private:
  [[nodiscard]] protocol::Request request(protocol::Action action, const std::string& kernel,
                                          const ConstantBits& values) const;
  [[nodiscard]] KernelInfo describe(const protocol::Kernel& kernel) const;

  protocol::Source source_;
  std::vector<std::string> kernel_names_;
  std::vector<ConstantInfo> constants_;
};

}  // namespace ingot::detail
