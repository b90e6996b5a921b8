// Textures and samplers for compute kernels. See docs/textures.md.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "ingot/array.hpp"
#include "ingot/device.hpp"
#include "ingot/export.hpp"
#include "ingot/stream.hpp"
#include "ingot/texture_types.hpp"

namespace ingot {

namespace detail {
struct TextureState;
}  // namespace detail

struct TextureViewOptions {
  /// By default 8- and 16-bit integers are normalized, and the others are what the dtype says.
  std::optional<PixelFormat> format = {};
  TextureType type = TextureType::texture2d;
  TextureAccess access = TextureAccess::read_write;
};

/// Texels in a device's memory. Copies share them, and work on them is ordered as on an array.
class INGOT_API Texture {
 public:
  /// Every byte starts as zero. Throws `invalid_shape` or `limit_exceeded`.
  Texture(const Stream& stream, const TextureDescriptor& descriptor);

  /// Shares the memory of an array that has the shape that `texels` describes. The last axis may be
  /// left out if it would have length 1. Rows and slices may have gaps, as those of a crop do.
  /// Throws `invalid_shape` or `unsupported_dtype`.
  static Texture view(const Array& array, const TextureViewOptions& options = {});

  [[nodiscard]] const TextureDescriptor& descriptor() const noexcept;
  [[nodiscard]] Device device() const noexcept;

  /// A view of one mip level, of shape [height, width, channels]. The depth, or the layers and then
  /// the six faces, come first; a one-dimensional texture has no height. A packed format has one
  /// channel of unsigned integers.
  [[nodiscard]] Array texels(std::uint32_t level = 0) const;
  /// Copies an array of that shape and dtype into the level.
  void write(const Stream& stream, const Array& source, std::uint32_t level = 0) const;

  /// What stands for the texture in an argument buffer. The dispatch must `use` it.
  [[nodiscard]] std::uint64_t resource_id() const;

 private:
  friend struct detail::Access;
  explicit Texture(std::shared_ptr<const detail::TextureState> state) noexcept
      : state_(std::move(state)) {}

  std::shared_ptr<const detail::TextureState> state_;
};

INGOT_API std::string to_string(const Texture& texture);

/// How a kernel samples. It is a value, which serves every device.
class INGOT_API Sampler {
 public:
  /// Throws `invalid_argument` for what Metal refuses: pixel coordinates with mip levels, with
  /// two different filters, or with an address mode that repeats.
  explicit Sampler(const SamplerDescriptor& descriptor = {});

  /// What stands for the sampler in an argument buffer on that device.
  [[nodiscard]] std::uint64_t resource_id(const Device& device) const;

 private:
  friend struct detail::Access;

  std::uint64_t state_;
};

}  // namespace ingot
