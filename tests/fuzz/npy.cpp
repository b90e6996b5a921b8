// The input is a .npy file. One whose header ends at a newline need not give that header's length.
#include "cli/npy.hpp"

#include "fuzz/input.hpp"
#include "ingot/error.hpp"

void ingot::fuzz::test(std::string_view input) try {
  constexpr std::size_t kLengthStart = 8;
  constexpr std::size_t kHeaderStart = 10;
  std::string file(input);
  const std::size_t newline = file.find('\n', kHeaderStart);
  if (file.starts_with("\x93NUMPY\x01") && newline != std::string::npos) {
    const std::size_t length = newline + 1 - kHeaderStart;
    file[kLengthStart] = static_cast<char>(length);
    file[kLengthStart + 1] = static_cast<char>(length >> 8);
  }
  const cli::NpyArray array = cli::load_npy(as_file(file));
  std::size_t bytes = array.element.bytes;
  for (const std::size_t length : array.shape) bytes *= length;
  expect(array.data.size() == bytes);
} catch (const Error& error) {
  expect(error.kind() == ErrorKind::io || error.kind() == ErrorKind::limit_exceeded);
}
