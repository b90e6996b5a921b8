#include "kernels/arguments.hpp"

#include <algorithm>
#include <bit>

#include "runtime/array_state.hpp"
#include "support/access.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
namespace {

constexpr std::uint32_t kGranule = 16;

void check_index(std::string_view what, std::uint32_t index,
                 std::uint32_t slots = protocol::kBufferSlots) {
  if (index >= slots) {
    fail(ErrorKind::limit_exceeded, "{} index {} is beyond Metal's {} slots", what, index, slots);
  }
}

template <class Entry>
const Entry* find_entry(const std::vector<Entry>& entries, std::uint32_t index) {
  const auto found = std::ranges::lower_bound(entries, index, {}, &Entry::index);
  return found != entries.end() && found->index == index ? &*found : nullptr;
}

template <class Entry>
void put_entry(std::vector<Entry>& entries, Entry entry) {
  const auto place = std::ranges::lower_bound(entries, entry.index, {}, &Entry::index);
  if (place != entries.end() && place->index == entry.index) {
    *place = std::move(entry);
  } else {
    entries.insert(place, std::move(entry));
  }
}

/// A compiled function may be called with any array, also one that it has captured.
bool may_overlap(const Storage& a, const Storage& b) {
  const auto is_callers = [](const Storage& storage) {
    return storage.first_input_byte || !storage.is_placeholder();
  };
  return a.overlaps(b) ||
         ((a.first_input_byte || b.first_input_byte) && is_callers(a) && is_callers(b));
}

}  // namespace

std::uint32_t capacity_for(std::size_t bytes) {
  return std::bit_ceil(std::max(static_cast<std::uint32_t>(bytes), kGranule));
}

Slot& Arguments::reset(std::uint32_t index, Slot::Kind kind) {
  check_index("buffer", index);
  byte_slots_ &= ~(1U << index);
  memory_slots_ &= ~(1U << index);
  if (kind == Slot::Kind::memory) memory_slots_ |= 1U << index;
  Slot& slot = slots_[index];
  slot.kind = kind;
  slot.broadcast = false;
  slot.storage = nullptr;
  slot.strided_view.reset();
  slot.shaped = nullptr;
  slot.dtype.reset();
  slot.offset = slot.size = slot.below = 0;
  return slot;
}

void Arguments::bind(std::uint32_t index, const Array& array) {
  bind_from(index, array, state_of(array).offset);
}

void Arguments::bind_shaped(std::uint32_t index, const Array& array) {
  bind(index, array);
  slots_[index].shaped = &state_of(array);
}

void Arguments::bind_from(std::uint32_t index, const Array& array, std::size_t offset) {
  const ArrayState& view = state_of(array);
  Slot& slot = reset(index, Slot::Kind::memory);
  slot.broadcast = view.broadcast;
  slot.dtype = view.dtype;
  slot.storage = &state_of(view.buffer);
  slot.offset = offset;
  slot.size = view.end - offset;
  slot.below = offset - view.begin;
  if (!view.contiguous) slot.strided_view = Access::pointer(array);
}

void Arguments::bind(std::uint32_t index, const Buffer& buffer, std::size_t offset) {
  const Storage& storage = state_of(buffer);
  if (offset > storage.size) {
    fail(ErrorKind::invalid_dispatch, "offset {} for buffer {} is beyond its {} bytes", offset,
         index, storage.size);
  }
  Slot& slot = reset(index, Slot::Kind::memory);
  slot.storage = &storage;
  slot.offset = offset;
  slot.size = storage.size - offset;
}

void Arguments::mark(std::uint32_t index, Slot::Kind kind) { reset(index, kind); }

std::span<std::byte> Arguments::bind_bytes(std::uint32_t index, std::size_t size) {
  check_index("buffer", index);
  if (size > protocol::kMaxInlineBytes) {
    fail(ErrorKind::limit_exceeded,
         "{} bytes for buffer {} are above Metal's limit of {}; bind a buffer instead", size, index,
         protocol::kMaxInlineBytes);
  }
  slots_[index].data.assign(capacity_for(size), std::byte{0});
  Slot& slot = reset(index, Slot::Kind::bytes);
  slot.size = size;
  byte_slots_ |= 1U << index;
  return std::span(slot.data).first(size);
}

protocol::Overlaps Arguments::overlaps() const {
  protocol::Overlaps found;
  for (std::uint32_t rest = memory_slots_; rest != 0;) {
    const int first = std::countr_zero(rest);
    rest &= rest - 1;
    for (std::uint32_t others = rest; others != 0; others &= others - 1) {
      const int second = std::countr_zero(others);
      if (may_overlap(*slots_[first].storage, *slots_[second].storage)) {
        found.join(1U << first | 1U << second);
      }
    }
  }
  for (auto texture = textures_.begin(); texture != textures_.end(); ++texture) {
    const Storage& texels = state_of(texture->texture->buffer);
    for (std::uint32_t rest = memory_slots_; rest != 0; rest &= rest - 1) {
      const int index = std::countr_zero(rest);
      if (may_overlap(texels, *slots_[index].storage)) {
        found.join(protocol::Overlaps::kTextures | 1U << index);
      }
    }
    for (const TextureSlot& other : std::span(textures_.begin(), texture)) {
      if (may_overlap(texels, state_of(other.texture->buffer))) {
        found.join(protocol::Overlaps::kTextures);
      }
    }
  }
  return found;
}

void Arguments::bind_texture(std::uint32_t index, std::shared_ptr<const TextureState> texture) {
  check_index("texture", index, protocol::kTextureSlots);
  put_entry(textures_, {index, std::move(texture)});
}

void Arguments::bind_sampler(std::uint32_t index, std::uint64_t bits) {
  check_index("sampler", index, protocol::kSamplerSlots);
  put_entry(samplers_, {index, bits});
}

const TextureSlot* Arguments::texture(std::uint32_t index) const {
  return find_entry(textures_, index);
}

const SamplerSlot* Arguments::sampler(std::uint32_t index) const {
  return find_entry(samplers_, index);
}

void Arguments::set_threadgroup_memory(std::uint32_t index, std::size_t length) {
  check_index("threadgroup memory", index);
  if (length > protocol::kMaxThreadgroupBytes) {
    fail(ErrorKind::limit_exceeded,
         "{} bytes of threadgroup memory at index {} are above Metal's limit of {}", length, index,
         protocol::kMaxThreadgroupBytes);
  }
  threadgroup_memory_[index] = round_up(static_cast<std::uint32_t>(length), kGranule);
}

}  // namespace ingot::detail
