#pragma once

#include <cstddef>
#include <memory>

#include "backends/texture.hpp"
#include "ingot/buffer.hpp"
#include "runtime/storage.hpp"
#include "support/lazy.hpp"

namespace ingot::detail {

struct TextureState {
  TextureState(Buffer memory, std::size_t first_byte, const TextureDescriptor& descriptor,
               const layouts::texture_layout& layout);

  /// Device memory that a handle in an argument buffer points to. It is made at the first call.
  /// Null if the device has handles of its own.
  [[nodiscard]] const Storage* record() const;

  const Buffer buffer;
  const std::size_t offset;
  std::size_t size;  ///< From the first texel to the end of the last.
  backend::Texture image;

 private:
  mutable Lazy<std::shared_ptr<Storage>> record_;
};

}  // namespace ingot::detail
