// What the command says when a kernel goes astray. The library itself installs no signal handler.
#pragma once

#include <string_view>

#include "ingot/device.hpp"
#include "ingot/error.hpp"

namespace ingot::cli {

/// From now on, a crash on the CPU names `kernel`, suggests the sanitizer and exits with status 1.
void prepare_last_words(std::string_view kernel, const Device& device);

/// Prints the like if `error` is a failure of the GPU that the kernel was given to.
void print_last_words_for(const Error& error);

/// Ctrl-C then says which kernel it has ended.
void name_kernel_if_interrupted(std::string_view kernel);

}  // namespace ingot::cli
