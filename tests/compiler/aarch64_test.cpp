// Random kernels, precompiled for Arm and run under QEMU, beside the host's interpreter.
#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <ingot/ingot.hpp>
#include <iterator>
#include <map>

#include "compiler/aarch64_request.hpp"
#include "compiler/random/loading.hpp"
#include "compiler/random/seeds.hpp"
#include "protocol/archive.hpp"
#include "support/temporary_directory.hpp"

namespace ingot::test {
namespace {

class GuestMemory {
 public:
  /// Returns the address.
  long add(std::string_view contents) {
    constexpr std::size_t kPage = 4096;
    const std::size_t start = (bytes.size() / kPage + 1) * kPage;
    bytes.resize(start + contents.size() + kPage);
    bytes.replace(start, contents.size(), contents);
    return aarch64::kBase + static_cast<long>(start);
  }

  char* at(long address) { return &bytes.at(address - aarch64::kBase); }
  void put(long address, const auto& value) { std::memcpy(at(address), &value, sizeof value); }

  std::string bytes;
};

protocol::Geometry to_geometry(const random::Geometry& given) {
  protocol::Geometry geometry{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    geometry.threads[axis] = given.grid[axis];
    geometry.threadgroup[axis] = given.threadgroup[axis];
    geometry.threadgroups[axis] = (given.grid[axis] - 1) / given.threadgroup[axis] + 1;
  }
  return geometry;
}

/// The first program assumes whole rows of threads and buffers apart, and the last nothing.
protocol::Program compile_for(const std::string& target, const random::RandomKernel& kernel) {
  constexpr std::size_t kFrameBytes = 40;
  const std::vector<std::byte> file = random::precompile_for(kernel, target).bytes;
  const auto programs =
      protocol::decode_archive(
          std::string_view(reinterpret_cast<const char*>(file.data()), file.size())
              .substr(kFrameBytes))
          .functions.at(0)
          .programs;
  const bool is_best =
      !kernel.features.contains(random::Feature::overlapping_arguments) &&
      programs.front().target.shape == protocol::cpu_launch_shape(to_geometry(kernel.geometry));
  return (is_best ? programs.front() : programs.back()).program;
}

long load(GuestMemory& memory, const protocol::Program& program) {
  const long image = memory.add(program.code);
  for (const auto& [offset, symbol] : program.cpu.relocations) {
    EXPECT_EQ(symbol, "") << "the runner has no C library";
    long word = 0;
    std::memcpy(&word, memory.at(image + offset), sizeof word);
    memory.put(image + offset, word + image);
  }
  return image + program.cpu.entry_offset;
}

void emulate(GuestMemory& memory) {
  TemporaryDirectory folder;
  const auto input = folder.write("in", memory.bytes);
  const auto output = folder.path() / "out";
  const std::string command = "'" INGOT_QEMU "' -cpu max '" INGOT_AARCH64_RUNNER "' <'" +
                              input.string() + "' >'" + output.string() + "'";
  // NOLINTNEXTLINE(bugprone-command-processor): the paths are the build's own.
  ASSERT_EQ(std::system(command.c_str()), 0);
  std::ifstream file(output, std::ios::binary);
  memory.bytes.assign(std::istreambuf_iterator<char>(file), {});
}

void check_launch(const protocol::Program& program, const random::RandomKernel& kernel,
                  const random::Launch& launch) {
  const protocol::Geometry geometry = to_geometry(kernel.geometry);
  GuestMemory memory;
  const auto& [x, y, z] = geometry.threadgroups;
  const aarch64::Request request{
      load(memory, program), memory.add(std::string(program.argument_block_bytes, '\0')),
      long{x} * y * z,
      memory.add(std::string(program.cpu.scratch_bytes + protocol::kMaxThreadgroupBytes, '\0'))};
  memory.put(aarch64::kBase, request);
  memory.put(request.arguments, geometry);
  std::map<std::size_t, long> objects;
  std::vector<random::Argument> buffers;
  std::uint32_t threadgroup_bytes = 0;
  for (const random::Argument& argument : kernel.arguments) {
    const random::Bytes& before = launch[argument.object].before;
    if (argument.space == random::Space::threadgroup_argument) {
      threadgroup_bytes = before.size();
      continue;
    }
    if (!objects.contains(argument.object)) {
      objects[argument.object] = memory.add(std::string(before.begin(), before.end()));
    }
    buffers.push_back(argument);
  }
  const auto put_field = [&](std::uint32_t offset, const auto& value) {
    if (offset != 0) memory.put(request.arguments + offset, value);
  };
  for (const protocol::Binding& binding : program.bindings) {
    if (binding.argument.kind == protocol::ArgumentKind::threadgroup) {
      put_field(binding.bounds_offset, threadgroup_bytes);
      continue;
    }
    const random::Argument& argument = buffers.at(binding.argument.index);
    const std::uint64_t start = objects[argument.object];
    put_field(binding.offset, start + argument.offset);
    put_field(binding.bounds_offset,
              protocol::AddressRange{start, start + launch[argument.object].before.size()});
  }

  ASSERT_NO_FATAL_FAILURE(emulate(memory));
  for (const auto& [object, address] : objects) {
    const random::Contents& contents = launch[object];
    const random::Bytes actual(memory.at(address), memory.at(address) + contents.after.size());
    EXPECT_EQ(contents.mismatch(actual), std::nullopt);
  }
}

using AArch64 = ::testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, AArch64, ::testing::Values("aarch64", "apple-m1"));

TEST_P(AArch64, RandomKernelsMatchTheInterpreter) {
  if (std::string_view(INGOT_QEMU).empty())
    GTEST_SKIP() << "this needs qemu-aarch64, Clang and LLD";
  for (const std::uint64_t seed : random::chosen_seeds("81-86")) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const random::RandomKernel kernel = random::generate_kernel(seed);
    const protocol::Program program = compile_for(GetParam(), kernel);
    for (const random::Launch& launch : kernel.launches) check_launch(program, kernel, launch);
  }
}

}  // namespace
}  // namespace ingot::test
