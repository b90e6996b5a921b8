// Fills in the block that generated code takes its arguments from.
#pragma once

#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "kernels/arguments.hpp"
#include "kernels/pipeline.hpp"

namespace ingot::detail {

/// Where a buffer's fields lie in the block, and how far its storage reaches around its address.
struct BufferFields {
  BufferFields(const protocol::Binding& binding, std::size_t below, std::size_t above)
      : address_at(binding.offset), bounds_at(binding.bounds_offset), below(below), above(above) {}
  /// The slot holds memory.
  BufferFields(const protocol::Binding& binding, const Slot& slot)
      : BufferFields(binding, slot.storage_below(), slot.storage_above()) {}

  std::uint32_t address_at;
  std::uint32_t bounds_at;
  std::size_t below;
  std::size_t above;
};

class ArgumentBlock {
 public:
  void put_bytes(std::uint32_t offset, std::span<const std::byte> bytes) {
    std::memcpy(&bytes_[offset], bytes.data(), bytes.size());
  }

  /// A null buffer has the address 0, and so may an empty one.
  void put_buffer(const BufferFields& fields, backend::Address address) {
    put<std::uint64_t>(fields.address_at, address);
    if (fields.bounds_at == 0) return;
    put(fields.bounds_at,
        address == 0 ? protocol::AddressRange{}
                     : protocol::AddressRange{address - fields.below, address + fields.above});
  }

  /// Puts in what is not a buffer, and returns the bytes of dynamic threadgroup memory.
  std::uint32_t put_layout(const Pipeline& pipeline, const protocol::Geometry& geometry,
                           const Arguments& arguments);

  template <class T>
  void put(std::uint32_t offset, const T& value) {
    std::memcpy(&bytes_[offset], &value, sizeof value);
  }

  [[nodiscard]] std::span<const std::byte> first(std::size_t bytes) const {
    return std::span(bytes_).first(bytes);
  }

 private:
  // Left uninitialized: a launch touches only its start.
  alignas(protocol::kArgumentBlockAlignment)
      std::array<std::byte, backend::kMaxArgumentBlockBytes> bytes_;
};

/// Gives room in the block to as many slots of bytes as fit, in the order of their indices.
void choose_inline_slots(const Arguments& arguments, PipelineKey& key);

/// What `protocol::RangeTable` points to, for the storages that a launch has declared with `use`.
void list_declared_ranges(const Arguments& arguments, std::vector<protocol::DeclaredRange>& ranges);

}  // namespace ingot::detail
