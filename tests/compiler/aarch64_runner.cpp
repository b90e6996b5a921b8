// Runs a kernel's image under an emulator, with no C library. Standard input holds all of the
// kernel's memory, which starts with a `Request`; standard output gets it back afterwards.
#include "aarch64_request.hpp"

namespace {

long system_call(long number, long a, long b = 0, long c = 0, long d = 0, long e = 0) {
  long result = 0;
  asm volatile(
      "mov x8, %1\n mov x0, %2\n mov x1, %3\n mov x2, %4\n mov x3, %5\n mov x4, %6\n mov x5, xzr\n"
      "svc 0\n mov %0, x0"
      : "=r"(result)
      : "r"(number), "r"(a), "r"(b), "r"(c), "r"(d), "r"(e)
      : "x0", "x1", "x2", "x3", "x4", "x5", "x8", "memory");
  return result;
}

constexpr long kRead = 63, kWrite = 64, kExit = 93, kMap = 222;

long transfer(long direction, long file, long bytes) {
  long done = 0;
  for (long part = 1; part > 0 && done < bytes; done += part) {
    part = system_call(direction, file, aarch64::kBase + done, bytes - done);
  }
  return done;
}

}  // namespace

extern "C" void _start() {
  constexpr long kAnyAccess = 7, kPrivateFixedAnonymous = 0x32;
  system_call(kMap, aarch64::kBase, aarch64::kMostBytes, kAnyAccess, kPrivateFixedAnonymous, -1);
  const long bytes = transfer(kRead, 0, aarch64::kMostBytes);
  const auto& request = *reinterpret_cast<const aarch64::Request*>(aarch64::kBase);
  reinterpret_cast<void (*)(long, long, long, long, int)>(request.entry)(
      request.arguments, 0, request.threadgroups, request.scratch, 0);
  transfer(kWrite, 1, bytes);
  system_call(kExit, 0);
}
