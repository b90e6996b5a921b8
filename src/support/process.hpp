#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>

namespace ingot::detail {

struct ProcessResult {
  std::string output;
  std::string errors;
  std::string failure;  ///< How it ended, in words; empty if it exited with status 0.
};

/// Runs `program` to its end with `input` on its standard input. Any thread may call this, and it
/// raises no signal in this process but SIGCHLD. Throws `std::system_error` if it cannot start.
/// A program that outlasts `patience` is killed, unless that is zero.
ProcessResult run_process(const std::filesystem::path& program, std::string_view input,
                          std::chrono::seconds patience);

/// The directory that this shared library was loaded from.
std::filesystem::path library_directory();

}  // namespace ingot::detail
