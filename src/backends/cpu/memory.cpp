#include "backends/cpu/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "backends/cpu/slack.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/platform.hpp"

namespace ingot::backend::cpu {
namespace {

using detail::advise_huge_pages;
using detail::round_up;

constexpr std::size_t kAlignment = 256;
/// Slack that is never touched takes no room, once a buffer is large enough for pages of its own.
constexpr std::size_t kLargeSlack = std::size_t{64} << 10;
constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

// Large buffers start at differing distances from a huge page. If they did not, element i of each
// would compete for one cache set, and loads from one would appear to depend on stores to another.
constexpr std::size_t kStaggerStep = 4096 + kAlignment;
constexpr std::size_t kStaggerCount = 16;
constexpr std::size_t kMappedSlack = kStaggerStep * kStaggerCount + kLargeSlack;

std::byte* map_pages(std::size_t bytes, int flags = 0) {
  void* pages =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  return pages == MAP_FAILED ? nullptr : static_cast<std::byte*>(pages);
}

std::size_t mapped_bytes(std::size_t bytes) { return round_up(bytes + kMappedSlack, page_bytes()); }

Address allocate_on_huge_pages(std::size_t bytes) {
  const std::size_t length = mapped_bytes(bytes);
  const auto reserved = reinterpret_cast<Address>(map_pages(length + kHugePageBytes));
  if (reserved == 0) return 0;
  const Address start = round_up(reserved, kHugePageBytes);
  if (start != reserved) munmap(to_pointer(reserved), start - reserved);
  munmap(to_pointer(start + length), reserved + kHugePageBytes - start);
  advise_huge_pages(to_pointer(start), length);
  static std::atomic<std::size_t> allocations = 0;
  return start + allocations.fetch_add(1, std::memory_order_relaxed) % kStaggerCount * kStaggerStep;
}

}  // namespace

std::size_t page_bytes() {
  static const auto bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return bytes;
}

Address allocate_buffer(std::size_t bytes) {
  if (bytes >= kHugePageBytes) return allocate_on_huge_pages(bytes);
  const std::size_t slack = bytes < kLargeSlack ? kSlackBytes : kLargeSlack;
  return reinterpret_cast<Address>(
      std::aligned_alloc(kAlignment, round_up(bytes + slack, kAlignment)));
}

void release_buffer(Address address, std::size_t bytes) noexcept {
  if (bytes >= kHugePageBytes) {
    munmap(to_pointer(address - address % kHugePageBytes), mapped_bytes(bytes));
  } else {
    std::free(to_pointer(address));
  }
}

Pages::Pages(std::size_t bytes, int flags) : data_(map_pages(bytes, flags)), size_(bytes) {
  if (data_ == nullptr) {
    detail::fail(ErrorKind::out_of_memory, "cannot map {} bytes: {}", bytes,
                 detail::describe_errno(errno));
  }
}

Pages::Pages(Pages&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}

Pages& Pages::operator=(Pages&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

void Pages::prefer_huge_pages() const {
  if (size_ >= kHugePageBytes) advise_huge_pages(data_, size_);
}

Pages::~Pages() {
  if (data_ != nullptr) munmap(data_, size_);
}

}  // namespace ingot::backend::cpu
