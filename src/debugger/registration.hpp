#pragma once

#include <cstdint>
#include <string>

#include "protocol/messages.hpp"

namespace ingot::debugger {

/// A node of the list in which gdb and lldb look for generated code.
struct CodeEntry {
  CodeEntry* next = nullptr;
  CodeEntry* previous = nullptr;
  const char* object = nullptr;
  std::uint64_t object_bytes = 0;
};

/// While it exists, a debugger knows the lines and variables of the image at that address.
class Registration {
 public:
  Registration(const protocol::Commentary& commentary, std::uint64_t address);
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration();

 private:
  std::string object_;
  CodeEntry entry_;
};

}  // namespace ingot::debugger
