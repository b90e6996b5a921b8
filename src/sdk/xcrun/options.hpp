// The command line of Apple's `metal` and `metallib`, which is Clang's.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ingot/library.hpp"

namespace ingot::sdk {

struct MetalOptions {
  std::vector<std::string> inputs;  ///< `-` is standard input, and as the output, standard output.
  std::string output;
  LibraryOptions library;
  std::vector<std::string> forced_includes;
  bool compiles_only = false;
  bool preprocesses_only = false;
  bool lists_headers = false;
  bool shows_version = false;
  bool hides_warnings = false;
  bool takes_all_as_source = false;
  std::string depfile;
};

/// Throws `invalid_argument` for an option that could change a kernel's results and is not known.
MetalOptions parse_metal_options(std::span<const std::string> arguments);

void run_metal(const MetalOptions& options);

}  // namespace ingot::sdk
