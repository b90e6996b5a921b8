// Replaces the global allocation functions, for Ingot's library as well. The standard library's
// array and nothrow forms call these.
#include "allocations.hpp"

#ifdef __APPLE__
#include <malloc/malloc.h>
#else
#include <malloc.h>
#endif

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace {

std::atomic<std::size_t> count{0};
std::atomic<std::size_t> held{0};
std::atomic<std::size_t> peak{0};

std::size_t size_of_block(void* memory) {
#ifdef __APPLE__
  return malloc_size(memory);
#else
  return malloc_usable_size(memory);
#endif
}

void* counted(void* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  count.fetch_add(1, std::memory_order_relaxed);
  if (const std::size_t now = held += size_of_block(memory); now > peak) peak = now;
  return memory;
}

void release(void* memory) {
  held -= size_of_block(memory);
  std::free(memory);
}

}  // namespace

std::size_t bench::allocation_count() { return count.load(std::memory_order_relaxed); }

std::size_t bench::peak_heap_growth(const std::function<void()>& action) {
  const std::size_t before = peak = held.load();
  action();
  return peak - before;
}

void* operator new(std::size_t size) {
  return counted(std::malloc(std::max<std::size_t>(size, 1)));
}

void* operator new(std::size_t size, std::align_val_t alignment) {
  const auto unit = static_cast<std::size_t>(alignment);
  return counted(std::aligned_alloc(unit, (size / unit + 1) * unit));
}

void operator delete(void* memory) noexcept { release(memory); }
void operator delete(void* memory, std::size_t) noexcept { release(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { release(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { release(memory); }
