#include "sdk/metal/guards.hpp"

#include <ucontext.h>
#include <unistd.h>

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
struct sigaction earlier_action;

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
  if ((earlier_action.sa_flags & SA_SIGINFO) != 0) {
    earlier_action.sa_sigaction(signal, fault, context);
  } else if (earlier_action.sa_handler != SIG_DFL && earlier_action.sa_handler != SIG_IGN) {
    earlier_action.sa_handler(signal);
  } else {
    std::signal(signal, SIG_DFL);
    // A true fault happens again, where a debugger should see it.
    if (fault->si_code <= 0) std::raise(signal);
  }
}

void handle_faults() {
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_NODEFER;
  sigaction(SIGSEGV, &action, &earlier_action);
}

}  // namespace

void add_guard(std::span<std::byte> pages, Guarded& owner) {
  if (first_guard.load() == nullptr) handle_faults();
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
