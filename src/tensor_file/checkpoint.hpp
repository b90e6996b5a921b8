#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "ingot/tensor_file.hpp"
#include "tensor_file/header.hpp"
#include "tensor_file/open_file.hpp"

namespace ingot::detail {

/// Bounds the host memory that a tensor takes on its way between a file and a device.
inline constexpr std::size_t kTransferBytes = std::size_t{4} << 20;

/// The tensors of one file, or of all the shards that make up a model.
struct Checkpoint {
  struct Tensor {
    StoredTensor stored;
    std::shared_ptr<const OpenFile> file;
    std::size_t offset;  ///< From the start of the file.
  };

  std::map<std::string, Tensor, std::less<>> tensors;
  TensorFile::Metadata metadata;
};

/// Takes the paths that `TensorFile::load` does.
Checkpoint open_checkpoint(const std::filesystem::path& path);

Checkpoint open_ranges(const std::filesystem::path& path, List<TensorRange> ranges);

}  // namespace ingot::detail
