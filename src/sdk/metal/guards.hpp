// Pages that are protected so that the host's accesses to them can be seen.
#pragma once

#include <cstddef>
#include <span>

namespace ingot::sdk {

class Guarded {
 public:
  /// Makes those bytes accessible. False if that cannot be, as in a file mapped for reading.
  virtual bool admit(std::size_t offset, std::size_t bytes, bool writes) = 0;

 protected:
  ~Guarded() = default;
};

// The caller of these three holds the mirrors' lock.
void add_guard(std::span<std::byte> pages, Guarded& owner);
void remove_guard(const Guarded& owner);
bool overlaps_guard(std::span<const std::byte> bytes);

/// Does what a fault on each of those bytes would. The operating system and the GPU's driver cannot
/// take such a fault, so this comes before either gets a pointer of the program's.
void admit_access(const void* start, std::size_t bytes, bool writes);

std::size_t page_size();

}  // namespace ingot::sdk
