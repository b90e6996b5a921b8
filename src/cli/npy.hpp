// NumPy's .npy files. A kernel sees only bytes, so an element may be any number or record whose
// parts Metal has types for.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "ingot/ingot.hpp"

namespace ingot::cli {

struct NpyElement {
  /// A run of big-endian numbers of one width.
  struct Swap {
    std::size_t offset = 0;
    std::size_t width = 0;
    std::size_t count = 0;
  };

  std::size_t bytes = 0;
  std::vector<Swap> swaps;
};

struct NpyArray {
  std::string descriptor;  ///< The dtype as the file's header spells it.
  bool utf8 = false;       ///< Whether that spelling is in UTF-8 rather than Latin-1.
  NpyElement element;
  std::vector<std::size_t> shape;
  std::vector<std::byte> data;  ///< Row-major and little-endian, whatever the file holds.
};

/// Nothing for a record, or a number that Ingot's arrays lack.
std::optional<DType> dtype_of_npy(const NpyArray& array);
Shape shape_of_npy(const NpyArray& array);

/// Zeros, of a dtype that NumPy has.
NpyArray make_npy(DType dtype, std::vector<std::size_t> shape);

/// Throws `io` or `limit_exceeded`, naming the file and what is wrong with it.
NpyArray load_npy(const std::filesystem::path& path);

/// Writes the array with the dtype that it was loaded with, byte order included.
void save_npy(const std::filesystem::path& path, NpyArray array);

}  // namespace ingot::cli
