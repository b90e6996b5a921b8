#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "body/signature.hpp"
#include "ingot/body_kernel.hpp"

namespace ingot::detail {

/// What one buffer index of the generated kernel receives.
struct Parameter {
  enum class Role : std::uint8_t { input, shape, strides, ndim, output };

  Role role;
  std::size_t argument;  ///< The position of the input or output.
};

struct GeneratedSource {
  std::string text;
  std::string kernel;                 ///< The name of the one kernel in `text`.
  std::vector<Parameter> parameters;  ///< By buffer index.
};

/// Throws `limit_exceeded` if the parameters outnumber Metal's buffer slots.
GeneratedSource generate_source(const BodyKernelDescriptor& kernel, const Signature& signature);

/// What diagnostics call the generated file.
std::string generated_file_name(const BodyKernelDescriptor& kernel);

}  // namespace ingot::detail
