#include "sdk/metal/memory.hpp"

#include <sys/mman.h>

#include <cstring>

#include "sdk/metal/platform.hpp"
#include "support/arithmetic.hpp"
#include "support/platform.hpp"

namespace ingot::sdk {
namespace {

using detail::round_up;

/// Up to here, comparing a buffer at each use is cheaper than changing its pages' protection.
constexpr std::size_t kMostComparedBytes = std::size_t{64} << 10;
/// Shipped kernels read a little past their buffers.
constexpr std::size_t kReadableSlack = 1024;
constexpr std::size_t kBufferAlignment = 256;
/// On a Mac, buffers from this size on start at a page, and programs wrap them again.
constexpr std::size_t kLeastPagedBytes = 16384;

/// Kernels update the last element of an array of halves through the whole word that holds it.
constexpr std::size_t kGranule = 16;

constinit std::atomic<std::size_t> total_bytes = 0;

/// Zeros, and how to free them.
std::pair<void*, std::function<void()>> allocate_on_host(std::size_t bytes) {
  const std::size_t length = round_up(bytes + kReadableSlack, kBufferAlignment);
  if (bytes < kLeastPagedBytes) {
    void* block = std::aligned_alloc(kBufferAlignment, length);
    if (block == nullptr) throw std::bad_alloc();
    return {std::memset(block, 0, length), [block] { std::free(block); }};
  }
  void* pages = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  detail::advise_huge_pages(pages, length);
  return {pages, [pages, length] { munmap(pages, length); }};
}

}  // namespace

Memory::Memory(std::size_t bytes, const void* initial) : size_(bytes) {
  const std::size_t padded = round_up(bytes, kGranule);
  if (platform().mirrors) {
    buffer_.emplace(platform().device, padded);
    is_blank_ = initial == nullptr;
    if (initial != nullptr) {
      const std::lock_guard lock(mirror_mutex());
      admit_access(initial, bytes, false);
      if (padded != bytes) platform().transfers.fill(*buffer_, std::byte{0});
      platform().transfers.write(*buffer_, {static_cast<const std::byte*>(initial), bytes});
    }
  } else {
    auto [block, release] = allocate_on_host(padded);
    host_ = static_cast<std::byte*>(block);
    release_ = std::move(release);
    if (initial != nullptr) std::memcpy(host_, initial, bytes);
    buffer_ = Buffer::adopt({host_, padded});
  }
  total_bytes += size_;
}

Memory::Memory(std::span<std::byte> wrapped, std::function<void()> release)
    : size_(wrapped.size()),
      is_wrapped_(true),
      host_(wrapped.data()),
      release_(std::move(release)) {
  if (!platform().mirrors) buffer_ = Buffer::adopt(wrapped);
  total_bytes += size_;
}

Memory::~Memory() {
  total_bytes -= size_;
  if (mirror_) {
    const std::lock_guard lock(mirror_mutex());
    mirror_.reset();
  }
  if (release_) release_();
}

std::size_t Memory::allocated_bytes() { return total_bytes; }

std::byte* Memory::contents() {
  if (!platform().mirrors) return host_;
  const std::lock_guard lock(mirror_mutex());
  if (host_ == nullptr) {
    if (size_ <= kMostComparedBytes && !validates()) {
      mirror_ = std::make_unique<ComparedMirror>(buffer(), is_blank_);
    } else {
      mirror_ = std::make_unique<GuardedMirror>(buffer(), is_blank_, host_accesses);
    }
    host_ = mirror_->host();
  }
  // The pointer may go to a system call or to another library, neither of which can take a fault.
  if (mirror_ && writing_batches == 0 && !host_accesses.is_in_flight()) mirror_->open();
  return host_;
}

const Buffer& Memory::buffer() {
  std::unique_lock lock(mirror_mutex(), std::defer_lock);
  if (is_wrapped_ && platform().mirrors) lock.lock();
  return buffer_ ? *buffer_ : buffer_.emplace(platform().device, size_);
}

void Memory::mirror_wrapped(const Stream& stream, bool writes) {
  if (mirror_ && (!writes || compared_mirror() != nullptr)) return;
  mirror_.reset();
  // The program's pages have no second mapping through which to fill them while they are guarded.
  const bool can_guard = !writes && (size_ > kMostComparedBytes || validates()) &&
                         (reinterpret_cast<std::uintptr_t>(host_) | size_) % page_size() == 0 &&
                         !overlaps_guard({host_, size_});
  if (can_guard) {
    mirror_ = std::make_unique<GuardedMirror>(buffer(), host_, host_accesses);
  } else {
    mirror_ = std::make_unique<ComparedMirror>(buffer(), host_, stream);
  }
}

void Memory::prepare(const Stream& stream, std::uint64_t batch, bool writes) {
  if (is_wrapped_) mirror_wrapped(stream, writes);
  if (is_blank_) stream.fill(buffer(), std::byte{0});
  is_blank_ = false;
  if (!mirror_) return;
  mirror_->upload(stream, batch);
  if (writes) mirror_->note_device_write();
}

}  // namespace ingot::sdk
