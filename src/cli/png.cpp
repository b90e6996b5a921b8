#include "cli/png.hpp"

#include <fmt/format.h>
#include <png.h>

#include <cstring>
#include <span>
#include <string>

#include "cli/files.hpp"
#include "ingot/error.hpp"
#include "support/input_file.hpp"

namespace ingot::cli {

namespace {

constexpr std::size_t kLongestSide = 16384;
constexpr std::size_t kRgba = 4;

/// libpng frees what it holds when its state is destroyed, so an exception may pass through it.
class PngState {
 public:
  enum class Direction : std::uint8_t { read, write };

  PngState(const std::filesystem::path& path, Direction direction)
      : path_(path), direction_(direction) {
    const auto create =
        direction == Direction::read ? png_create_read_struct : png_create_write_struct;
    png = create(PNG_LIBPNG_VER_STRING, this, refuse, [](png_structp, png_const_charp) {});
    info = png_create_info_struct(png);
    if (info == nullptr) throw std::bad_alloc();
  }
  PngState(const PngState&) = delete;
  PngState& operator=(const PngState&) = delete;

  ~PngState() {
    if (direction_ == Direction::read) {
      png_destroy_read_struct(&png, &info, nullptr);
    } else {
      png_destroy_write_struct(&png, &info);
    }
  }

  png_structp png;
  png_infop info;

 private:
  [[noreturn]] static void refuse(png_structp png, png_const_charp cause) {
    const auto& self = *static_cast<const PngState*>(png_get_error_ptr(png));
    throw Error(ErrorKind::io, fmt::format("cannot {} {} as a PNG: {}",
                                           self.direction_ == Direction::read ? "read" : "write",
                                           self.path_.string(), cause));
  }

  const std::filesystem::path& path_;
  Direction direction_;
};

void read_bytes(png_structp png, png_bytep bytes, std::size_t count) {
  const std::string part = static_cast<detail::InputFile*>(png_get_io_ptr(png))->read(count);
  if (part.size() != count) png_error(png, "it is truncated");
  std::memcpy(bytes, part.data(), count);
}

void append_bytes(png_structp png, png_bytep bytes, std::size_t count) {
  static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<char*>(bytes), count);
}

std::vector<png_bytep> rows_of(const NpyArray& picture) {
  std::vector<png_bytep> rows(picture.shape[0]);
  auto* first = reinterpret_cast<png_bytep>(const_cast<std::byte*>(picture.data.data()));
  for (std::size_t row = 0; row < rows.size(); ++row) {
    rows[row] = first + row * (picture.data.size() / rows.size());
  }
  return rows;
}

}  // namespace

NpyArray load_png(const std::filesystem::path& path) {
  detail::InputFile file(path);
  const PngState state(path, PngState::Direction::read);
  png_structp png = state.png;
  png_set_read_fn(png, &file, read_bytes);
  png_read_info(png, state.info);
  const std::size_t width = png_get_image_width(png, state.info);
  const std::size_t height = png_get_image_height(png, state.info);
  if (width > kLongestSide || height > kLongestSide) {
    throw Error(ErrorKind::limit_exceeded,
                fmt::format("{} is {}x{}, above Metal's limit of {} to a side", path.string(),
                            width, height, kLongestSide));
  }
  png_set_expand(png);
  png_set_gray_to_rgb(png);
  png_set_add_alpha(png, 0xffff, PNG_FILLER_AFTER);
  png_set_swap(png);
  png_set_interlace_handling(png);
  png_read_update_info(png, state.info);
  const DType dtype = png_get_bit_depth(png, state.info) == 16 ? DType::uint16 : DType::uint8;
  NpyArray picture = make_npy(dtype, {height, width, kRgba});
  png_read_image(png, rows_of(picture).data());
  png_read_end(png, nullptr);
  return picture;
}

void save_png(const std::filesystem::path& path, const NpyArray& picture) {
  std::string contents;
  const PngState state(path, PngState::Direction::write);
  png_structp png = state.png;
  png_set_write_fn(png, &contents, append_bytes, [](png_structp) {});
  const std::size_t channels = picture.shape[2];
  const int colors = channels == kRgba ? PNG_COLOR_TYPE_RGBA
                     : channels == 1   ? PNG_COLOR_TYPE_GRAY
                                       : PNG_COLOR_TYPE_RGB;
  png_set_IHDR(png, state.info, picture.shape[1], picture.shape[0],
               static_cast<int>(8 * picture.element.bytes), colors, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, state.info);
  png_set_swap(png);
  png_write_image(png, rows_of(picture).data());
  png_write_end(png, nullptr);
  replace_file(path, contents);
}

}  // namespace ingot::cli
