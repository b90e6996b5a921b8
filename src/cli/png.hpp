// PNG files. Samples are taken as they are stored, whatever the file says of gamma or color spaces.
#pragma once

#include <filesystem>

#include "cli/npy.hpp"

namespace ingot::cli {

/// Gives [height, width, 4] of uint8, or of uint16 for a 16-bit file. Grey and palettes become RGB,
/// and a picture without alpha is opaque. Throws `io` or `limit_exceeded`, naming the cause.
NpyArray load_png(const std::filesystem::path& path);

/// Takes uint8 or uint16 of shape [height, width, channels], for grey, RGB or RGBA.
void save_png(const std::filesystem::path& path, const NpyArray& picture);

}  // namespace ingot::cli
