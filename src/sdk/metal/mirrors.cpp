#include "sdk/metal/mirrors.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "ingot/array.hpp"
#include "sdk/metal/platform.hpp"
#include "support/arithmetic.hpp"

namespace ingot::sdk {
namespace {

using detail::divide_rounding_up;
using detail::round_up;

constexpr std::size_t kHostAlignment = 256;
/// Each run of protection is a mapping, of which a process may have only so many.
constexpr std::size_t kMostChunks = 256;
constexpr std::size_t kLeastChunkBytes = std::size_t{64} << 10;

void download(std::span<std::byte> bytes, const Buffer& buffer, std::size_t offset) {
  platform().transfers.read_into(bytes, Array(buffer, DType::uint8, {bytes.size()}, offset),
                                 DType::uint8);
}

std::size_t chunk_bytes_for(std::size_t bytes) {
  // Validation sees only the first access to a chunk.
  const std::size_t least = validates() ? 1 : kLeastChunkBytes;
  return round_up(std::max(divide_rounding_up(bytes, kMostChunks), least), page_size());
}

}  // namespace

ComparedMirror::ComparedMirror(Buffer buffer, bool is_blank)
    : Mirror(std::move(buffer)), agreed_(buffer_.size()) {
  own_.reset(static_cast<std::byte*>(
      std::aligned_alloc(kHostAlignment, round_up(agreed_.size(), kHostAlignment))));
  if (!own_) throw std::bad_alloc();
  host_ = own_.get();
  if (!is_blank) download(agreed_, buffer_, 0);
  std::ranges::copy(agreed_, host_);
}

ComparedMirror::ComparedMirror(Buffer buffer, std::byte* host, const Stream& stream)
    : Mirror(std::move(buffer)), agreed_(host, host + buffer_.size()) {
  host_ = host;
  stream.write(buffer_, agreed_);
}

void ComparedMirror::upload(const Stream& stream, std::uint64_t batch) {
  if (std::exchange(compared_in_, batch) == batch) return;
  if (std::memcmp(host_, agreed_.data(), agreed_.size()) == 0) return;
  if (merged_writes_ != device_writes_) {
    // The upload would undo what the device is writing between the host's changes.
    std::vector<std::byte> latest(agreed_.size());
    download(latest, buffer_, 0);
    merge(latest, device_writes_);
  }
  std::memcpy(agreed_.data(), host_, agreed_.size());
  stream.write(buffer_, agreed_);
}

void ComparedMirror::merge(std::span<const std::byte> bytes, std::uint64_t writes) {
  if (writes <= merged_writes_) return;
  merged_writes_ = writes;
  // The host may be writing other bytes at this very moment, so only those that changed are stored.
  constexpr std::size_t kBlock = 64;
  for (std::size_t start = 0; start < bytes.size(); start += kBlock) {
    const std::size_t end = std::min(start + kBlock, bytes.size());
    if (std::memcmp(&bytes[start], &agreed_[start], end - start) == 0) continue;
    for (std::size_t at = start; at < end; ++at) {
      if (bytes[at] != agreed_[at]) host_[at] = agreed_[at] = bytes[at];
    }
  }
}

GuardedMirror::GuardedMirror(Buffer buffer, bool is_blank, HostAccesses& watcher)
    : Mirror(std::move(buffer)),
      watcher_(watcher),
      mapped_bytes_(round_up(buffer_.size(), page_size())),
      chunk_bytes_(chunk_bytes_for(mapped_bytes_)),
      states_(divide_rounding_up(mapped_bytes_, chunk_bytes_),
              is_blank ? State::clean : State::stale) {
  const int file = memfd_create("MTLBuffer", MFD_CLOEXEC);
  void* front = MAP_FAILED;
  void* back = MAP_FAILED;
  if (file >= 0 && ftruncate(file, static_cast<off_t>(mapped_bytes_)) == 0) {
    front = mmap(nullptr, mapped_bytes_, is_blank ? PROT_READ : PROT_NONE, MAP_SHARED, file, 0);
    back = mmap(nullptr, mapped_bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  }
  if (file >= 0) close(file);
  if (front == MAP_FAILED || back == MAP_FAILED) {
    for (void* pages : {front, back}) {
      if (pages != MAP_FAILED) munmap(pages, mapped_bytes_);
    }
    throw std::bad_alloc();
  }
  host_ = static_cast<std::byte*>(front);
  back_door_ = static_cast<std::byte*>(back);
  add_guard({host_, mapped_bytes_}, *this);
}

GuardedMirror::GuardedMirror(Buffer buffer, std::byte* host, HostAccesses& watcher)
    : Mirror(std::move(buffer)),
      watcher_(watcher),
      mapped_bytes_(buffer_.size()),
      chunk_bytes_(chunk_bytes_for(mapped_bytes_)),
      states_(divide_rounding_up(mapped_bytes_, chunk_bytes_), State::dirty),
      back_door_(host),
      may_be_dirty_(true) {
  host_ = host;
  add_guard({host_, mapped_bytes_}, *this);
}

GuardedMirror::~GuardedMirror() {
  if (back_door_ == host_) {
    set_state(0, states_.size(), State::dirty);
    remove_guard(*this);
    return;
  }
  remove_guard(*this);
  munmap(host_, mapped_bytes_);
  munmap(back_door_, mapped_bytes_);
}

void GuardedMirror::for_each_run(std::size_t first, std::size_t end, State state,
                                 const auto& visit) {
  while (first < end) {
    std::size_t last = first;
    while (last < end && states_[last] == state) ++last;
    if (last != first) visit(first, last);
    first = last + 1;
  }
}

std::span<std::byte> GuardedMirror::unguarded(std::size_t first, std::size_t end) const {
  return {back_door_ + first * chunk_bytes_,
          back_door_ + std::min(end * chunk_bytes_, buffer_.size())};
}

bool GuardedMirror::set_state(std::size_t first, std::size_t end, State state) {
  constexpr std::array kProtections = {PROT_NONE, PROT_READ, PROT_READ | PROT_WRITE};
  const std::size_t offset = first * chunk_bytes_;
  if (mprotect(host_ + offset, std::min(end * chunk_bytes_, mapped_bytes_) - offset,
               kProtections[static_cast<std::size_t>(state)]) != 0) {
    return false;
  }
  std::fill_n(&states_[first], end - first, state);
  may_be_dirty_ |= state == State::dirty;
  is_all_stale_ = false;
  return true;
}

void GuardedMirror::upload(const Stream& stream, std::uint64_t /*batch*/) {
  if (!may_be_dirty_) return;
  for_each_run(0, states_.size(), State::dirty, [&](std::size_t first, std::size_t end) {
    if (!set_state(first, end, State::clean)) throw std::bad_alloc();
    stream.write(buffer_, unguarded(first, end), first * chunk_bytes_);
  });
  may_be_dirty_ = false;
}

void GuardedMirror::note_device_write() {
  if (is_all_stale_) return;
  if (!set_state(0, states_.size(), State::stale)) throw std::bad_alloc();
  is_all_stale_ = true;
}

bool GuardedMirror::raise(std::size_t first, std::size_t end, State least) {
  bool is_open = true;
  for_each_run(first, end, State::stale, [&](std::size_t from, std::size_t to) {
    try {
      download(unguarded(from, to), buffer_, from * chunk_bytes_);
    } catch (const std::exception& error) {
      // Nothing can be thrown at a load. The command buffer that failed has its own error.
      print_problem(fmt::format("a buffer's contents are lost: {}", error.what()));
    }
    is_open &= set_state(from, to, State::clean);
  });
  return is_open && (least == State::clean || set_state(first, end, least));
}

void GuardedMirror::open() {
  if (!std::ranges::all_of(states_, [](State state) { return state == State::dirty; })) {
    raise(0, states_.size(), State::dirty);
  }
}

bool GuardedMirror::admit(std::size_t offset, std::size_t bytes, bool writes) {
  watcher_.check(offset, bytes, writes);
  return raise(offset / chunk_bytes_, divide_rounding_up(offset + bytes, chunk_bytes_),
               writes ? State::dirty : State::clean);
}

}  // namespace ingot::sdk
