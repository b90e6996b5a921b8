// Textures, samplers and tensors, as the compiler and the library tell each other of them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "../../stdlib/ingot/resource_layouts.h"
#include "ingot/texture_types.hpp"

namespace ingot {

namespace layouts = __ingot::abi;

namespace protocol {

struct TextureSignature {
  TextureType type = TextureType::texture2d;
  TextureAccess access = TextureAccess::sample;
  bool is_depth = false;
};

inline constexpr std::size_t kMaxTensorRank = 16;

struct TensorSignature {
  /// The fastest dimension comes first. A dynamic extent has no value.
  std::vector<std::optional<std::uint64_t>> extents;
  bool is_packed = false;           ///< Its elements have four bits, and two of them share a byte.
  std::uint64_t largest_index = 0;  ///< What the type of its extents and strides can hold.
};

struct KnownResource {
  std::uint32_t index = 0;
  std::uint64_t value = 0;

  friend bool operator==(const KnownResource&, const KnownResource&) = default;
};

/// What code may assume of the textures and samplers at some indices. It asks any other's
/// descriptor as it runs, which is slower.
struct KnownResources {
  std::vector<KnownResource> formats;
  std::vector<KnownResource> sampler_modes;  ///< The low half of each sampler.

  friend bool operator==(const KnownResources&, const KnownResources&) = default;
};

}  // namespace protocol
}  // namespace ingot
