#include "kernels/argument_block.hpp"

#include <algorithm>
#include <bit>

#include "runtime/array_state.hpp"

namespace ingot::detail {

void choose_inline_slots(const Arguments& arguments, PipelineKey& key) {
  using protocol::kArgumentBlockAlignment;
  // A buffer has an address and a range. A threadgroup argument has an offset and a length, each of
  // which may be padded to a word.
  constexpr std::size_t kBytesPerIndex = 3 * sizeof(std::uint64_t) + sizeof(protocol::AddressRange);
  // The geometry, the table of ranges and the overflow word's address, each with its padding.
  constexpr std::size_t kFixedBytes = 4 * kArgumentBlockAlignment;
  std::size_t taken =
      kFixedBytes + protocol::kBufferSlots * kBytesPerIndex +
      arguments.textures().size() * (kBytesPerIndex + sizeof(layouts::texture_layout)) +
      arguments.samplers().size() * 2 * sizeof(layouts::word);
  if (arguments.byte_slots() == 0) return;
  for (std::uint32_t index = 0; index < protocol::kBufferSlots; ++index) {
    // It may be a tensor, with a descriptor.
    const ArrayState* array = arguments.slot(index).shaped;
    if (array != nullptr) taken += 2 * sizeof(layouts::word) * array->shape.rank();
  }
  for (std::uint32_t rest = arguments.byte_slots(); rest != 0; rest &= rest - 1) {
    const int index = std::countr_zero(rest);
    const std::uint32_t capacity = capacity_for(arguments.slot(index).size);
    const std::size_t padded = capacity + kArgumentBlockAlignment;
    if (taken + padded > backend::kMaxArgumentBlockBytes) continue;
    taken += padded;
    key.inline_capacity[index] = static_cast<std::uint16_t>(capacity);
  }
}

void list_declared_ranges(const Arguments& arguments,
                          std::vector<protocol::DeclaredRange>& ranges) {
  ranges.clear();
  for (const auto& [storage, effect, texture] : arguments.indirect_uses()) {
    if (storage->size == 0) continue;
    ranges.push_back(
        {{storage->address(), storage->address() + storage->size}, !storage->is_read_only()});
  }
  std::ranges::sort(ranges, {}, [](const auto& declared) { return declared.range.begin; });
  // Two imports of one tensor overlap.
  std::size_t count = 0;
  for (const protocol::DeclaredRange& next : ranges) {
    if (count == 0 || next.range.begin >= ranges[count - 1].range.end) {
      ranges[count++] = next;
      continue;
    }
    protocol::DeclaredRange& last = ranges[count - 1];
    last.range.end = std::max(last.range.end, next.range.end);
    last.is_writable |= next.is_writable;
  }
  ranges.resize(count);
}

}  // namespace ingot::detail
