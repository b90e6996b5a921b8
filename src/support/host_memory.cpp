// Makes a failure of any allocation inside the library an `Error`. The linker's `--wrap` sends the
// library's own calls here, and leaves those of the host program alone.
#include <fmt/format.h>

#include <cstddef>
#include <new>

#include "ingot/error.hpp"

namespace ingot::detail {
namespace {

/// Made ahead of need, since copying an `Error` allocates nothing, and never destroyed.
const Error& exhausted() {
  static const Error& error = *new Error(ErrorKind::out_of_memory, "the host is out of memory");
  return error;
}

[[gnu::constructor]] void prepare_for_exhaustion() { exhausted(); }

[[noreturn]] void refuse(std::size_t bytes) {
  // The message needs a small allocation, whose failure leads back here.
  constexpr std::size_t kSmallBytes = 1024;
  if (bytes > kSmallBytes) {
    try {
      throw Error(ErrorKind::out_of_memory,
                  fmt::format("cannot allocate {} bytes of host memory", bytes));
    } catch (const std::bad_alloc&) {
      throw Error(exhausted());
    }
  }
  throw Error(exhausted());
}

}  // namespace

// The symbols are those of `operator new`, its aligned form and `std::__throw_length_error`.
void* real_new(std::size_t bytes) asm("__real__Znwm");
void* checked_new(std::size_t bytes) asm("__wrap__Znwm");
void* real_aligned_new(std::size_t bytes,
                       std::align_val_t alignment) asm("__real__ZnwmSt11align_val_t");
void* checked_aligned_new(std::size_t bytes,
                          std::align_val_t alignment) asm("__wrap__ZnwmSt11align_val_t");
[[noreturn]] void refuse_length(const char* where) asm("__wrap__ZSt20__throw_length_errorPKc");

void* checked_new(std::size_t bytes) try { return real_new(bytes); } catch (const std::bad_alloc&) {
  refuse(bytes);
}

void* checked_aligned_new(std::size_t bytes, std::align_val_t alignment) try {
  return real_aligned_new(bytes, alignment);
} catch (const std::bad_alloc&) {
  refuse(bytes);
}

void refuse_length(const char* /*where*/) {
  throw Error(ErrorKind::out_of_memory, "cannot allocate more host memory than has addresses");
}

}  // namespace ingot::detail
