// Precompiled code never starts early, so these tests ask the compiler themselves.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "protocol/messages.hpp"
#include "support/platform.hpp"
#include "support/temporary_directory.hpp"

namespace ingot::test {
namespace {

protocol::Program compile_for_grid(const std::string& processor, std::uint32_t blocks) {
  protocol::Request request;
  request.action = protocol::Action::compile;
  request.kernel = "test";
  request.source.path = "test.metal";
  request.source.working_directory = "/";
  request.source.text = R"(
      kernel void test(device const int* x, device int* y, uint i [[thread_position_in_grid]]) {
        if (i < 5) y[i] = x[i];
      })";
  request.target.architecture = protocol::Architecture::cuda;
  request.target.processor = processor;
  request.target.cuda_driver_version = 13000;
  request.target.shape =
      protocol::cuda_launch_shape({{32 * blocks, 1, 1}, {32, 1, 1}, {blocks, 1, 1}});

  const TemporaryDirectory folder;
  std::ofstream(folder.path() / "request", std::ios::binary) << encode(request);
  std::ostringstream command;
  command << detail::executable_path().parent_path() / "../libexec/ingot/ingot-compiler" << " <"
          << folder.path() / "request" << " >" << folder.path() / "response";
  // NOLINTNEXTLINE(bugprone-command-processor): no part of the command comes from outside.
  EXPECT_EQ(std::system(command.str().c_str()), 0);
  std::ostringstream response;
  response << std::ifstream(folder.path() / "response", std::ios::binary).rdbuf();
  return protocol::decode_response(response.str()).program;
}

TEST(EarlyStart, ABranchKeepsLoadsBelowTheWaitAndIdleThreadsWaitToo) {
  const protocol::Program program = compile_for_grid("sm_90", 8);
  EXPECT_TRUE(program.cuda.starts_early);
  const std::string& code = program.code;
  const std::size_t load = code.find("ld.global");
  const std::size_t wait = code.rfind("griddepcontrol.wait", load);
  ASSERT_NE(wait, std::string::npos);
  EXPECT_LT(code.find(" bra", wait), load);
  EXPECT_NE(code.find("griddepcontrol.wait"), code.rfind("griddepcontrol.wait"));
}

TEST(EarlyStart, LargeGridsAndOlderGpusGoWithout) {
  for (const auto& program : {compile_for_grid("sm_90", 100'000), compile_for_grid("sm_89", 8)}) {
    EXPECT_FALSE(program.cuda.starts_early);
    EXPECT_NE(program.code.find("ld.global"), std::string::npos);
    EXPECT_EQ(program.code.find("griddepcontrol"), std::string::npos);
  }
}

}  // namespace
}  // namespace ingot::test
