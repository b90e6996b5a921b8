#include "sdk/metal/guards.hpp"

#include <ucontext.h>
#include <unistd.h>

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>

#include "sdk/metal/platform.hpp"

namespace ingot::sdk {
namespace {

/// Any fault or system call in the process asks whether its address is guarded, and may not wait
/// for a lock to learn that it is not. So entries are reused, and never freed.
struct Guard {
  std::atomic<std::uintptr_t> begin = 0;
  std::atomic<std::uintptr_t> end = 0;  ///< 0 while the entry is free.
  Guarded* owner = nullptr;
  Guard* next = nullptr;

  [[nodiscard]] bool overlaps(std::uintptr_t start, std::size_t bytes) const {
    return start < end.load() && begin.load() < start + bytes;
  }
};

constinit std::atomic<Guard*> first_guard = nullptr;
/// What the program believes that a fault does, once `on_fault` has taken its place.
struct sigaction programs_action;
constinit std::atomic<bool> handles_faults = false;

int set_action(int signal, const struct sigaction* action, struct sigaction* previous) {
  static auto* const next = [] {
    // There is no next one where this library comes after the C library, as when it is a plugin's.
    void* after = dlsym(RTLD_NEXT, "sigaction");
    return reinterpret_cast<decltype(&set_action)>(
        after != nullptr ? after : dlsym(RTLD_DEFAULT, "sigaction"));
  }();
  return next(signal, action, previous);
}

/// Whether some guard had those bytes, and has opened them.
bool admit_guarded(const void* pointer, std::size_t bytes, bool writes) {
  const auto start = reinterpret_cast<std::uintptr_t>(pointer);
  bool admitted = false;
  for (const Guard* guard = first_guard.load(); guard != nullptr; guard = guard->next) {
    if (!guard->overlaps(start, bytes)) continue;
    const int saved_errno = errno;
    const std::lock_guard lock(mirror_mutex());
    if (guard->overlaps(start, bytes)) {
      const std::uintptr_t from = std::max(start, guard->begin.load());
      const std::uintptr_t to = std::min(start + bytes, guard->end.load());
      admitted |= guard->owner->admit(from - guard->begin.load(), to - from, writes);
    }
    errno = saved_errno;
  }
  return admitted;
}

bool is_write([[maybe_unused]] const mcontext_t& machine) {
#ifdef __x86_64__
  return (machine.gregs[REG_ERR] & 2) != 0;
#else
  const auto* record = reinterpret_cast<const _aarch64_ctx*>(machine.__reserved);
  for (; record->magic != 0; record += record->size / sizeof *record) {
    if (record->magic == ESR_MAGIC)
      return (reinterpret_cast<const esr_context*>(record)->esr & 64) != 0;
  }
  return true;
#endif
}

/// The fault comes from a load or a store of the program's own, and not at just any moment. That is
/// why this may take a lock and call the driver.
void on_fault(int signal, siginfo_t* fault, void* context) {
  const bool writes = is_write(static_cast<ucontext_t*>(context)->uc_mcontext);
  if (fault->si_code > 0 && admit_guarded(fault->si_addr, 1, writes)) return;
  const struct sigaction action = programs_action;
  if ((action.sa_flags & SA_RESETHAND) != 0) programs_action = {};
  if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(signal, fault, context);
  } else if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
    action.sa_handler(signal);
  } else {
    const struct sigaction standard{};
    set_action(signal, &standard, nullptr);
    // A true fault happens again, where a debugger should see it.
    if (fault->si_code <= 0) std::raise(signal);
  }
}

void handle_faults() {
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_NODEFER;
  set_action(SIGSEGV, &action, &programs_action);
  handles_faults = true;
}

}  // namespace

void add_guard(std::span<std::byte> pages, Guarded& owner) {
  if (!handles_faults) handle_faults();
  Guard* guard = first_guard.load();
  while (guard != nullptr && guard->owner != nullptr) guard = guard->next;
  if (guard == nullptr) {
    guard = new Guard{.next = first_guard.load()};
    first_guard = guard;
  }
  guard->owner = &owner;
  guard->begin = reinterpret_cast<std::uintptr_t>(pages.data());
  guard->end = guard->begin + pages.size();
}

void remove_guard(const Guarded& owner) {
  for (Guard* guard = first_guard.load(); guard != nullptr; guard = guard->next) {
    if (guard->owner != &owner) continue;
    guard->end = 0;
    guard->owner = nullptr;
    return;
  }
}

bool overlaps_guard(std::span<const std::byte> bytes) {
  for (const Guard* guard = first_guard.load(); guard != nullptr; guard = guard->next) {
    if (guard->overlaps(reinterpret_cast<std::uintptr_t>(bytes.data()), bytes.size())) return true;
  }
  return false;
}

void admit_access(const void* start, std::size_t bytes, bool writes) {
  if (bytes != 0) admit_guarded(start, bytes, writes);
}

std::size_t page_size() {
  static const auto bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return bytes;
}

}  // namespace ingot::sdk

// Test frameworks and crash reporters set a handler of their own at any time. These take the place
// of the C library's functions, and put such a handler behind the one that opens guarded pages.

extern "C" [[gnu::visibility("default")]] int interposed_sigaction(
    int signal, const struct sigaction* action, struct sigaction* previous) __asm__("sigaction");
extern "C" [[gnu::visibility("default")]] sighandler_t interposed_signal(
    int signal, sighandler_t handler) __asm__("signal");

int interposed_sigaction(int signal, const struct sigaction* action, struct sigaction* previous) {
  using namespace ingot::sdk;
  if (signal != SIGSEGV || !handles_faults) return set_action(signal, action, previous);
  const struct sigaction replaced = programs_action;
  if (action != nullptr) programs_action = *action;
  if (previous != nullptr) *previous = replaced;
  return 0;
}

sighandler_t interposed_signal(int signal, sighandler_t handler) {
  struct sigaction action{};
  struct sigaction previous{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  return interposed_sigaction(signal, &action, &previous) == 0 ? previous.sa_handler : SIG_ERR;
}
