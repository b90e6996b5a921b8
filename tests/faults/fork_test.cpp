// A forked child goes on using Ingot, whatever the parent's other threads were doing.
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "support/device_test.hpp"
#include "support/refusal.hpp"

namespace ingot::test {
namespace {

/// Whether the child finds `check` true in time.
bool holds_in_child(const auto& check) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

bool computes_on_a_new_stream() {
  const Stream stream = Device::cpu().new_stream();
  const Array x = ones(stream, {96, 96}, DType::float32);
  const Array large = add_scalar(stream, zeros(stream, {1 << 19}, DType::float32), 2);
  return stream.read<float>(matmul(stream, x, x)).back() == 96 &&
         stream.read<float>(large).back() == 2;
}

TEST(Fork, AChildComputesWhileOtherThreadsWereInside) {
#if defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "ThreadSanitizer starts no thread in such a child";
#endif
  // The first forks fall into the threads' first calls, which compile and load.
  std::atomic<bool> stops = false;
  std::vector<std::jthread> threads(2);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      while (!stops) EXPECT_TRUE(computes_on_a_new_stream());
    });
  }
  int passed = 0;
  while (passed < 100 && holds_in_child(computes_on_a_new_stream)) ++passed;
  stops = true;
  EXPECT_EQ(passed, 100);
}

TEST(Fork, AChildHasItsParentsFinishedArraysAndNoneOfItsStreams) {
  std::optional<Stream> idle = Device::cpu().new_stream();
  std::optional<Stream> busy = Device::cpu().new_stream();
  const Array finished = array<int>(*idle, {7});
  const Array flag = zeros(*busy, {1}, DType::int32);
  busy->synchronize();
  load(
      "kernel void wait(device atomic_int* x) { while (atomic_load_explicit(x, "
      "memory_order_relaxed) == 0) {} atomic_store_explicit(x, 2, memory_order_relaxed); }")
      .function("wait")
      .dispatch(*busy, Dispatch(Threads(1), 1).buffer(0, flag));
  EXPECT_TRUE(holds_in_child([&] {
    const Stream own = Device::cpu().new_stream();
    const bool is_right = own.read<int>(finished)[0] == 7 &&
                          is_refused(ErrorKind::device_failure, "unfinished",
                                     [&] { std::ignore = own.read<int>(flag); }) &&
                          is_refused(ErrorKind::device_failure, "before the process forked",
                                     [&] { idle->synchronize(); });
    idle.reset();
    busy.reset();
    return is_right;
  }));
  std::atomic_ref(*reinterpret_cast<int*>(flag.native_handle())) = 1;
}

}  // namespace
}  // namespace ingot::test
