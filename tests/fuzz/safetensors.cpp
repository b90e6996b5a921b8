// The input is read as a whole file, as the header of a file, and as the index of a checkpoint.
#include "fuzz/input.hpp"
#include "ingot/error.hpp"
#include "tensor_file/header.hpp"

namespace ingot::fuzz {
namespace {

using detail::OpenFile;

void read_header(const OpenFile& file) {
  const detail::Header header = detail::read_header(file);
  expect(header.data_offset <= file.size());
  for (const auto& [name, tensor] : header.tensors) {
    expect(tensor.begin <= tensor.end && tensor.end <= file.size() - header.data_offset);
    expect(tensor.shape.elements() <= (tensor.end - tensor.begin) * 8 / tensor.type->bits);
  }
}

void read_index(const OpenFile& file) {
  for (const auto& [name, shard] : detail::read_index(file).shard_of_tensor) {
    const std::string path = (std::filesystem::path("/folder") / shard).lexically_normal();
    expect(path.starts_with("/folder/"));
  }
}

void attempt(void (*read)(const OpenFile&), std::string_view bytes) try {
  read(OpenFile(as_file(bytes)));
} catch (const Error& error) {
  expect(error.kind() == ErrorKind::invalid_tensor_file ||
         error.kind() == ErrorKind::limit_exceeded);
}

}  // namespace

void test(std::string_view input) {
  constexpr std::size_t kDataBytes = 256;
  const std::uint64_t length = input.size();
  std::string file(reinterpret_cast<const char*>(&length), sizeof length);
  file.append(input).append(kDataBytes, '\0');
  attempt(read_header, input);
  attempt(read_header, file);
  attempt(read_index, input);
}

}  // namespace ingot::fuzz
