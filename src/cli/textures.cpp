#include "cli/textures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstring>
#include <ranges>

#include "cli/png.hpp"
#include "ingot/error.hpp"

namespace ingot::cli {

namespace {

constexpr std::size_t kRgb = 3;

bool is_png(const std::filesystem::path& path) {
  return std::ranges::equal(path.extension().string(), std::string_view(".png"), {},
                            [](unsigned char letter) { return std::tolower(letter); });
}

const ArgumentInfo* texture_at(const KernelInfo& kernel, std::uint32_t index) {
  const auto found = std::ranges::find_if(kernel.arguments, [&](const ArgumentInfo& argument) {
    return argument.kind == ArgumentKind::texture && argument.index == index;
  });
  return found == kernel.arguments.end() ? nullptr : &*found;
}

bool takes_integers(const ArgumentInfo* declared) {
  return declared != nullptr && declared->scalar != DType::float32 &&
         declared->scalar != DType::float16;
}

/// Before the channels.
std::size_t axes_of(TextureType type) {
  constexpr std::array<std::size_t, 8> kAxes = {1, 2, 2, 3, 3, 3, 4, 1};
  return kAxes.at(static_cast<std::size_t>(type));
}

/// Further channels get the bits of `filling`.
NpyArray with_channels(NpyArray array, std::size_t channels, std::uint32_t filling = 0) {
  const std::size_t bytes = array.element.bytes;
  const std::size_t before = std::exchange(array.shape.back(), channels);
  const std::size_t texels = array.data.size() / (before * bytes);
  std::vector<std::byte> data(texels * channels * bytes);
  for (std::size_t texel = 0; texel < texels; ++texel) {
    for (std::size_t channel = 0; channel < channels; ++channel) {
      const void* from = &filling;
      if (channel < before) from = &array.data[(texel * before + channel) * bytes];
      std::memcpy(&data[(texel * channels + channel) * bytes], from, bytes);
    }
  }
  array.data = std::move(data);
  return array;
}

std::uint32_t opaque_bits(DType dtype, bool is_integer) {
  if (dtype == DType::float32) return std::bit_cast<std::uint32_t>(1.0F);
  if (dtype == DType::float16) return std::bit_cast<std::uint16_t>(Float16(1.0F));
  if (is_integer || size_of(dtype) > 2) return 1;
  const bool is_signed = dtype == DType::int8 || dtype == DType::int16;
  return (1U << (8 * size_of(dtype) - (is_signed ? 1 : 0))) - 1;
}

/// Nothing where the default, a normalized or a float format, is right.
std::optional<PixelFormat> format_for(const ArgumentInfo* declared, DType dtype,
                                      std::size_t channels) {
  if (declared != nullptr && declared->type.find("depth") != std::string::npos) {
    return dtype == DType::uint16 ? PixelFormat::depth16unorm : PixelFormat::depth32float;
  }
  const std::string_view name = to_string(dtype);
  if (!takes_integers(declared) || size_of(dtype) > 2 ||
      !name.ends_with(fmt::format("int{}", 8 * size_of(dtype))) || channels > 4) {
    return std::nullopt;
  }
  return pixel_format_from_name(fmt::format("{}{}{}int", std::string_view("rgba", channels),
                                            8 * size_of(dtype), name.starts_with('u') ? 'u' : 's'));
}

/// For an output that no file describes.
NpyArray blank_texture(const RunOptions& run, const ArgumentInfo* declared, bool for_png) {
  Size size = std::visit([](auto grid) { return grid.size; }, run.grid);
  if (std::holds_alternative<Threadgroups>(run.grid)) {
    size = {size.x * run.threadgroup.x, size.y * run.threadgroup.y, size.z * run.threadgroup.z};
  }
  constexpr std::int64_t kLongestSide = 16384;
  if (std::max<std::int64_t>(size.x, size.y) > kLongestSide || size.z != 1) {
    throw WrongUsage(
        "--save-texture needs --texture here, since no flat texture has the grid's size");
  }
  DType dtype = for_png ? DType::uint8 : DType::float32;
  if (!for_png && takes_integers(declared)) {
    dtype = to_string(*declared->scalar).starts_with('u') ? DType::uint32 : DType::int32;
  }
  return make_npy(dtype, {static_cast<std::size_t>(size.y), static_cast<std::size_t>(size.x), 4});
}

template <class Real>
NpyArray to_16_bits(const NpyArray& array) {
  NpyArray picture = make_npy(DType::uint16, array.shape);
  for (std::size_t index = 0; index < picture.data.size() / 2; ++index) {
    Real value;
    std::memcpy(&value, &array.data[index * sizeof value], sizeof value);
    const float share = std::fmin(std::fmax(static_cast<float>(value), 0.0F), 1.0F);
    const auto level = static_cast<std::uint16_t>(std::lrint(share * 65535));
    std::memcpy(&picture.data[index * sizeof level], &level, sizeof level);
  }
  return picture;
}

void check_fits_png(const Texture& texture, const std::filesystem::path& path) {
  constexpr std::array kPictureTypes = {DType::uint8, DType::uint16, DType::float16,
                                        DType::float32};
  if (texture.descriptor().type == TextureType::texture2d &&
      std::ranges::count(kPictureTypes, texture.texels().dtype()) != 0) {
    return;
  }
  throw Error(ErrorKind::unsupported_dtype, fmt::format("{} cannot hold a {}; save it as .npy",
                                                        path.string(), to_string(texture)));
}

NpyArray to_picture(NpyArray array) {
  array.shape.resize(kRgb, 1);
  if (dtype_of_npy(array) == DType::float32) array = to_16_bits<float>(array);
  if (dtype_of_npy(array) == DType::float16) array = to_16_bits<Float16>(array);
  return array.shape.back() == 2 ? with_channels(std::move(array), kRgb) : array;
}

}  // namespace

SamplerDescriptor parse_sampler(std::string_view words) {
  // In the order of `AddressMode`.
  constexpr std::array<std::string_view, 6> kModes = {"clamp_to_edge",   "repeat",
                                                      "mirrored_repeat", "clamp_to_zero",
                                                      "clamp_to_border", "mirror_clamp_to_edge"};
  SamplerDescriptor sampler;
  for (const auto part : std::views::split(words, ',')) {
    const std::string_view word(part.begin(), part.end());
    if (const auto* mode = std::ranges::find(kModes, word); mode != kModes.end()) {
      sampler.s_address = sampler.t_address = sampler.r_address =
          static_cast<AddressMode>(mode - kModes.begin());
    } else if (word == "nearest" || word == "linear") {
      sampler.min_filter = sampler.mag_filter = word == "linear" ? Filter::linear : Filter::nearest;
    } else if (word == "normalized" || word == "pixel") {
      sampler.normalized_coordinates = word == "normalized";
    } else {
      throw std::invalid_argument(fmt::format(
          "'{}' is not nearest, linear, normalized, pixel or an address mode such as repeat",
          word));
    }
  }
  return sampler;
}

RunTextures::RunTextures(const RunOptions& run, const Stream& stream, const KernelInfo& kernel)
    : run_(run), stream_(stream), kernel_(kernel) {
  for (const auto& [index, path] : run.textures) {
    NpyArray file = is_png(path) ? load_png(path) : load_npy(path);
    try {
      loaded_.emplace(index, upload(std::move(file), texture_at(kernel, index)));
    } catch (const Error& error) {
      throw Error(error.kind(),
                  fmt::format("{} cannot be a texture: {}", path.string(), error.what()));
    }
  }
  for (const auto& [index, path] : run.texture_saves) {
    if (!loaded_.contains(index)) {
      const ArgumentInfo* declared = texture_at(kernel, index);
      if (declared == nullptr) throw WrongUsage(fmt::format("the kernel has no texture {}", index));
      loaded_.emplace(index, upload(blank_texture(run, declared, is_png(path)), declared));
    }
    if (is_png(path)) check_fits_png(loaded_.at(index).texture, path);
  }
}

RunTextures::Loaded RunTextures::upload(NpyArray file, const ArgumentInfo* declared) const {
  const std::optional<DType> dtype = dtype_of_npy(file);
  if (!dtype || size_of(*dtype) > sizeof(float)) {
    throw Error(ErrorKind::unsupported_dtype,
                fmt::format("no pixel format has the dtype {}", file.descriptor));
  }
  const TextureType type = declared != nullptr ? *declared->texture_type : TextureType::texture2d;
  // One picture can be a row, a single layer or a volume of depth 1.
  std::vector<std::int64_t> lengths(file.shape.begin(), file.shape.end());
  const bool is_picture = lengths.size() == kRgb && lengths.back() <= 4;
  if (is_picture && axes_of(type) == 1 && lengths.front() == 1) lengths.erase(lengths.begin());
  if (is_picture && axes_of(type) == kRgb && type != TextureType::texturecube) {
    lengths.insert(lengths.begin(), 1);
  }
  const bool has_channels = lengths.size() > axes_of(type);
  const bool adds_alpha = has_channels && lengths.back() == kRgb;
  if (adds_alpha) {
    file = with_channels(std::move(file), kRgb + 1, opaque_bits(*dtype, takes_integers(declared)));
    ++lengths.back();
  }
  const Array texels = array_from_bytes(stream_, file.data, Shape(lengths), *dtype);
  const auto format = format_for(declared, *dtype, has_channels ? lengths.back() : 1);
  return {Texture::view(texels, {format, type}), std::move(file), adds_alpha};
}

void RunTextures::bind(Dispatch& dispatch) const {
  for (const auto& [index, loaded] : loaded_) dispatch.texture(index, loaded.texture);
  for (const ArgumentInfo& argument : kernel_.arguments) {
    if (argument.kind == ArgumentKind::sampler && argument.index) {
      dispatch.sampler(*argument.index, Sampler());
    }
  }
  for (const auto& [index, sampler] : run_.samplers) dispatch.sampler(index, Sampler(sampler));
}

void RunTextures::download() {
  for (const auto& [index, path] : run_.texture_saves) {
    Loaded& loaded = loaded_.at(index);
    loaded.file.data = stream_.read_bytes(loaded.texture.texels());
  }
}

void RunTextures::save() const {
  for (const auto& [index, path] : run_.texture_saves) {
    const auto& [texture, file, added_alpha] = loaded_.at(index);
    NpyArray texels = added_alpha ? with_channels(file, kRgb) : file;
    if (is_png(path)) {
      save_png(path, to_picture(std::move(texels)));
    } else {
      save_npy(path, std::move(texels));
    }
  }
}

}  // namespace ingot::cli
