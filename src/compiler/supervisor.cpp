#include "compiler/supervisor.hpp"

#include <llvm/Support/thread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <ctime>
#include <thread>

#include "protocol/limits.hpp"
#include "support/platform.hpp"

namespace ingot::compiler {
namespace {

/// Clang and the vectorizer recurse as deep as the source nests, whatever the host's stack limit.
constexpr unsigned kStackMebibytes = 256;

/// The first caller's response is the only one. Safe in a signal handler.
[[noreturn]] void respond(std::string_view bytes) {
  static std::atomic_flag responding;
  while (responding.test_and_set()) pause();
  while (!bytes.empty()) {
    const ssize_t written = write(STDOUT_FILENO, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) std::_Exit(EXIT_FAILURE);
    if (written > 0) bytes.remove_prefix(written);
  }
  std::_Exit(EXIT_SUCCESS);
}

std::string refusal(const std::string& message) {
  protocol::Response response;
  response.status = protocol::Status::limit_exceeded;
  response.diagnostics = message;
  return encode(response);
}

/// Tells the overflow of the calling thread's stack from other faults, which keep their handler.
class StackGuard {
 public:
  explicit StackGuard(const std::string& subject)
      : refusal_(refusal(subject + " nests expressions, statements or types too deeply: the " +
                         "compiler's stack is limited to " + std::to_string(kStackMebibytes) +
                         " MiB")),
        end_(reinterpret_cast<std::uintptr_t>(this) - (std::uintptr_t{kStackMebibytes} << 20)) {
    current = this;
    // Systems differ in the order of its members.
    stack_t stack = {};
    stack.ss_sp = handler_stack_.data();
    stack.ss_size = handler_stack_.size();
    sigaltstack(&stack, nullptr);
    struct sigaction action{};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &action, &previous_);
  }

 private:
  static void on_fault(int signal, siginfo_t* fault, void* /*context*/) {
    // This covers the thread's own data above the guard, and a frame that leaps past the end.
    constexpr std::uintptr_t kSlack = 1 << 20;
    const auto address = reinterpret_cast<std::uintptr_t>(fault->si_addr);
    if (address - (current->end_ - kSlack) < 2 * kSlack) respond(current->refusal_);
    sigaction(signal, &current->previous_, nullptr);
    // A real fault happens again on return, but a signal that was sent does not.
    if (fault->si_code <= 0) raise(signal);
  }

  static inline const StackGuard* current = nullptr;

  std::string refusal_;
  std::uintptr_t end_;
  struct sigaction previous_{};
  std::array<std::byte, 1 << 16> handler_stack_;
};

/// Processor time, so that a busy or suspended machine refuses nothing.
std::uint64_t seconds_used() { return std::clock() / CLOCKS_PER_SEC; }

void enforce(const protocol::AdjustableLimit& limit, std::uint64_t used, const char* unit,
             const std::string& subject) {
  const std::uint32_t most = limit.value().value_or(limit.usual);
  if (most == 0 || used < most) return;
  abandon_at_limit("compiling " + subject + " takes more than the limit of " +
                   std::to_string(most) + unit + "; " + limit.variable + " raises it");
}

}  // namespace

void supervise(const std::string& subject, const std::function<protocol::Response()>& work) {
  const llvm::thread worker(std::optional(kStackMebibytes << 20), [&] {
    const StackGuard guard(subject);
    respond(encode(work()));
  });
  while (true) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    enforce(protocol::kCompileSeconds, seconds_used(), " s of processor time", subject);
    enforce(protocol::kCompileMebibytes, detail::resident_bytes() >> 20, " MiB of memory", subject);
  }
}

void abandon_at_limit(const std::string& message) { respond(refusal(message)); }

}  // namespace ingot::compiler
