#include "sanitizer/written_bytes.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "support/fail.hpp"

namespace ingot::sanitizer {
namespace {

constexpr std::size_t kWordBits = 64;
constexpr std::uint64_t kWholeWord = ~std::uint64_t{0};

/// Calls `visit(index, mask)` for the words that hold those bits.
void for_each_word(std::size_t first, std::size_t count, const auto& visit) {
  while (count != 0) {
    const std::size_t taken = std::min(count, kWordBits - first % kWordBits);
    visit(first / kWordBits, kWholeWord >> (kWordBits - taken) << first % kWordBits);
    first += taken;
    count -= taken;
  }
}

}  // namespace

WrittenBytes::WrittenBytes(std::uint64_t address, std::size_t size)
    : address_(address),
      size_(size),
      // Unlike `new`, this leaves the pages of a large block untouched.
      bits_(static_cast<std::uint64_t*>(std::calloc(size / kWordBits + 1, sizeof(std::uint64_t))),
            std::free) {
  if (!bits_)
    detail::fail(ErrorKind::out_of_memory, "the sanitizer has no room to watch {} bytes", size);
}

void WrittenBytes::set(std::uint64_t address, std::size_t bytes, bool written) {
  const std::uint64_t offset = address - address_;
  if (offset >= size_) return;
  for_each_word(offset, std::min<std::size_t>(bytes, size_ - offset),
                [&](std::size_t index, std::uint64_t mask) {
                  if (!written) {
                    word(index).fetch_and(~mask, std::memory_order_relaxed);
                  } else if (mask == kWholeWord) {
                    word(index).store(mask, std::memory_order_relaxed);
                  } else if ((word(index).load(std::memory_order_relaxed) & mask) != mask) {
                    word(index).fetch_or(mask, std::memory_order_relaxed);
                  }
                });
}

void WrittenBytes::set(const Span& stores) {
  if (stores.stride == stores.size)
    return set(stores.address, std::size_t{stores.count} * stores.size);
  stores.for_each([&](const Touch& store) { set(store.address, store.size); });
}

bool WrittenBytes::has_any(std::uint64_t address, std::size_t bytes) const {
  const std::uint64_t offset = address - address_;
  if (offset >= size_ || bytes > size_ - offset) return true;
  std::uint64_t found = 0;
  for_each_word(offset, bytes, [&](std::size_t index, std::uint64_t mask) {
    found |= word(index).load(std::memory_order_relaxed) & mask;
  });
  return found != 0;
}

std::optional<std::uint64_t> WrittenBytes::find_gap(std::uint64_t address, std::size_t bytes,
                                                    std::size_t run) const {
  std::size_t length = 0;
  for (std::size_t at = address - address_, end = at + bytes; at < end;) {
    const std::uint64_t bits = word(at / kWordBits).load(std::memory_order_relaxed);
    length = (bits >> at % kWordBits & 1) != 0 ? 0 : length + 1;
    at += bits == kWholeWord ? kWordBits - at % kWordBits : 1;
    if (length == run) return address_ + at - run;
  }
  return std::nullopt;
}

void WrittenBytes::note_writer(Finding blame, std::size_t element_bytes) {
  const std::lock_guard lock(mutex_);
  blame_ = std::move(blame);
  element_bytes_ = std::max<std::size_t>(element_bytes, 1);
}

std::optional<Finding> WrittenBytes::check_taken(std::uint64_t address, std::size_t bytes) const {
  const std::lock_guard lock(mutex_);
  const auto gap = blame_ ? find_gap(address, bytes, element_bytes_) : std::nullopt;
  if (!gap) return std::nullopt;
  Finding finding = *blame_;
  finding.access.offset = static_cast<std::int64_t>(*gap - address_);
  finding.detail = fmt::format(
      "the host takes '{}', which is uninitialized at byte {}: nothing has written there",
      finding.variable->name, finding.access.offset);
  return finding;
}

}  // namespace ingot::sanitizer
