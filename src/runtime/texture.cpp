#include "ingot/texture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <vector>

#include "runtime/array_state.hpp"
#include "runtime/texture_state.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"
#include "support/pixel_formats.hpp"

namespace ingot {

namespace {

using detail::fail;
using detail::FormatTraits;
using detail::state_of;
using detail::TextureState;

constexpr std::uint32_t kCubeFaces = 6;
constexpr std::uint32_t kMostSlices = 2048;

struct TypeTraits {
  std::string_view name;
  std::uint32_t dimensions;
  std::uint32_t longest_side;  ///< Metal's limit.
  bool is_array = false;
  bool is_cube = false;

  /// Of the array that holds its texels, without the channels.
  [[nodiscard]] std::size_t rank() const { return dimensions + is_array + is_cube; }
};

/// In the order of `TextureType`.
constexpr auto kTypes = std::to_array<TypeTraits>({
    {"texture1d", 1, 16384},
    {"texture1d_array", 1, 16384, true},
    {"texture2d", 2, 16384},
    {"texture2d_array", 2, 16384, true},
    {"texture3d", 3, 2048},
    {"texturecube", 2, 16384, false, true},
    {"texturecube_array", 2, 16384, true, true},
    {"texture_buffer", 1, 1U << 28},
});

const TypeTraits& type_traits(TextureType type) {
  const auto number = static_cast<std::size_t>(type);
  if (number >= kTypes.size()) fail(ErrorKind::invalid_argument, "{} is no texture type", number);
  return kTypes[number];
}

std::string describe_texture(const TextureDescriptor& texture) {
  const TypeTraits& type = type_traits(texture.type);
  std::string text = fmt::format("{} of {}", type.name, texture.width);
  if (type.dimensions > 1 || texture.height != 1) text += fmt::format("x{}", texture.height);
  if (type.dimensions > 2 || texture.depth != 1) text += fmt::format("x{}", texture.depth);
  if (texture.array_length != 1) text += fmt::format(" in {} layers", texture.array_length);
  return text;
}

void check_descriptor(const TextureDescriptor& texture) {
  const TypeTraits& type = type_traits(texture.type);
  const auto require = [&](bool holds, std::string_view rule) {
    if (!holds) fail(ErrorKind::invalid_shape, "a {} {}", describe_texture(texture), rule);
  };
  const std::uint32_t longest = std::max({texture.width, texture.height, texture.depth});
  require(std::min({texture.width, texture.height, texture.depth, texture.array_length}) > 0,
          "is empty");
  require((type.dimensions > 1 || texture.height == 1) &&
              (type.dimensions > 2 || texture.depth == 1) &&
              (type.is_array || texture.array_length == 1),
          "has a size along an axis that its type lacks");
  require(!type.is_cube || texture.width == texture.height, "is not square");
  const std::uint32_t most_layers = kMostSlices / (type.is_cube ? kCubeFaces : 1);
  if (longest > type.longest_side || texture.array_length > most_layers) {
    fail(ErrorKind::limit_exceeded, "a {} is above Metal's limits of {} to a side and {} layers",
         describe_texture(texture), type.longest_side, most_layers);
  }
  const std::uint32_t most_levels = type.dimensions == 1 ? 1 : std::bit_width(longest);
  require(texture.mip_levels >= 1 && texture.mip_levels <= most_levels,
          fmt::format("can have 1 to {} mip levels, not {}", most_levels, texture.mip_levels));
  if (detail::traits_of(texture.format).is_depth() && type.dimensions != 2) {
    fail(ErrorKind::unsupported_dtype, "a {} cannot have a depth format", type.name);
  }
}

layouts::texture_layout packed_layout(const TextureDescriptor& texture) {
  check_descriptor(texture);
  const FormatTraits& format = detail::traits_of(texture.format);
  const std::uint32_t faces = type_traits(texture.type).is_cube ? kCubeFaces : 1;
  // Only a buffer's one row can pass 32 bits, and nothing steps over that.
  const std::uint64_t row_bytes = std::uint64_t{texture.width} * format.bytes;
  return {.format = format.layout,
          .image_bytes = row_bytes * texture.height,
          .row_bytes = static_cast<std::uint32_t>(row_bytes),
          .width = texture.width,
          .height = static_cast<std::uint16_t>(texture.height),
          .slices = static_cast<std::uint16_t>(texture.depth * texture.array_length * faces),
          .levels = texture.mip_levels};
}

const FormatTraits& format_for(const Array& array, std::int64_t channels,
                               std::optional<PixelFormat> wanted) {
  if (!wanted) wanted = detail::usual_format(array.dtype(), channels);
  if (!wanted) {
    fail(ErrorKind::unsupported_dtype, "no pixel format has {} channels of {}{}", channels,
         to_string(array.dtype()), channels == 3 ? "; add a fourth" : "");
  }
  const FormatTraits& format = detail::traits_of(*wanted);
  if (format.dtype != array.dtype() || format.elements != channels) {
    fail(ErrorKind::unsupported_dtype, "a texel of {} is {} of {}, but the array has {} of {}",
         format.name, format.elements, to_string(format.dtype), channels, to_string(array.dtype()));
  }
  return format;
}

/// Takes an array's axes from the last to the first.
class AxisReader {
 public:
  AxisReader(const Array& array, std::size_t rank) : array_(array), next_(rank) {}

  std::uint32_t take_length() {
    return static_cast<std::uint32_t>(
        std::min<std::int64_t>(array_.shape()[--next_], std::numeric_limits<std::uint32_t>::max()));
  }

  /// The bytes between neighbours along the next axis, which must not be fewer than `packed`.
  std::uint64_t take_stride(std::uint64_t packed, bool may_have_gaps) {
    if (array_.shape()[--next_] == 1) return packed;
    const auto bytes = array_.strides()[next_] * static_cast<std::int64_t>(size_of(array_.dtype()));
    if (may_have_gaps ? std::cmp_less(bytes, packed) : std::cmp_not_equal(bytes, packed)) {
      fail(ErrorKind::invalid_shape,
           "a texture cannot view axis {} of this array, with its stride of {}; make it contiguous",
           next_, array_.strides()[next_]);
    }
    return bytes;
  }

 private:
  const Array& array_;
  std::size_t next_;
};

layouts::texture_layout strided_layout(const Array& array, const TextureDescriptor& texture) {
  const TypeTraits& type = type_traits(texture.type);
  const FormatTraits& format = detail::traits_of(texture.format);
  layouts::texture_layout layout = packed_layout(texture);
  AxisReader axes(array, array.rank());
  if (array.rank() > type.rank()) axes.take_stride(size_of(format.dtype), false);
  axes.take_stride(format.bytes, false);
  std::uint64_t row_bytes = std::uint64_t{texture.width} * format.bytes;
  if (type.dimensions > 1) {
    row_bytes = axes.take_stride(row_bytes, true);
    layout.row_bytes = static_cast<std::uint32_t>(row_bytes);
    if (layout.row_bytes != row_bytes) {
      fail(ErrorKind::limit_exceeded, "a texture's rows must lie less than 4 GiB apart");
    }
  }
  layout.image_bytes = row_bytes * texture.height;
  if (type.dimensions > 2 || type.is_array || type.is_cube) {
    layout.image_bytes = axes.take_stride(layout.image_bytes, true);
  }
  if (type.is_array && type.is_cube) axes.take_stride(kCubeFaces * layout.image_bytes, false);
  const std::uint64_t first = state_of(array.buffer()).address() + array.byte_offset();
  if ((first | row_bytes | layout.image_bytes) % format.bytes != 0) {
    fail(ErrorKind::invalid_shape, "the array's texels are not aligned to their {} bytes",
         format.bytes);
  }
  return layout;
}

}  // namespace

detail::TextureState::TextureState(Buffer memory, std::size_t first_byte,
                                   const TextureDescriptor& descriptor,
                                   const layouts::texture_layout& layout)
    : buffer(std::move(memory)), offset(first_byte), image{descriptor, layout} {
  const backend::MipLevel last = image.level(descriptor.mip_levels - 1);
  size = last.end() - last.image_bytes + (last.height - 1) * last.row_bytes +
         last.width * image.texel_bytes();
  const Storage& storage = state_of(buffer);
  if (storage.is_placeholder()) return;
  storage.device.backend().adopt_texture(image, storage.address() + offset);
}

const detail::Storage* detail::TextureState::record() const {
  const Storage& texels = state_of(buffer);
  texels.check_is_real();
  if (image.native) return nullptr;
  const auto create = [&] {
    struct Described {
      layouts::record record;
      layouts::texture_layout layout;
    };
    auto storage = std::make_shared<Storage>(texels.device, sizeof(Described), nullptr);
    const backend::Address address = storage->address();
    const Described described{
        {reinterpret_cast<void*>(texels.address() + offset),
         reinterpret_cast<void*>(address + offsetof(Described, layout)), image.layout.format},
        image.layout};
    // The block may be one that earlier work has not finished with.
    storage->uses().wait_until_finished();
    texels.device.backend().copy_now(
        {&texels.device.backend(), address},
        {&state_of(Device::cpu()).backend(), reinterpret_cast<backend::Address>(&described)},
        sizeof described);
    return storage;
  };
  return record_.get(create).get();
}

Texture::Texture(const Stream& stream, const TextureDescriptor& descriptor) {
  const backend::Texture image{descriptor, packed_layout(descriptor)};
  Buffer memory = detail::allocate_for(stream, image.level(descriptor.mip_levels - 1).end());
  stream.fill(memory, std::byte{0});
  state_ = std::make_shared<TextureState>(std::move(memory), 0, descriptor, image.layout);
}

Texture Texture::view(const Array& array, const TextureViewOptions& options) {
  const TypeTraits& type = type_traits(options.type);
  const std::size_t rank = type.rank();
  if (array.rank() != rank && array.rank() != rank + 1) {
    fail(ErrorKind::invalid_shape, "a {} views {} axes and then the channels, not a shape of {}",
         type.name, rank, to_string(array.shape()));
  }
  const std::int64_t channels = array.rank() == rank ? 1 : array.shape()[rank];
  TextureDescriptor texture{.type = options.type,
                            .format = format_for(array, channels, options.format).format,
                            .access = options.access};
  AxisReader axes(array, rank);
  texture.width = axes.take_length();
  if (type.dimensions > 1) texture.height = axes.take_length();
  if (type.dimensions > 2) texture.depth = axes.take_length();
  if (type.is_cube && axes.take_length() != kCubeFaces) {
    fail(ErrorKind::invalid_shape, "a {} needs an axis of 6 faces, which a shape of {} lacks",
         type.name, to_string(array.shape()));
  }
  if (type.is_array) texture.array_length = axes.take_length();
  return Texture(std::make_shared<TextureState>(array.buffer(), array.byte_offset(), texture,
                                                strided_layout(array, texture)));
}

const TextureDescriptor& Texture::descriptor() const noexcept { return state_->image.descriptor; }

Device Texture::device() const noexcept { return state_->buffer.device(); }

Array Texture::texels(std::uint32_t level) const {
  const TextureDescriptor& texture = descriptor();
  if (level >= texture.mip_levels) {
    fail(ErrorKind::invalid_argument, "a texture with {} mip levels has no level {}",
         texture.mip_levels, level);
  }
  const TypeTraits& type = type_traits(texture.type);
  const FormatTraits& format = detail::traits_of(texture.format);
  const backend::MipLevel at = state_->image.level(level);
  std::vector<std::int64_t> lengths;
  std::vector<std::int64_t> strides;
  const auto add_axis = [&](std::size_t length, std::size_t bytes) {
    lengths.push_back(static_cast<std::int64_t>(length));
    strides.push_back(static_cast<std::int64_t>(bytes / size_of(format.dtype)));
  };
  if (type.is_array)
    add_axis(texture.array_length, at.image_bytes * (type.is_cube ? kCubeFaces : 1));
  if (type.is_cube) add_axis(kCubeFaces, at.image_bytes);
  if (type.dimensions > 2) add_axis(at.slices, at.image_bytes);
  if (type.dimensions > 1) add_axis(at.height, at.row_bytes);
  add_axis(at.width, format.bytes);
  add_axis(format.elements, size_of(format.dtype));
  return Array::strided(state_->buffer, format.dtype, Shape(lengths), strides,
                        state_->offset + at.offset);
}

std::uint64_t Texture::resource_id() const {
  const detail::Storage* record = state_->record();
  return record != nullptr ? record->address() : state_->image.native->resource_id();
}

std::string to_string(const Texture& texture) {
  const TextureDescriptor& described = texture.descriptor();
  return fmt::format(
      "Texture({}, {}{}, on {})", describe_texture(described), to_string(described.format),
      described.mip_levels > 1 ? fmt::format(", {} levels", described.mip_levels) : "",
      texture.device().name());
}

std::string_view to_string(TextureType type) noexcept {
  const auto number = static_cast<std::size_t>(type);
  return number < kTypes.size() ? kTypes[number].name : "unknown";
}

std::string_view to_string(TextureAccess access) noexcept {
  switch (access) {
    case TextureAccess::sample: return "sample";
    case TextureAccess::read: return "read";
    case TextureAccess::write: return "write";
    case TextureAccess::read_write: return "read_write";
  }
  return "unknown";
}

}  // namespace ingot
