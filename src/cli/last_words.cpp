#include "cli/last_words.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <string>

#include "cli/commands.hpp"

namespace ingot::cli {
namespace {

struct Crash {
  int signal;
  const char* cause;
  const std::string* words = nullptr;
};

// The words are ready beforehand, since a handler may not allocate. They are never freed: a stray
// write can spoil the heap so that the crash comes only as the process ends.
std::array<Crash, 6> crashes = {{
    {SIGSEGV, "a segmentation fault"},
    {SIGBUS, "a bus error"},
    {SIGILL, "an illegal instruction"},
    {SIGTRAP, "a trap"},
    {SIGFPE, "an arithmetic fault"},
    {SIGABRT, "an abort"},
}};
const std::string* gpu_words = nullptr;
std::atomic_flag spoken;

void speak_and_exit(int signal) {
  // Every thread that runs the kernel may crash.
  while (spoken.test_and_set()) pause();
  for (const Crash& crash : crashes) {
    if (crash.signal != signal) continue;
    [[maybe_unused]] const ssize_t written =
        write(STDERR_FILENO, crash.words->data(), crash.words->size());
  }
  _exit(kFailure);
}

}  // namespace

void prepare_last_words(std::string_view kernel, const Device& device) {
  if (device.kind() != DeviceKind::cpu) {
    gpu_words = new std::string(fmt::format(
        "ingot: to look for a bad access in kernel '{}', run it with --device cpu --sanitize\n",
        kernel));
    return;
  }
  struct sigaction action{};
  action.sa_handler = speak_and_exit;
  sigfillset(&action.sa_mask);
  for (Crash& crash : crashes) {
    crash.words = new std::string(
        fmt::format("ingot: error: kernel '{}' crashed with {}, probably by an access outside its "
                    "memory; run it with --sanitize to find the line\n",
                    kernel, crash.cause));
    sigaction(crash.signal, &action, nullptr);
  }
}

void name_kernel_if_interrupted(std::string_view kernel) {
  static const std::string* words = nullptr;
  words = new std::string(fmt::format("ingot: kernel '{}' was ended by an interrupt\n", kernel));
  const auto earlier = std::signal(SIGINT, [](int signal) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, words->data(), words->size());
    // The shell has to see that the signal ended the process, or a script would go on.
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  });
  if (earlier == SIG_IGN) std::signal(SIGINT, SIG_IGN);
}

void print_last_words_for(const Error& error) {
  if (gpu_words != nullptr && error.kind() == ErrorKind::device_failure) {
    std::fputs(gpu_words->c_str(), stderr);
  }
}

}  // namespace ingot::cli
