// The input is the payload of a precompiled library, which gets a frame with the right checksum.
// No code in it runs.
#include <cstring>
#include <vector>

#include "backends/backend.hpp"
#include "fuzz/input.hpp"
#include "ingot/error.hpp"
#include "kernels/precompiled/file_format.hpp"
#include "support/digest.hpp"

namespace ingot::fuzz {
namespace {

std::string framed(std::string_view payload) {
  const std::uint64_t version_and_length[] = {1, payload.size()};
  std::string file = "\x89INGOT\r\n";
  file.append(reinterpret_cast<const char*>(version_and_length), sizeof version_and_length);
  return file.append(detail::digest(payload)).append(payload);
}

/// Writes where the loader and the launcher would, in blocks that the sanitizer watches.
void use(const protocol::StoredProgram& stored) {
  const auto& [target, program] = stored;
  if (target.architecture > protocol::Architecture::cuda) return;
  const auto write = [](std::vector<char>& block, std::size_t offset, std::size_t bytes) {
    std::memset(&block[offset], 1, bytes);
  };
  expect(program.argument_block_bytes <= backend::kMaxArgumentBlockBytes);
  std::vector<char> arguments(program.argument_block_bytes);
  std::vector<char> slots(protocol::kBufferSlots);
  write(arguments, 0, sizeof(protocol::Geometry));
  for (const protocol::Binding& binding : program.bindings) {
    write(slots, binding.argument.index, 1);
    const bool threadgroup = binding.argument.kind == protocol::ArgumentKind::threadgroup;
    if (binding.used) write(arguments, binding.offset, threadgroup ? 4 : 8);
  }
  if (target.architecture == protocol::Architecture::cuda) return;
  std::vector<char> image(program.code.size());
  write(image, program.cpu.entry_offset, 1);
  for (const protocol::Relocation& relocation : program.cpu.relocations) {
    write(image, relocation.offset, sizeof(void*));
  }
}

}  // namespace

void test(std::string_view input) try {
  const protocol::Archive archive = detail::unpack_archive("input", framed(input));
  if (archive.calling_convention != protocol::kCallingConvention) return;
  for (const protocol::StoredFunction& function : archive.functions) {
    for (const protocol::StoredProgram& program : function.programs) use(program);
  }
} catch (const Error& error) {
  expect(error.kind() == ErrorKind::invalid_library);
}

}  // namespace ingot::fuzz
