#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "ingot/array.hpp"
#include "protocol/launch.hpp"
#include "protocol/overlaps.hpp"
#include "runtime/storage.hpp"
#include "runtime/texture_state.hpp"

namespace ingot::detail {

/// What one buffer index holds.
struct Slot {
  enum class Kind : std::uint8_t {
    unbound,
    promised,  ///< A buffer will be bound before the launch.
    null,
    memory,
    bytes,
  };

  Kind kind = Kind::unbound;
  bool broadcast = false;
  const Storage* storage = nullptr;
  std::size_t offset = 0;
  std::size_t size = 0;   ///< The bytes from the offset to the end of what is bound.
  std::size_t below = 0;  ///< The bytes before the offset, which negative strides reach.
  std::weak_ptr<const ArrayState> strided_view;  ///< For the sanitizer, which knows of gaps.
  std::optional<DType> dtype;                    ///< Likewise, if an array is bound.
  const ArrayState* shaped = nullptr;            ///< For a tensor argument.
  std::vector<std::byte> data;
};

/// Memory that a kernel reaches through an address inside another argument.
struct IndirectUse {
  const Storage* storage;
  Effect effect;
  std::shared_ptr<const TextureState> texture = {};  ///< If the memory is used as one.
};

struct TextureSlot {
  std::uint32_t index;
  std::shared_ptr<const TextureState> texture;
};

struct SamplerSlot {
  std::uint32_t index;
  std::uint64_t bits;
};

/// The room reserved for bytes of this size. Sizes that share it share their compiled code.
std::uint32_t capacity_for(std::size_t bytes);

/// A launch's arguments by index. It does not keep buffers alive. Each setter checks Metal's limits
/// and changes nothing if it throws.
class Arguments {
 public:
  void bind(std::uint32_t index, const Array& array);
  /// It can also serve a tensor argument, so the caller keeps the array itself alive.
  void bind_shaped(std::uint32_t index, const Array& array);
  void bind(std::uint32_t index, const Buffer& buffer, std::size_t offset);
  /// The whole view, through a pointer to the element at `offset` in its buffer.
  void bind_from(std::uint32_t index, const Array& array, std::size_t offset);
  /// `kind` is `promised` or `null`.
  void mark(std::uint32_t index, Slot::Kind kind);
  /// Returns the slot's bytes for the caller to fill.
  std::span<std::byte> bind_bytes(std::uint32_t index, std::size_t size);
  template <class T>
  void bind_value(std::uint32_t index, const T& value) {
    std::memcpy(bind_bytes(index, sizeof value).data(), &value, sizeof value);
  }
  void bind_texture(std::uint32_t index, std::shared_ptr<const TextureState> texture);
  void bind_sampler(std::uint32_t index, std::uint64_t bits);
  void set_threadgroup_memory(std::uint32_t index, std::size_t length);
  void add_indirect_use(IndirectUse use) { indirect_uses_.push_back(std::move(use)); }
  void clear_indirect_uses() noexcept { indirect_uses_.clear(); }

  [[nodiscard]] const Slot& slot(std::uint32_t index) const { return slots_[index]; }
  /// Bit `i` is set if slot `i` holds bytes.
  [[nodiscard]] std::uint32_t byte_slots() const { return byte_slots_; }
  /// It judges by whole storages, since a kernel may reach all of one through any view of it.
  [[nodiscard]] protocol::Overlaps overlaps() const;
  [[nodiscard]] std::optional<std::uint32_t> threadgroup_memory(std::uint32_t index) const {
    return threadgroup_memory_[index];
  }
  /// These are in the order of their indices.
  [[nodiscard]] std::span<const TextureSlot> textures() const { return textures_; }
  [[nodiscard]] std::span<const SamplerSlot> samplers() const { return samplers_; }
  /// Null if nothing is bound there.
  [[nodiscard]] const TextureSlot* texture(std::uint32_t index) const;
  [[nodiscard]] const SamplerSlot* sampler(std::uint32_t index) const;
  [[nodiscard]] std::span<const IndirectUse> indirect_uses() const { return indirect_uses_; }

 private:
  Slot& reset(std::uint32_t index, Slot::Kind kind);

  std::array<Slot, protocol::kBufferSlots> slots_;
  std::array<std::optional<std::uint32_t>, protocol::kBufferSlots> threadgroup_memory_;
  std::vector<TextureSlot> textures_;
  std::vector<SamplerSlot> samplers_;
  std::vector<IndirectUse> indirect_uses_;
  std::uint32_t byte_slots_ = 0;
  std::uint32_t memory_slots_ = 0;
};

}  // namespace ingot::detail
