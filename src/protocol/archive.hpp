// What a precompiled library holds. Files outlive releases, so in these types and those that they
// use, a field or enumerator may be added at the end, but never renamed, reordered or given another
// meaning. A field that a file lacks takes its default. `StoredProgram` alone may change freely,
// together with `kCallingConvention`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/messages.hpp"

namespace ingot::protocol {

/// Raise this when code made before can no longer be launched. Such code is then compiled again
/// from the archive's source.
inline constexpr std::uint32_t kCallingConvention = 3;

struct StoredProgram {
  Target target;
  Program program;
};

/// One kernel under one set of constants.
struct StoredFunction {
  Kernel kernel;
  std::vector<ConstantValue> constants;  ///< Only those that the kernel mentions.
  std::vector<StoredProgram> programs;
};

struct Archive {
  Source source;
  std::vector<std::string> kernel_names;
  std::vector<Constant> constants;
  std::vector<Kernel> kernels;  ///< Described with no constant set.
  std::string warnings;
  std::uint32_t calling_convention = 0;
  std::vector<StoredFunction> functions;
};

std::string encode(const Archive& archive);
/// Throws a `std::exception` if the bytes are not a whole archive.
Archive decode_archive(std::string_view bytes);

}  // namespace ingot::protocol
