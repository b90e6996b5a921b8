#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <source_location>
#include <string>
#include <string_view>

namespace ingot::fuzz {

/// Each fuzzer defines this. An exception that leaves it is a finding.
void test(std::string_view input);

inline void expect(bool condition, std::source_location place = std::source_location::current()) {
  if (condition) return;
  std::fprintf(stderr, "%s:%u: an expectation failed\n", place.file_name(), place.line());
  std::abort();
}

/// A nameless file that holds the bytes until the next call.
inline std::filesystem::path as_file(std::string_view bytes) {
  static const int descriptor = fileno(std::tmpfile());
  const auto size = static_cast<ssize_t>(bytes.size());
  expect(ftruncate(descriptor, size) == 0 &&
         pwrite(descriptor, bytes.data(), bytes.size(), 0) == size);
  return "/dev/fd/" + std::to_string(descriptor);
}

}  // namespace ingot::fuzz

// NOLINTNEXTLINE(misc-definitions-in-headers): a fuzzer is one file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ingot::fuzz::test({reinterpret_cast<const char*>(data), size});
  return 0;
}
