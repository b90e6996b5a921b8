// Fills in the block that generated code takes its arguments from.
#pragma once

#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "kernels/arguments.hpp"
#include "kernels/pipeline.hpp"

namespace ingot::detail {

class ArgumentBlock {
 public:
  /// Launches are compared by their bytes, so padding must not differ.
  void clear(std::size_t bytes) { std::memset(bytes_.data(), 0, bytes); }

  void put_bytes(std::uint32_t offset, std::span<const std::byte> bytes) {
    std::memcpy(&bytes_[offset], bytes.data(), bytes.size());
  }

  /// Puts in the address and the bounds of an argument that is memory.
  void put_memory(const backend::BoundArgument& argument) {
    const backend::Address address = argument.address;
    put<std::uint64_t>(argument.binding->offset, address);
    if (argument.binding->bounds_offset == 0) return;
    put(argument.binding->bounds_offset,
        address == 0 ? protocol::AddressRange{}
                     : protocol::AddressRange{address - argument.storage_below,
                                              address + argument.storage_above});
  }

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
