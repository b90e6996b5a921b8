#include "debugger/registration.hpp"

#include <cstring>

#include "support/lazy.hpp"

namespace ingot::debugger {

enum class ListChange : std::uint32_t { none, added, removed };

struct CodeList {
  std::uint32_t version = 1;
  ListChange change = ListChange::none;
  CodeEntry* changed = nullptr;
  CodeEntry* first = nullptr;
};

// A debugger finds these by name, and stops in the function. It is protected, so that an LLVM in
// the same process keeps its own list.
#ifdef __ELF__
#define INGOT_FOR_DEBUGGERS [[gnu::visibility("protected"), gnu::used]]
#else
#define INGOT_FOR_DEBUGGERS [[gnu::used]]
#endif
INGOT_FOR_DEBUGGERS CodeList code_list __asm__("__jit_debug_descriptor");
INGOT_FOR_DEBUGGERS [[gnu::noinline]] void tell_debugger() __asm__("__jit_debug_register_code");
void tell_debugger() { __asm__ volatile("" ::: "memory"); }

namespace {

detail::ForkSafeMutex& list_mutex() {
  return detail::process_wide([] { return detail::ForkSafeMutex(); });
}

void announce(ListChange change, CodeEntry& entry) {
  code_list.change = change;
  code_list.changed = &entry;
  tell_debugger();
}

}  // namespace

Registration::Registration(const protocol::Commentary& commentary, std::uint64_t address)
    : object_(commentary.object) {
  for (const std::uint32_t offset : commentary.section_addresses) {
    std::uint64_t word = 0;
    std::memcpy(&word, &object_.at(offset), sizeof word);
    word += address;
    std::memcpy(&object_[offset], &word, sizeof word);
  }
  const std::lock_guard lock(list_mutex());
  entry_ = {code_list.first, nullptr, object_.data(), object_.size()};
  if (entry_.next != nullptr) entry_.next->previous = &entry_;
  code_list.first = &entry_;
  announce(ListChange::added, entry_);
}

Registration::~Registration() {
  const std::lock_guard lock(list_mutex());
  (entry_.previous != nullptr ? entry_.previous->next : code_list.first) = entry_.next;
  if (entry_.next != nullptr) entry_.next->previous = entry_.previous;
  announce(ListChange::removed, entry_);
}

}  // namespace ingot::debugger
