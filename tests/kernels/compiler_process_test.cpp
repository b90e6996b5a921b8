#include <gmock/gmock.h>

#include <csignal>
#include <optional>

#include "support/device_test.hpp"
#include "support/fake_compiler.hpp"
#include "support/refusal.hpp"
#include "support/temporary_directory.hpp"

namespace ingot {
namespace {

using test::FakeCompiler;
using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(CompilerProcess);

constexpr std::string_view kSource = "kernel void test(device int* y) { y[0] = 7; }";

TEST(CompilerFailure, AMissingOneIsNamed) {
  const FakeCompiler missing(std::nullopt);
  EXPECT_REFUSED(compiler_failure, "fake-compiler", Library::from_source(kSource));
}

TEST(CompilerFailure, ACrashIsReportedWithItsLastWords) {
  const FakeCompiler crashing("echo last words >&2; kill -KILL $$");
  EXPECT_REFUSED(compiler_failure, "signal 9", Library::from_source(kSource));
  EXPECT_REFUSED(compiler_failure, "last words", Library::from_source(kSource));
}

TEST(CompilerFailure, AStoppedOneIsEnded) {
  const FakeCompiler stopped("kill -STOP $$");
  setenv("INGOT_COMPILE_SECONDS", "1", 1);
  EXPECT_REFUSED(compiler_failure, "no answer in 5 s", Library::from_source(kSource));
  unsetenv("INGOT_COMPILE_SECONDS");
}

TEST(CompilerFailure, TheHostMayInterruptIt) {
  const FakeCompiler slow("exec sleep 1000");
  set_interrupt_check([]() noexcept { return true; });
  EXPECT_REFUSED(interrupted, "interrupted", Library::from_source(kSource));
  set_interrupt_check(nullptr);
}

TEST(CompilerFailure, LeavingALargeRequestUnreadRaisesNoSignal) {
  const FakeCompiler hasty("exit 3");
  EXPECT_REFUSED(compiler_failure, "status 3", Library::from_source(std::string(8 << 20, ' ')));
}

TEST(CompilerFailure, MuchOutputBeforeReadingDoesNotDeadlock) {
  const FakeCompiler chatty("head -c 4000000 /dev/zero; cat >/dev/null");
  EXPECT_REFUSED(compiler_failure, "no valid answer",
                 Library::from_source(std::string(8 << 20, ' ')));
}

TEST(CompilerFailure, IsNotCausedByAHostThatIgnoresChildren) {
  const auto previous = std::signal(SIGCHLD, SIG_IGN);
  // A name that no cache has seen makes the compiler run.
  const test::TemporaryDirectory fresh;
  const LibraryOptions options{.name = fresh.path() / "test.metal"};
  EXPECT_THAT(Library::from_source(kSource, options).kernel_names(), ElementsAre("test"));
  const FakeCompiler crashing("kill -KILL $$");
  EXPECT_REFUSED(compiler_failure, "no valid answer", Library::from_source(kSource));
  std::signal(SIGCHLD, previous);
}

TEST_P(CompilerProcess, IsRetriedAfterAFailureAndNotNeededAfterASuccess) {
  const Library library = Library::from_source(kSource);
  const auto result = [&](Size threads) {
    return stream().read<int>(
        launch(library, {.threads = threads, .outputs = 1}, {}, DType::int32));
  };
  {
    const FakeCompiler failing("exit 1");
    EXPECT_REFUSED(compiler_failure, "status 1", result(1));
  }
  EXPECT_THAT(result(1), ElementsAre(7));
  const FakeCompiler failing("exit 1");
  EXPECT_THAT(result(3), ElementsAre(7));
}

}  // namespace
}  // namespace ingot
