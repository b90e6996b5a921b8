// For a Metal target, `Program::code` holds what Apple's compiler needs, and no code.
#pragma once

#include "protocol/messages.hpp"

namespace ingot::protocol {

struct TypedConstant {
  Constant declared;
  std::vector<std::uint64_t> bits;
};

struct MetalJob {
  /// The source, with the text of each include that is not one of Apple's headers in its place.
  std::string text;
  std::vector<std::string> defines = {};
  MathMode math = MathMode::safe;
  std::string kernel;
  std::vector<TypedConstant> constants = {};
  Language language = Language::metal_3_2;
};

std::string encode(const MetalJob& job);
MetalJob decode_metal_job(std::string_view bytes);

}  // namespace ingot::protocol
