// The verb that says what the compiler made of each line.
#include <fmt/format.h>

#include <array>
#include <cstdio>
#include <regex>

#include "cli/commands.hpp"
#include "cli/constants.hpp"
#include "support/files.hpp"

namespace ingot::cli {
namespace {

/// Registers are allotted by NVIDIA's assembler, which the driver has too.
std::string describe_registers(const std::string& ptx) {
  std::smatch target;
  const detail::File input(std::tmpfile());
  if (!std::regex_search(ptx, target, std::regex(R"(\.target (sm_\w+))")) || !input ||
      std::fputs(ptx.c_str(), input.get()) < 0 || std::fflush(input.get()) != 0) {
    throw std::runtime_error("cannot hand the PTX to ptxas");
  }
  // NOLINTNEXTLINE(bugprone-command-processor, cert-env33-c): no text of the user's is in it.
  std::FILE* assembler = popen(fmt::format("ptxas -v -arch={} -o /dev/null /dev/fd/{} 2>&1",
                                           target[1].str(), fileno(input.get()))
                                   .c_str(),
                               "r");
  if (assembler == nullptr) throw std::runtime_error("cannot start ptxas");
  std::string said;
  for (std::array<char, 256> line{}; std::fgets(line.data(), line.size(), assembler) != nullptr;)
    said += line.data();
  pclose(assembler);
  std::smatch registers;
  std::smatch spills;
  if (!std::regex_search(said, registers, std::regex(R"(Used (\d+) registers)")) ||
      !std::regex_search(said, spills, std::regex(R"((\d+) bytes spill stores)"))) {
    return "registers and spills are unknown without a ptxas for this target on the PATH";
  }
  return fmt::format("{} registers, {} bytes spilled", registers[1].str(), spills[1].str());
}

}  // namespace

int explain_kernels(const ExplainOptions& wanted, const LibraryOptions& options) {
  const Library library = Library::from_file(wanted.source, options);
  for (const auto& [kernel, notes, ptx] :
       explain(library, {.targets = {wanted.target},
                         .kernels = wanted.kernels,
                         .constants = {parse_constants(wanted.constants, library)}})) {
    fmt::print("{} on {}{}\n", kernel, wanted.target,
               ptx.empty() ? "" : ": " + describe_registers(ptx));
    if (notes.empty() && ptx.empty()) fmt::print("  no gathers, scatters or masks\n");
    const SourceFrame* last = nullptr;
    for (const auto& [place, text] : notes) {
      if (last == nullptr || last->line != place.line || last->file != place.file) {
        const std::string_view line = place.text;
        fmt::print("  {}:{}: {}\n", place.file, place.line,
                   line.substr(std::min(line.find_first_not_of(" \t"), line.size())));
      }
      fmt::print("      {}\n", text);
      last = &place;
    }
  }
  return kSuccess;
}

}  // namespace ingot::cli
