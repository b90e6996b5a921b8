#include "backends/cpu/image.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>

#include "backends/cpu/slack.hpp"
#include "ingot/dtype.hpp"
#include "support/fail.hpp"

namespace ingot::backend::cpu {
namespace {

using detail::fail;

// LLVM calls these where a CPU lacks the instruction, and only recent C runtimes have them. A
// 16-bit float travels in the low half of the register that would hold a `float`.

float in_register(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits}); }

float extend_half(float half) {
  return static_cast<float>(
      std::bit_cast<Float16>(static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(half))));
}

float round_to_half(float value) {
  return in_register(std::bit_cast<std::uint16_t>(Float16(value)));
}

float round_to_bfloat(float value) {
  // LLVM also widens a bfloat just to hold it, so even a NaN has to come back as it was.
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return in_register((bits & 0xFFFF) == 0 ? static_cast<std::uint16_t>(bits >> 16)
                                          : std::bit_cast<std::uint16_t>(BFloat16(value)));
}

using Imports = std::span<const Image::Import>;

Address runtime_symbol(const std::string& name, Imports imports) {
  if (const auto own = std::ranges::find(imports, name, &Image::Import::symbol);
      own != imports.end())
    return own->address;
  if (name == "__extendhfsf2") return reinterpret_cast<Address>(extend_half);
  if (name == "__truncsfhf2") return reinterpret_cast<Address>(round_to_half);
  if (name == "__truncsfbf2") return reinterpret_cast<Address>(round_to_bfloat);
  void* address = dlsym(RTLD_DEFAULT, name.c_str());
  if (address == nullptr) {
    fail(ErrorKind::internal, "generated code calls '{}', which the C runtime lacks", name);
  }
  return reinterpret_cast<Address>(address);
}

void relocate(const Pages& image, const protocol::Relocation& relocation, Imports imports) {
  std::uint64_t word = 0;
  if (relocation.offset + sizeof word > image.size()) {
    fail(ErrorKind::internal, "a relocation lies outside the generated code");
  }
  std::memcpy(&word, image.data() + relocation.offset, sizeof word);
  word += relocation.symbol.empty() ? reinterpret_cast<Address>(image.data())
                                    : runtime_symbol(relocation.symbol, imports);
  std::memcpy(image.data() + relocation.offset, &word, sizeof word);
}

Pages map_code(const protocol::Program& program, Imports imports) {
  if (program.cpu.entry_offset >= program.code.size()) {
    fail(ErrorKind::internal, "the entry point lies outside the generated code");
  }
  Pages image(program.code.size() + kSlackBytes);
  std::memcpy(image.data(), program.code.data(), program.code.size());
  for (const protocol::Relocation& relocation : program.cpu.relocations)
    relocate(image, relocation, imports);
  if (mprotect(image.data(), image.size(), PROT_READ | PROT_EXEC) != 0) {
    fail(ErrorKind::device_failure, "the system refuses to make kernel code executable: {}",
         detail::describe_errno(errno));
  }
  auto* start = reinterpret_cast<char*>(image.data());
  __builtin___clear_cache(start, start + image.size());
  return image;
}

}  // namespace

Image::Image(const protocol::Program& program, Imports imports)
    : pages_(map_code(program, imports)),
      entry_(reinterpret_cast<protocol::CpuEntry>(pages_.data() + program.cpu.entry_offset)),
      scratch_bytes_(program.cpu.scratch_bytes),
      name_(program.entry),
      overflow_offset_(program.overflow_offset) {}

}  // namespace ingot::backend::cpu
